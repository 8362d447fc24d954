#include "cli/program.h"
#include "cli/tables/options.h"
#include "table/export.h"

namespace malrefine::cli {
namespace {

struct Settings {
  std::vector<std::string> inputs;
  std::string output;
  table::ExportOptions options;
};

Status write_features(Settings& settings) {
  auto& [paths, output, options] = settings;
  const auto inputs = table::look_at(paths, options.load, table::Prefers::records);
  if (const auto checked = table::check_output(inputs, output, options.load); !checked)
    throw CLI::ValidationError("--output", checked.error().message());
  Status status = Status::done;
  options.on_problem = [&](const data::Problem& problem) {
    status = leave_out(problem.name, problem.error);
  };
  options.on_note = [&](const std::string& note) { tell(output, note); };
  const auto written = table::export_features(inputs, output, options);
  return written ? status : give_up(paths.size() == 1 ? paths.front() : output, written.error());
}

Action features_command(CLI::App& command) {
  const auto settings = std::make_shared<Settings>();
  command
      .add_option("INPUT", settings->inputs,
                  "A sample, a folder, a zip archive, raw JSONL, a table, or - for standard input")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", settings->output, "A .npy, .parquet, .dat or raw .jsonl file")
      ->required()
      ->type_name("OUT");
  add_table_options(command, settings->options.load);
  command.add_flag("--drop-duplicates", settings->options.drops_duplicates,
                   "Leave out rows with the SHA-256 of an earlier one");
  return [settings] { return write_features(*settings); };
}

}  // namespace
}  // namespace malrefine::cli

int main(int argc, char** argv) {
  using namespace malrefine::cli;
  auto commands = feature_commands;
  commands.front().declare = features_command;
  return run_program({argv, argv + argc}, commands);
}
