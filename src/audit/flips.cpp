#include "audit/flips.h"

#include <format>
#include <numeric>
#include <ranges>

#include "detect/logistic.h"
#include "metrics/ranking.h"

namespace malrefine::audit {
namespace {

using Values = std::vector<double>;
using Flips = std::vector<std::uint8_t>;

constexpr std::size_t max_steps = 50'000, min_of_each = 10;
constexpr double min_gain = 0.005;

// A flip needs a shift that exceeds the margin, which is linear in their logarithms.
Values logarithms(Values values) {
  const double sum = std::reduce(values.begin(), values.end());
  const double floor = (0.01 * sum / static_cast<double>(values.size())) + 1e-30;
  for (double& value : values) value = std::log1p(value / floor);
  return values;
}

// Each row is scored by a regression on the other half of the rows.
Values cross_validated(std::span<const Values> columns, const Flips& flips) {
  struct Half {
    std::vector<detect::Features> rows;
    std::vector<std::size_t> labels, places;
  };
  std::array<Half, 2> halves;
  std::array<std::size_t, 2> dealt{};  // of each outcome
  for (std::size_t i = 0; i < flips.size(); ++i) {
    Half& half = halves[dealt[flips[i]]++ % 2];
    detect::Features& row = half.rows.emplace_back();
    for (const auto& [index, column] : std::views::enumerate(columns))
      row.emplace_back(index, static_cast<float>(column[i]));
    half.labels.push_back(flips[i]);
    half.places.push_back(i);
  }
  Values scores(flips.size());
  for (const std::size_t taught : {0, 1}) {
    const auto linear = fit_logistic(halves[taught].rows, halves[taught].labels,
                                     {.features = columns.size(), .classes = 2});
    const Half& other = halves[1 - taught];
    for (const auto& [row, place] : std::views::zip(other.rows, other.places)) {
      const auto logits = linear.logits(row);
      scores[place] = logits[1] - logits[0];
    }
  }
  return scores;
}

Json auc_of(const Values& scores, const Flips& flips) {
  Json record;
  if (const auto ranking = metrics::ranking(scores, flips)) put(record, "auc", ranking->auc);
  return record;
}

Json flip_prediction(std::span<const Step> steps, Space detector) {
  steps = steps.first(std::min(steps.size(), max_steps));
  const Flips flips(std::from_range,
                    of_changed(steps, [&](const Step& s) { return s.flips(detector); }));
  const std::size_t flipped = std::ranges::count(flips, 1);
  Json record{{"samples", flips.size()}, {"flips", flipped}};
  if (std::min(flipped, flips.size() - flipped) < min_of_each) {
    record["skipped"] =
        std::format("under {} verdicts {}", min_of_each, flipped < min_of_each ? "flip" : "hold");
    return record;
  }

  const auto column = [&](const auto& value) { return logarithms(of_changed(steps, value)); };
  Values closeness = column([&](const Step& step) { return std::abs(step.before[detector]); });
  for (double& value : closeness) value = -value;
  std::vector<Values> columns{
      std::move(closeness), column([](const Step& step) { return step.displacement[vae]; }),
      of_changed(steps, [&](const Step& step) { return step.before[detector] >= 0; })};
  const Values plain = cross_validated(columns, flips);
  record["plain"] = {{"margin", auc_of(columns[0], flips)},
                     {"displacement", auc_of(columns[1], flips)},
                     {"together", auc_of(plain, flips)}};

  columns.emplace_back();
  const auto check = [&](std::string_view name, const auto& value) {
    columns.back() = column(value);
    Json& entry = record["diagnostics"][name] = auc_of(columns.back(), flips);
    if (const auto test = metrics::auc_difference(cross_validated(columns, flips), plain, flips)) {
      put(entry, "gain", test->difference);
      entry["adds"] = test->difference.low > 0 && test->difference.value >= min_gain;
    }
  };
  check("led", &Step::led);
  for (std::size_t k = 0; k < flow_shifts; ++k)
    check(learn::Flow::feature_names[k], [&](const Step& step) { return step.shifts[k]; });
  return record;
}

}  // namespace

Json flip_predictions(const Lens& lens, std::span<const Step> steps) {
  Json record;
  for (const Space detector : {lens.subject(), vae})
    record[space_names[detector]] = flip_prediction(steps, detector);
  return record;
}

}  // namespace malrefine::audit
