#include <malloc.h>
#include <tbb/info.h>
#include <tbb/task_arena.h>

#include <map>

#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace malrefine::cli;
  // Each change to the address space stalls every thread, so the heap moves in large steps.
  ::mallopt(M_TOP_PAD, 16 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 128 << 20);

  CLI::App app("Proves which instructions of an x86 executable are junk, and removes them.",
               "malrefine");
  app.set_version_flag("--version", "malrefine " MALREFINE_VERSION);
  app.require_subcommand(1);

  std::size_t jobs = SIZE_MAX;
  std::map<const CLI::App*, Action> actions;
  const auto add = [&](const char* name, const char* description, Action (*declare)(CLI::App&)) {
    CLI::App* command = app.add_subcommand(name, description);
    actions[command] = declare(*command);
    command->add_option("-j,--jobs", jobs, "Threads to use; one for each core by default")
        ->check(CLI::Range(1, 4096).description(""));
  };
  add("scan", "List junk, with the reason for each finding", scan_command);
  add("clean", "Write a copy with proved junk overwritten by NOPs", clean_command);
  add("restore", "Give back the original of a cleaned copy", restore_command);
  add("opcodes", "Print the opcode stream, with or without its junk", opcodes_command);

  try {
    app.parse(argc, argv);
    tbb::task_arena arena(
        static_cast<int>(std::min<std::size_t>(jobs, tbb::info::default_concurrency())));
    return std::to_underlying(arena.execute(actions.at(app.get_subcommands().front())));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : std::to_underlying(Status::wrong_usage);
  } catch (const std::exception& error) {
    tell("malrefine", error.what());
    return std::to_underlying(Status::input_failed);
  }
}
