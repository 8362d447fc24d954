#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace malrefine::cli;
  const auto is_asked_for = [&](const Command& c) { return std::string_view(c.name) == argv[1]; };
  if (argc > 1 && std::ranges::any_of(learning_commands, is_asked_for)) {
    std::error_code unknown;
    const auto program =
        std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / "malrefine-learn";
    ::execv(program.c_str(), argv);
    return std::to_underlying(give_up(
        program.string(), {.cause = "cannot run it: " + std::generic_category().message(errno),
                           .remedy = "run ./dev build, and keep the two programs in one folder"}));
  }

  std::vector<Command> commands{
      {"scan", "List junk, with the reason for each finding", scan_command},
      {"clean", "Write a copy with proved junk overwritten by NOPs", clean_command},
      {"restore", "Give back the original of a cleaned copy", restore_command},
      {"opcodes", "Print the opcode stream, with or without its junk", opcodes_command},
      {"refine", "Print the opcode stream after proofs and the learned refiner", refine_command},
      {"report", "Draw saved results as an HTML page", report_command},
  };
  commands.append_range(learning_commands);
  return run_program({argv, argv + argc}, commands);
}
