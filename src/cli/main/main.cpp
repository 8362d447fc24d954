#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/help.h"

namespace {

// Returns only if the program cannot be run.
int hand_over(const char* name, char** arguments) {
  using namespace malrefine::cli;
  std::error_code unknown;
  const auto program =
      std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / name;
  ::execv(program.c_str(), arguments);
  return std::to_underlying(
      give_up(program.string(),
              {.cause = "cannot run it: " + std::generic_category().message(errno),
               .remedy = "build or unpack all three programs, and keep them in one folder"}));
}

}  // namespace

int main(int argc, char** argv) {
  using namespace malrefine::cli;
  // The last word of a request for completion is unfinished, so it names no command yet.
  const int place = argc > 3 && argv[1] == completion_request ? 2 : 1;
  const std::string_view asked = argc > place ? argv[place] : "";
  const auto is_asked_for = [&](const Command& command) { return command.name == asked; };
  if (std::ranges::any_of(feature_commands, is_asked_for))
    return hand_over("malrefine-features", argv);
  if (std::ranges::any_of(learning_commands, is_asked_for))
    return hand_over("malrefine-learn", argv);

  std::vector<Command> commands{
      {"scan", "List junk, with the reason for each finding", scan_command},
      {"clean", "Write a copy with proved junk overwritten by NOPs", clean_command},
      {"restore", "Give back the original of a cleaned copy", restore_command},
      {"opcodes", "Print the opcode stream, with or without its junk", opcodes_command},
      {"refine", "Print the opcode stream after proofs and the learned refiner", refine_command},
      {"report", "Draw saved results as an HTML page", report_command},
  };
  commands.append_range(feature_commands);
  commands.append_range(learning_commands);
  commands.push_back({"completion", "Print a shell's script for completion", completion_command});
  return run_program({argv, argv + argc}, commands);
}
