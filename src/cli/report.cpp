#include "cli/report.h"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "base/output.h"
#include "cli/commands.h"
#include "report/page.h"

namespace malrefine::cli {
namespace {

namespace fs = std::filesystem;

struct ReportSettings {
  std::string results, output;
};

Status redraw(ReportSettings settings) {
  if (std::error_code unknown; fs::is_directory(settings.results, unknown))
    settings.results = fs::path(settings.results) / "results.json";
  protect_inputs(std::array{settings.results}, "--output", settings.output);
  const auto content = read_file(settings.results);
  if (!content) return give_up(settings.results, content.error());
  return write_page(settings.results, as_text(content->bytes), settings.output);
}

}  // namespace

void protect_inputs(std::span<const std::string> inputs, const char* option,
                    const std::string& output) {
  std::error_code unknown;
  const std::string target = output == "-" ? "/dev/stdout" : output;
  if (!fs::is_regular_file(target, unknown)) return;
  const auto is_target = [&](const std::string& file) {
    return fs::equivalent(file == "-" ? "/dev/stdin" : file, target, unknown);
  };
  for (const std::string& input : inputs)
    if (fs::is_directory(input, unknown) ? std::ranges::any_of(files_under(input), is_target)
                                         : is_target(input))
      throw CLI::ValidationError(option,
                                 "inputs are never changed; name a place outside the input");
}

Status write_page(std::string_view source, std::string_view results, const std::string& output) {
  const auto html = report::page(results);
  if (!html) return give_up(source, html.error());
  const auto written = write_atomically(output == "-" ? "/dev/stdout" : output, as_bytes(*html));
  return written ? Status::done : give_up(output, written.error());
}

Action report_command(CLI::App& command) {
  const auto settings = std::make_shared<ReportSettings>();
  command
      .add_option("RESULTS", settings->results,
                  "A results.json, its folder, or the lines of scan --json")
      ->required()
      ->type_name("");
  command.add_option("-o,--output", settings->output, "The HTML file to write")->required();
  return [settings] { return redraw(*settings); };
}

}  // namespace malrefine::cli
