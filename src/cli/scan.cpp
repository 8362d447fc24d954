#include <unistd.h>

#include "cli/analyse_each.h"
#include "cli/commands.h"
#include "report/calls.h"
#include "report/listing.h"
#include "report/scan_json.h"

namespace malrefine::cli {
namespace {

struct Settings {
  Sources sources;
  LoadOptions load;
  report::ListingOptions listing;
  bool json = false, likely = false, calls = false;
  std::string model;
  std::string colour = "auto";
};

bool terminal_wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0');
}

Status scan(Settings& settings) {
  settings.listing.colour =
      settings.colour == "always" || (settings.colour == "auto" && terminal_wants_colour());
  const auto describe = [&](std::string_view name, const prove::Analysis& analysis) {
    if (settings.calls) {
      return settings.json
                 ? report::scan_json(name, analysis,
                                     report::calls_json(analysis, settings.listing.context))
                 : report::calls_listing(name, analysis, settings.listing);
    }
    return settings.json ? report::scan_json(name, analysis)
                         : report::scan_listing(name, analysis, settings.listing);
  };
  const auto refiner = settings.likely ? refiner::open_refiner(settings.model) : nullptr;
  if (!refiner) return give_up(settings.model, refiner.error());
  Batch batch = analyse_each(settings.sources, settings.load, {.sha256 = settings.json}, describe,
                             refiner->get());
  if (settings.json) batch.placeholder = report::error_json;
  return run(batch);
}

}  // namespace

Action scan_command(CLI::App& command) {
  const auto settings = std::make_shared<Settings>();
  auto& listing = settings->listing;
  auto* json = command.add_flag("--json", settings->json, "Print one line of JSON for each input");
  command.add_flag("--summary", listing.summary_only, "Print only the counts")->excludes(json);
  auto* likely =
      command.add_flag("--likely", settings->likely,
                       "Add what the learned refiner takes for junk, with its probability");
  add_refiner(command, "--model", settings->model)->needs(likely);
  command.add_flag("--calls", settings->calls,
                   "List the calls to imports, and the junk around them");
  command.add_flag("--padding", listing.padding, "List a compiler's padding too");
  const auto* context =
      command
          .add_option("-C,--context", listing.context,
                      std::format("Instructions to show around junk ({}) or a call ({})",
                                  listing.context, report::default_call_context))
          ->check(CLI::Range(0, 1000).description(""));
  command.add_option("--color", settings->colour, "When to colour the listing")
      ->check(CLI::IsMember({"auto", "always", "never"}))
      ->capture_default_str();
  add_load_options(command, settings->load);
  add_sources(command, settings->sources);
  return [settings, context] {
    if (settings->calls && context->empty())
      settings->listing.context = report::default_call_context;
    return scan(*settings);
  };
}

}  // namespace malrefine::cli
