// Each of these declares a command's options, and returns what runs once they are parsed.
#pragma once

#include <functional>

#include "cli/batch.h"
#include "cli/options.h"

namespace malrefine::cli {

using Action = std::function<Status()>;

[[nodiscard]] Action scan_command(CLI::App& command);
[[nodiscard]] Action clean_command(CLI::App& command);
[[nodiscard]] Action restore_command(CLI::App& command);
[[nodiscard]] Action opcodes_command(CLI::App& command);

}  // namespace malrefine::cli
