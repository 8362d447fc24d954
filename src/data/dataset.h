// Labelled samples, gathered from files, folders and archives.
//
// Samples that a model cannot tell apart would inflate its scores if they stood on both sides of a
// split, so only the first of them is kept.
#pragma once

#include <string>
#include <vector>

#include "base/inputs.h"
#include "stream/read.h"

namespace malrefine::data {

using stream::Stream;

struct DataOptions {
  std::string label_table;  // a path; if empty, one is looked for at the top of each folder
  InputOptions inputs;
  stream::ReadOptions read;
  bool needs_labels = true;
  bool compares_files = false;  // duplicates are equal files, as `read.code.keep_file` keeps them
};

// A sample or an input that was left out.
struct Problem {
  std::string name;
  Error error;
};

struct Dataset {
  std::vector<Stream> streams;       // in the order of the inputs
  std::vector<std::string> classes;  // sorted
  std::vector<Problem> problems;
  std::size_t duplicates = 0;  // samples dropped for having the tokens of an earlier one
  std::size_t conflicts = 0;   // samples dropped for having equal tokens and different labels
};

// Every sample, with the duplicates and without `classes`. There is at least one.
[[nodiscard]] Result<Dataset> load_samples(const std::vector<std::string>& paths,
                                           const DataOptions& options);

[[nodiscard]] Result<Dataset> load_dataset(const std::vector<std::string>& paths,
                                           const DataOptions& options);

}  // namespace malrefine::data
