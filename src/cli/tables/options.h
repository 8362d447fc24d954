// What the commands that read feature tables share.
#pragma once

#include "cli/batch.h"
#include "cli/options.h"
#include "table/load.h"

namespace malrefine::cli {

// --label, --version, --dialect, --zips and --samples: for a command that has --labels and
// --password already.
void add_feature_options(CLI::App& command, table::LoadOptions& options);

// Those, with --labels and --password.
void add_table_options(CLI::App& command, table::LoadOptions& options);

// Tells the notes under `name`, and the problems, which set `status`.
void tell_of(std::string_view name, const table::Loaded& loaded, Status& status);

}  // namespace malrefine::cli
