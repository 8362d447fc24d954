#include "audit/pairing.h"

#include <numeric>
#include <ranges>

#include "audit/drivers.h"
#include "audit/flips.h"
#include "base/json.h"

namespace malrefine::audit {
namespace {

constexpr std::array<const char*, 2> stage_names{"perturbed", "refined"};

// One less the ratio of the mean distances from the clean samples, after refinement and before it.
// It is negative if refinement leads further away. The interval is the delta method's.
std::optional<metrics::Estimate> undone(std::span<const Movement> stages, const auto& distance) {
  const auto before = of_changed(stages[0].steps, distance);
  auto after = of_changed(stages[1].steps, distance);
  const double total = std::reduce(before.begin(), before.end());
  if (total == 0) return std::nullopt;
  const double ratio = std::reduce(after.begin(), after.end()) / total;
  const double mean = total / static_cast<double>(before.size());
  for (const auto [left, was] : std::views::zip(after, before))
    left = 1 - ratio - ((left - (ratio * was)) / mean);
  return metrics::mean(after);
}

Json undone_record(const Lens& lens, std::span<const Movement> stages) {
  Json record = Json::object();
  for (std::size_t detector = 0; detector < lens.detectors(); ++detector) {
    Json& slot = slot_of(record, detector) = Json::object();
    put(slot, "log_odds_shift", undone(stages, [&](const Step& step) {
          return std::abs(step.after[detector] - step.before[detector]);
        }));
    if (detector == own) continue;
    put(slot, "displacement",
        undone(stages, [&](const Step& step) { return step.displacement[detector]; }));
  }
  put(record, "led", undone(stages, &Step::led));
  return record;
}

std::vector<table::Column> pair_columns(const Lens& lens, const Cohort& cohort, const Pairs& pairs,
                                        const Change& to_perturbed,
                                        std::span<const Movement> stages) {
  const Space subject = lens.subject();
  std::vector<table::Column> columns{{"clean", pairs.clean.table.names}};
  columns.emplace_back("clean_score", of_changed(stages[0].steps, [&](const Step& step) {
                         return lens.subject_score(step.before[subject]);
                       }));
  for (const auto& [name, table, stage] : std::views::zip(stage_names, pairs.changed, stages)) {
    const auto add = [&](const char* suffix, const auto& value) {
      columns.emplace_back(name + std::string(suffix), of_changed(stage.steps, value));
    };
    columns.emplace_back(name, table.names);
    add("_score", [&](const Step& step) { return lens.subject_score(step.after[subject]); });
    add("_flips", [&](const Step& step) { return step.flips(subject); });
    add("_displacement", [](const Step& step) { return step.displacement[vae]; });
    add("_led", &Step::led);
  }
  const Drivers drivers(lens);
  std::vector<std::string> blocks(cohort.rows.size());
  each_kind(lens, pairs.clean, cohort.rows, "blocks", [&](const Batch& clean, bool, auto places) {
    const Batch perturbed = to_perturbed.apply(clean);
    for (std::size_t i = 0; i < places.size(); ++i)
      blocks[places[i]] = joined(drivers.between(clean, i, perturbed, i));
  });
  columns.emplace_back("blocks", std::move(blocks));
  return columns;
}

}  // namespace

std::vector<table::Column> measure_pairs(const Lens& lens, const Neighbourhood& neighbourhood,
                                         const Pairs& pairs, Json& record) {
  const std::vector rows(std::from_range, std::views::iota(0UZ, pairs.clean.keys.size()));
  const Cohort cohort{pairs.clean, rows};
  std::vector<Change> changes;
  changes.reserve(pairs.changed.size());
  for (const table::Table& table : pairs.changed) {
    changes.emplace_back(
        [&](const Batch& clean) { return lens.replaced(clean, table.rows.gather(clean.rows)); });
  }
  const auto stages = measure(lens, neighbourhood, pairs.clean, rows, changes);

  record = {{"matched", rows.size()}, {"unmatched", Json::array()}};
  for (const auto& [name, why] : pairs.unmatched)
    record["unmatched"].push_back({{"name", json_name(name)}, {"why", why}});
  for (std::size_t detector = 0; detector < lens.detectors(); ++detector) {
    slot_of(record["clean"], detector) = unchanged(cohort, stages[0].steps, detector);
    for (const auto& [name, stage] : std::views::zip(stage_names, stages))
      slot_of(record[name], detector) = response(cohort, stage, detector, neighbourhood);
  }
  for (const auto& [name, stage] : std::views::zip(stage_names, stages))
    record[name]["diagnostics"] = diagnostics(stage.steps);
  record["perturbed"]["diagnostics"]["flip_prediction"] = flip_predictions(lens, stages[0].steps);
  if (stages.size() == 2) record["undone"] = undone_record(lens, stages);
  return pair_columns(lens, cohort, pairs, changes.front(), stages);
}

}  // namespace malrefine::audit
