// The work of `features`: from samples, raw records or tables to one file of features.
#pragma once

#include <functional>

#include "table/argument.h"

namespace malrefine::table {

struct ExportOptions {
  LoadOptions load;
  bool drops_duplicates = false;                         // rows with the SHA-256 of an earlier one
  std::function<void(const data::Problem&)> on_problem;  // also for those before a resumption
  std::function<void(const std::string&)> on_note;       // which is safe to print
};

// Whether the output has a known format, and neither it nor a file beside it is an input.
[[nodiscard]] Result<> check_output(std::span<const Argument> inputs, const std::string& output,
                                    const LoadOptions& options);

// The output appears whole or not at all. Throws std::runtime_error if it cannot be written; what
// was done until then is kept for the next run.
[[nodiscard]] Result<> export_features(std::span<const Argument> inputs, const std::string& output,
                                       const ExportOptions& options);

}  // namespace malrefine::table
