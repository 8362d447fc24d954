#include "evaluate/evaluate.h"

#include <ranges>

#include "base/json.h"
#include "base/output.h"
#include "detect/verdict.h"
#include "evaluate/classes.h"
#include "evaluate/experiment.h"
#include "report/page.h"

namespace malrefine::evaluate {
namespace {

using metrics::Json;

constexpr unsigned schema = 1;

// A label is text from an input, so it must not be able to name another folder.
std::string folder_name(std::string_view label) {
  std::string name;
  for (const unsigned char c : label)
    name += std::isalnum(c) != 0 || c == '_' || c == '-' ? std::string(1, static_cast<char>(c))
                                                         : std::format("%{:02x}", c);
  return name;
}

// A detector would score samples that it cannot read as if they were all alike.
Result<> check_own_detector(const detect::Detector& detector, const data::Dataset& dataset,
                            std::span<const std::string> positives) {
  for (const std::string& label : positives)
    if (const auto known = detect::stand_in_for(label, detector.classes()); !known)
      return fail(known);
  Result<> last_refusal;
  std::size_t refused = 0;
  for (const stream::Stream& stream : dataset.streams) {
    if (const auto judged = detector.check(stream); !judged) {
      last_refusal =
          fail("the detector refuses most samples: " + judged.error().cause, judged.error().remedy);
      ++refused;
    }
  }
  return 2 * refused > dataset.streams.size() ? last_refusal : Result<>{};
}

Json heading(const data::Dataset& dataset, const Settings& settings, const std::string& positive) {
  return {{"schema", schema},
          {"kind", "evaluate"},
          {"positive", json_name(positive)},
          {"data",
           {{"samples", dataset.streams.size()},
            {"positive", std::ranges::count(dataset.streams, positive, &stream::Stream::label)},
            {"duplicates", dataset.duplicates},
            {"conflicts", dataset.conflicts},
            {"failed", dataset.problems.size()}}},
          {"settings",
           {{"splits", settings.splits},
            {"measured_on", settings.on_validation ? "validation" : "test"},
            {"attacks", settings.attacks},
            {"budgets", settings.budgets},
            {"queries", settings.queries},
            {"unseen_families", unseen_families},
            {"threshold", settings.threshold},
            {"max_length", settings.max_length},
            {"epochs", settings.epochs},
            {"max_real_removed", settings.refiner.lookahead.max_real_removed},
            {"seed", settings.seed}}}};
}

}  // namespace

Result<std::vector<Json>> evaluate(data::Dataset dataset, Settings settings) {
  auto positives = merge_classes(dataset, settings.positives);
  if (!positives) return fail(positives);
  settings.positives = std::move(*positives);
  if (settings.own_detector != nullptr)
    if (const auto fits = check_own_detector(*settings.own_detector, dataset, settings.positives);
        !fits)
      return fail(fits);
  if (const auto made = make_folder(settings.model_folder); !made) return fail(made);

  std::vector<std::vector<Json>> splits(settings.positives.size());  // for each positive class
  Json failures = Json::object();
  for (unsigned index = 0; index < settings.splits; ++index) {
    auto records = run_split(dataset, settings, index);
    if (!records) return records;
    // A detector that fails is left out of all splits, and the others go on.
    failures.update(records->front().value("failures", Json::object()));
    std::erase_if(settings.detectors,
                  [&](const std::string& name) { return failures.contains(name); });
    if (settings.detectors.empty() && settings.own_detector == nullptr)
      return fail("no detector could be trained: " + failures.front().get<std::string>(),
                  "or choose other --detectors");
    for (const auto& [all, record] : std::views::zip(splits, *records))
      all.push_back(std::move(record));
  }
  std::vector<Json> results;
  for (const auto& [positive, records] : std::views::zip(settings.positives, splits)) {
    Json& result = results.emplace_back(heading(dataset, settings, positive));
    result.update(metrics::average(records));
    result["failures"] = failures;
    for (const auto& [name, message] : failures.items()) result["detectors"].erase(name);
  }
  return results;
}

Result<> save_results(std::span<const Json> results, const std::string& folder) {
  const auto save = [](const Json& result, const std::string& in) {
    return make_folder(in).and_then(
        [&] { return report::save_with_page(result.dump() + '\n', in); });
  };
  for (const Json& result : results.size() > 1 ? results : std::span<const Json>{})
    if (auto saved =
            save(result, folder + "/" + folder_name(result["positive"].get<std::string>()));
        !saved)
      return saved;
  return save(results.front(), folder);
}

}  // namespace malrefine::evaluate
