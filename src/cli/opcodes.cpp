#include "stream/opcodes.h"

#include "cli/analyse_each.h"
#include "cli/commands.h"

namespace malrefine::cli {
namespace {

struct OpcodesSettings {
  Sources sources;
  LoadOptions load;
  stream::Options stream;
};

Status print_opcodes(const OpcodesSettings& settings) {
  const auto describe = [&](std::string_view name, const prove::Analysis& analysis) {
    return stream::opcode_lines(name, analysis, settings.stream);
  };
  return run(
      analyse_each(settings.sources, settings.load, {.proofs = settings.stream.refined}, describe));
}

}  // namespace

Action opcodes_command(CLI::App& command) {
  const auto settings = std::make_shared<OpcodesSettings>();
  auto& stream = settings->stream;
  command.add_flag("--refined", stream.refined,
                   "Drop proved junk and padding, and put displaced code back");
  command.add_flag("--keep-padding", stream.keep_padding, "With --refined, keep a compiler's NOPs");
  command.add_flag("--bytes", stream.bytes,
                   "Print each instruction's bytes in place of its mnemonic");
  command.add_flag("--by-function", stream.by_function, "Print one line for each function");
  add_load_options(command, settings->load);
  add_sources(command, settings->sources);
  return [settings] { return print_opcodes(*settings); };
}

}  // namespace malrefine::cli
