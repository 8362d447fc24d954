// The options that the learning commands share.
#pragma once

#include "cli/batch.h"
#include "cli/options.h"
#include "data/dataset.h"
#include "learn/detectors.h"
#include "learn/refiners.h"

namespace malrefine::cli {

struct DataSource {
  std::vector<std::string> paths;
  data::DataOptions options;
  std::uint64_t seed = 0;
  unsigned epochs = 0;

  [[nodiscard]] std::size_t max_length() const { return options.read.code.max_length; }
};

// DATA, how to read it, and how long to train on it.
void add_data_options(CLI::App& command, DataSource& source);

[[nodiscard]] std::string samples_kept(std::size_t count, std::size_t duplicates,
                                       std::size_t conflicts);

// Tells of what was left out, and sets `status` if that was for a fault.
[[nodiscard]] Result<data::Dataset> load(const DataSource& source, Status& status);

// It is wrong usage to give any of the options, whose names are separated by spaces.
void refuse_options(const CLI::App& command, std::string_view names, const std::string& why);

void add_max_length(CLI::App& command, std::size_t& max_length);
void add_detector_source(CLI::App& command, learn::DetectorSource& source);
void add_refiner_options(CLI::App& command, learn::RefinerOptions& options);
void add_threshold(CLI::App& command, double& threshold);

}  // namespace malrefine::cli
