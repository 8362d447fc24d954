// Reads what an audit is given: feature tables, executables, or opcode streams.
#pragma once

#include "audit/description.h"
#include "audit/settings.h"
#include "stream/stream.h"

namespace malrefine::audit {

struct Data {
  Description description;
  Samples samples;
  std::vector<stream::Stream> streams;  // one for each row, if the rows count n-grams
};

[[nodiscard]] Result<> check_width(const table::Table& table);

// Labelled samples to train on, in their parts.
[[nodiscard]] Result<Data> read_for_fitting(const Settings& settings);

// Samples for models that are fitted already. They are all held out, and need no labels.
[[nodiscard]] Result<Data> read_for_applying(const Settings& settings,
                                             const Description& description);

// One side of the pairs, whose labels can only be its own.
[[nodiscard]] Result<table::Table> read_side(const std::string& path, const Settings& settings,
                                             const Description& description);

// Whole streams. Inputs that fail are told of and left out.
[[nodiscard]] Result<std::vector<stream::Stream>> read_side_streams(const std::string& path,
                                                                    const Settings& settings,
                                                                    bool without_proved);

}  // namespace malrefine::audit
