#include "cli/program.h"

#include <CLI/CLI.hpp>
#include <map>

#include "base/host.h"
#include "cli/help.h"

namespace malrefine::cli {

int run_program(std::span<char*> arguments, std::span<const Command> commands) {
  CLI::App app(
      "Finds the junk instructions in x86 code, by proof and by learning, and removes them.",
      "malrefine");
  app.set_version_flag("--version", "malrefine " MALREFINE_VERSION);
  app.require_subcommand(1);

  std::size_t jobs = SIZE_MAX;
  std::map<const CLI::App*, Action> actions;
  for (const auto& [name, description, declare] : commands) {
    CLI::App* command = app.add_subcommand(name, description);
    if (declare == nullptr) continue;
    actions[command] = declare(*command);
    auto forms = command->get_subcommands([](CLI::App*) { return true; });
    for (CLI::App* form : forms.empty() ? std::vector{command} : forms) {
      form->add_option("-j,--jobs", jobs, "Threads to use; one for each core by default")
          ->check(CLI::Range(1, 4096).description(""));
    }
  }
  add_examples(app);

  try {
    if (arguments.size() > 1 && arguments[1] == completion_request) {
      print(completions(app, arguments.subspan(2)));
      return 0;
    }
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    Status status = Status::done;
    run_on_threads(jobs, nullptr, [&] { status = actions.at(app.get_subcommands().front())(); });
    return std::to_underlying(status);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : std::to_underlying(Status::wrong_usage);
  } catch (const std::exception& error) {
    tell("malrefine", error.what());
    return std::to_underlying(Status::input_failed);
  }
}

}  // namespace malrefine::cli
