// Each of these declares a command's options, and returns what runs once they are parsed.
#pragma once

#include "cli/program.h"

namespace malrefine::cli {

[[nodiscard]] Action scan_command(CLI::App& command);
[[nodiscard]] Action clean_command(CLI::App& command);
[[nodiscard]] Action restore_command(CLI::App& command);
[[nodiscard]] Action opcodes_command(CLI::App& command);
[[nodiscard]] Action refine_command(CLI::App& command);
[[nodiscard]] Action report_command(CLI::App& command);
[[nodiscard]] Action completion_command(CLI::App& command);

// Only in malrefine-learn.
[[nodiscard]] Action train_command(CLI::App& command);
[[nodiscard]] Action predict_command(CLI::App& command);
[[nodiscard]] Action evaluate_command(CLI::App& command);
[[nodiscard]] Action audit_command(CLI::App& command);

}  // namespace malrefine::cli
