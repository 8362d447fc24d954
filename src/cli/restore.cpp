#include "base/text.h"
#include "cli/commands.h"
#include "cli/copies.h"
#include "cli/options.h"
#include "patch/undo.h"

namespace malrefine::cli {
namespace {

struct RestoreSettings {
  Sources sources;
  std::string output, undo;
};

Status restore(const RestoreSettings& settings) {
  Copies copies(settings.sources, settings.output, settings.undo);
  const auto undo = read_file(settings.undo).and_then([](const Content& text) {
    return patch::UndoFile::parse(text.bytes);
  });
  if (!undo) return give_up(settings.undo, undo.error());
  const auto job = [&](const std::string& name, const Content& content) {
    return undo->restore(name, content.bytes).transform([&](std::vector<std::byte>&& original) {
      return Outcome{.messages = {"restored the original as " + printable(copies.path_for(name))},
                     .finish = [&copies, name, bytes = std::move(original)] {
                       return copies.write(name, bytes);
                     }};
    });
  };
  return run({.next = [&] { return copies.next_input(); }, .job = job});
}

}  // namespace

Action restore_command(CLI::App& command) {
  const auto settings = std::make_shared<RestoreSettings>();
  command.add_option("-o,--output", settings->output, "The restored file, or a folder for several")
      ->required()
      ->type_name("PATH");
  command.add_option("--undo", settings->undo, "The file that `clean --undo` wrote")
      ->required()
      ->type_name("FILE");
  add_sources(command, settings->sources)->expected(1)->allow_extra_args(false);
  return [settings] { return restore(*settings); };
}

}  // namespace malrefine::cli
