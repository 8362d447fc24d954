// The one reader of feature tables, for all commands.
//
// A table that is misread trains a wrong model without a sign. So whatever is left out is named in
// a note, and whatever is in doubt is refused.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/inputs.h"
#include "data/dataset.h"
#include "table/table.h"

namespace malrefine::table {

// Whether a zip file is an archive of samples or a sample. By content, version 3 takes Android and
// Java packages and office documents for samples, and all else is opened.
enum class Zips : std::uint8_t { by_content, open, whole };

struct LoadOptions {
  std::string label_column;   // found by its name if empty
  std::string label_table;    // a path
  bool needs_labels = false;  // some rows must have one; the others stay, as `unlabelled`
  // What executables are extracted as, by default 2 and chars. A table must not contradict them.
  std::optional<ember::Version> version;
  std::optional<ember::Dialect> dialect;
  InputOptions inputs;
  Zips zips = Zips::by_content;
  bool only_samples = false;  // no file is read as a table or as raw records
};

struct Loaded {
  Table table;
  std::vector<data::Problem> problems;  // inputs or lines that were left out
  std::vector<std::string> notes;       // safe to print
  std::vector<std::string> damage;      // empty, or for each row what is wrong with its PE file
};

// Each path is a table (EMBER's .dat files or their folder, .npy, .npz, Parquet, CSV, raw JSONL),
// or a sample, or a folder or an archive of samples, which are extracted. The rows are in the order
// of the paths, and there is at least one. Of several paths, an error names the one at fault.
[[nodiscard]] Result<Loaded> load(const std::vector<std::string>& paths,
                                  const LoadOptions& options);

// Whether the path holds features already, as vectors or raw records, and not samples. Any text
// that is named .csv or .tsv counts.
[[nodiscard]] bool is_table(const std::string& path);

// "2381 columns", with the version of EMBER that is likely for the width.
[[nodiscard]] std::string described(std::size_t width);

}  // namespace malrefine::table
