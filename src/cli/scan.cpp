#include <unistd.h>

#include "cli/analyse_each.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "report/calls.h"
#include "report/layout_json.h"
#include "report/listing.h"
#include "report/page.h"
#include "report/scan_json.h"

namespace malrefine::cli {
namespace {

struct ScanSettings {
  Sources sources;
  LoadOptions load;
  report::ListingOptions listing;
  bool json = false, likely = false, calls = false, names_context = false;
  std::string model, page;
  std::string colour = "auto";
};

bool terminal_wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0');
}

Document json_of(std::string_view name, const prove::Analysis& analysis,
                 const ScanSettings& settings, bool with_listing) {
  const unsigned context = settings.listing.context;
  const Document calls = settings.calls ? report::calls_json(analysis, context) : Document{};
  const auto render = [&analysis, calls, context](std::size_t part) {
    return part < calls.parts ? calls.render(part) : report::listing_json(analysis, context);
  };
  return report::scan_json(name, analysis, {calls.parts + (with_listing ? 1 : 0), render});
}

// Runs the batch, and gathers the JSON of every input for the page.
Status run_with_page(const Batch& batch, const ScanSettings& settings) {
  std::string results;
  const auto gather = [&](const Document& json) {
    for (std::size_t part = 0; part < json.parts && results.size() <= report::max_page_results;
         ++part)
      results += json.render(part);
    return Result<>{};
  };
  const auto job = [&](const std::string& name, const Content& content) {
    auto outcome = batch.job(name, content);
    if (!outcome) return outcome;
    const auto analysis = std::static_pointer_cast<const prove::Analysis>(outcome->owner);
    outcome->finish = [&, name, analysis] {
      return gather(json_of(name, *analysis, settings, true));
    };
    return outcome;
  };
  const auto placeholder = [&](std::string_view name, const Error& error) {
    results += report::error_json(name, error);
    return batch.placeholder ? batch.placeholder(name, error) : "";
  };
  const Status scanned = run({batch.next, job, placeholder});
  return std::max(scanned, write_page(settings.page, results, settings.page));
}

Status scan(ScanSettings& settings) {
  const bool makes_page = !settings.page.empty();
  if (makes_page) protect_inputs(settings.sources.arguments, "--report", settings.page);
  settings.listing.summary_only |= makes_page;
  settings.listing.colour =
      settings.colour == "always" || (settings.colour == "auto" && terminal_wants_colour());
  const auto describe = [&](std::string_view name, const prove::Analysis& analysis) {
    if (settings.json) return json_of(name, analysis, settings, settings.names_context);
    return settings.calls ? report::calls_listing(name, analysis, settings.listing)
                          : report::scan_listing(name, analysis, settings.listing);
  };
  const auto refiner = settings.likely ? refiner::open_refiner(settings.model) : nullptr;
  if (!refiner) return give_up(settings.model, refiner.error());
  Batch batch = analyse_each(settings.sources, settings.load,
                             {.sha256 = settings.json || makes_page}, describe, refiner->get());
  if (settings.json) batch.placeholder = report::error_json;
  return makes_page ? run_with_page(batch, settings) : run(batch);
}

}  // namespace

Action scan_command(CLI::App& command) {
  const auto settings = std::make_shared<ScanSettings>();
  auto& listing = settings->listing;
  auto* json = command.add_flag("--json", settings->json, "Print one line of JSON for each input");
  command.add_flag("--summary", listing.summary_only, "Print only the counts")->excludes(json);
  command.add_option("--report", settings->page, "Write an HTML page, and print only the counts")
      ->type_name("FILE")
      ->check(
          [](const std::string& path) { return path.empty() || path == "-" ? "name a file" : ""; });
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
    settings->names_context = !context->empty();
    if (settings->calls && context->empty())
      settings->listing.context = report::default_call_context;
    return scan(*settings);
  };
}

}  // namespace malrefine::cli
