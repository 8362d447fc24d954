#include "metrics/interval.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <numeric>
#include <vector>

namespace malrefine::metrics {
namespace {

std::vector<double> finite(std::span<const double> values) {
  std::vector<double> kept;
  kept.reserve(values.size());
  std::ranges::copy_if(values, std::back_inserter(kept), [](double x) { return std::isfinite(x); });
  return kept;
}

// The 97.5th percentile of Student's t: listed where Fisher's expansion is off by over 2e-4.
double student_reach(std::size_t freedom) {
  constexpr std::array listed{12.706205, 4.302653, 3.182446, 2.776445, 2.570582, 2.446912};
  if (freedom <= listed.size()) return listed[freedom - 1];
  constexpr std::array terms{normal_reach, 2.372271, 2.822499, 2.555850, 1.589534};
  return std::ranges::fold_right(terms, 0.0, [&](double term, double rest) {
    return term + (rest / static_cast<double>(freedom));
  });
}

}  // namespace

std::optional<Estimate> proportion(std::size_t part, std::size_t whole) {
  const auto value = share(part, whole);
  if (!value) return std::nullopt;
  const double pull = normal_reach * normal_reach / static_cast<double>(whole);
  const double centre = *value + (pull / 2);
  const double reach = std::sqrt(pull * ((*value * (1 - *value)) + (pull / 4)));
  return Estimate{.value = *value,
                  .low = part == 0 ? 0 : (centre - reach) / (1 + pull),
                  .high = part == whole ? 1 : (centre + reach) / (1 + pull)};
}

Estimate f1(const Confusion& counts) {
  const std::size_t errors = counts.false_positives + counts.false_negatives;
  const Estimate overlap = proportion(counts.true_positives, counts.true_positives + errors)
                               .value_or(Estimate{.high = 1});
  const auto to_f1 = [](double j) { return 2 * j / (1 + j); };
  return {.value = counts.f1(), .low = to_f1(overlap.low), .high = to_f1(overlap.high)};
}

std::optional<Estimate> mean(std::span<const double> values) {
  const std::vector<double> kept = finite(values);
  if (kept.empty()) return std::nullopt;
  const auto count = static_cast<double>(kept.size());
  const double value = std::reduce(kept.begin(), kept.end()) / count;
  double squares = 0;
  for (const double x : kept) squares += (x - value) * (x - value);
  const double reach =
      count < 2 ? 0 : student_reach(kept.size() - 1) * std::sqrt(squares / (count - 1) / count);
  return Estimate{.value = value, .low = value - reach, .high = value + reach};
}

std::optional<Quantiles> quantiles(std::span<const double> values) {
  std::vector<double> sorted = finite(values);
  if (sorted.empty()) return std::nullopt;
  hwy::VQSort(sorted.data(), sorted.size(), hwy::SortAscending());
  const auto at = [&](double fraction) {
    const double place = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                     place - std::floor(place));
  };
  return Quantiles{.least = sorted.front(),
                   .p05 = at(0.05),
                   .p25 = at(0.25),
                   .median = at(0.5),
                   .p75 = at(0.75),
                   .p95 = at(0.95),
                   .most = sorted.back()};
}

}  // namespace malrefine::metrics
