#include "audit/records.h"

#include <ranges>

#include "metrics/ranking.h"

namespace malrefine::audit {
namespace {

Json curve(std::span<const metrics::Point> points) {
  Json list = Json::array();
  for (const auto [x, y] : points) list.push_back({x, y});
  return list;
}

}  // namespace

void put(Json& record, const std::string& key, const std::optional<metrics::Estimate>& estimate) {
  if (!estimate) return;
  record[key] = estimate->value;
  record[key + "_interval"] = {estimate->low, estimate->high};
}

Json distribution(std::span<const double> values) {
  Json record = Json::object();
  put(record, "mean", metrics::mean(values));
  if (const auto q = metrics::quantiles(values))
    record["quantiles"] = {q->least, q->p05, q->p25, q->median, q->p75, q->p95, q->most};
  return record;
}

Json& slot_of(Json& results, std::size_t detector) {
  return (detector == own ? results : results["representations"])[space_names.at(detector)];
}

std::vector<double> of_changed(std::span<const Step> steps,
                               const std::function<double(const Step&)>& value) {
  std::vector<double> values;
  for (const Step& step : steps)
    if (step.was_changed) values.push_back(value(step));
  return values;
}

Json detection(const Cohort& cohort, std::span<const double> margins, Curves curves) {
  metrics::Confusion counts;
  std::vector<double> scores;
  std::vector<std::uint8_t> truth;
  for (const auto [row, margin] : std::views::zip(cohort.rows, margins)) {
    if (cohort.samples.truth[row] == table::unlabelled) continue;
    scores.push_back(margin);
    truth.push_back(cohort.samples.is_malicious[row]);
    counts.add(truth.back() != 0, margin >= 0);
  }
  const auto [hits, false_alarms, passes, misses] = counts;
  Json record = Json::object();
  const auto ranking = metrics::ranking(scores, truth);
  if (ranking) {
    put(record, "auc", ranking->auc);
    record["average_precision"] = ranking->average_precision;
  }
  if (hits + misses > 0) put(record, "f1", metrics::f1(counts));
  put(record, "precision", metrics::proportion(hits, hits + false_alarms));
  put(record, "recall", metrics::proportion(hits, hits + misses));
  put(record, "fpr", metrics::proportion(false_alarms, false_alarms + passes));
  put(record, "accuracy", metrics::proportion(hits + passes, truth.size()));
  if (ranking && curves == Curves::with) {
    record["roc"] = curve(ranking->roc);
    record["precision_recall"] = curve(ranking->precision_recall);
  }
  return record;
}

Json unchanged(const Cohort& cohort, std::span<const Step> steps, std::size_t detector) {
  Margins margins;
  for (const Step& step : steps) margins.push_back(step.before[detector]);
  return detection(cohort, margins, Curves::without);
}

Json verdicts(const Cohort& cohort, std::span<const Step> steps, std::size_t detector) {
  Margins margins;
  std::size_t changed = 0, flips = 0, caught = 0, evading = 0;
  for (const auto& [row, step] : std::views::zip(cohort.rows, steps)) {
    margins.push_back(step.after[detector]);
    if (!step.was_changed) continue;
    const bool was_caught = cohort.samples.is_malicious[row] != 0 && step.before[detector] >= 0;
    ++changed;
    flips += step.flips(detector) ? 1 : 0;
    caught += was_caught ? 1 : 0;
    evading += was_caught && step.flips(detector) ? 1 : 0;
  }
  Json record = detection(cohort, margins, Curves::without);
  record["perturbed"] = changed;
  record["flips"] = flips;
  put(record, "flip_rate", metrics::proportion(flips, changed));
  put(record, "evasion_rate", metrics::proportion(evading, caught));
  put(record, "log_odds_shift", metrics::mean(of_changed(steps, [&](const Step& step) {
        return std::abs(step.after[detector] - step.before[detector]);
      })));
  return record;
}

Json response(const Cohort& cohort, const Movement& movement, std::size_t detector,
              const Neighbourhood& neighbourhood) {
  Json record = verdicts(cohort, movement.steps, detector);
  if (detector == own) return record;
  const auto mean_of = [&](auto member) {
    return metrics::mean(
        of_changed(movement.steps, [&](const Step& step) { return (step.*member)[detector]; }));
  };
  const auto displacement = mean_of(&Step::displacement);
  put(record, "displacement", displacement);
  if (displacement && neighbourhood.radius[detector] > 0)
    record["relative_displacement"] = displacement->value / neighbourhood.radius[detector];
  put(record, "cosine", mean_of(&Step::cosine));
  put(record, "neighbour_overlap", metrics::mean(movement.overlap[detector]));
  return record;
}

Json diagnostics(std::span<const Step> steps) {
  Json record{{"led", distribution(of_changed(steps, &Step::led))}};
  for (std::size_t k = 0; k < flow_shifts; ++k) {
    record["shifts"][learn::Flow::feature_names[k]] =
        distribution(of_changed(steps, [&](const Step& step) { return step.shifts[k]; }));
  }
  return record;
}

}  // namespace malrefine::audit
