#include "patch/clean.h"

#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/copies.h"
#include "cli/options.h"

namespace malrefine::cli {
namespace {

struct CleanSettings {
  Sources sources;
  LoadOptions load;
  std::string output, undo;
};

void describe(const patch::Cleaned& cleaned, const std::string& path,
              std::vector<std::string>& messages) {
  messages.push_back(std::format(
      "replaced {} with NOPs{} in {}", counted(cleaned.instructions, "junk instruction"),
      cleaned.updates_checksum ? " and updated the checksum" : "", printable(path)));
  if (cleaned.voids_signature)
    messages.emplace_back(
        "cleaning voids its signature; verify the original, and sign the copy again if it must be "
        "signed");
}

Status clean(const CleanSettings& settings) {
  Copies copies(settings.sources, settings.output, settings.undo);
  std::string records;
  const auto job = [&](const std::string& name, const Content& content) {
    return prove::analyse(content, settings.load).transform([&](const prove::Analysis& analysis) {
      patch::Cleaned cleaned = patch::clean(analysis);
      std::string record = settings.undo.empty()
                               ? ""
                               : patch::undo_record(copies.relative_name(name), content.bytes,
                                                    cleaned.bytes, cleaned.changes);
      Outcome outcome{.messages = analysis.warnings()};
      describe(cleaned, copies.path_for(name), outcome.messages);
      outcome.finish = [&copies, &records, name, bytes = std::move(cleaned.bytes),
                        record = std::move(record)] {
        return copies.write(name, bytes).transform([&] { records += record; });
      };
      return outcome;
    });
  };
  const Status status = run({.next = [&] { return copies.next_input(); }, .job = job});
  if (records.empty()) return status;
  const auto written = write_atomically(settings.undo, as_bytes(records));
  return written ? status : give_up(settings.undo, written.error());
}

}  // namespace

Action clean_command(CLI::App& command) {
  const auto settings = std::make_shared<CleanSettings>();
  command.add_option("-o,--output", settings->output, "The cleaned copy, or a folder for several")
      ->required()
      ->type_name("PATH");
  command.add_option("--undo", settings->undo, "Also write what `restore` needs to this file")
      ->type_name("FILE");
  add_load_options(command, settings->load);
  add_sources(command, settings->sources)->expected(1)->allow_extra_args(false);
  return [settings] { return clean(*settings); };
}

}  // namespace malrefine::cli
