// Figures with their 95% confidence intervals, in closed form, so that none needs resampling.
// A figure of nothing is no number.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "metrics/confusion.h"

namespace malrefine::metrics {

// The standard errors that an interval reaches to either side.
inline constexpr double normal_reach = 1.959963984540054;

struct Estimate {
  double value = 0, low = 0, high = 0;
};

// Wilson's interval, which keeps a width at 0 and at 1.
[[nodiscard]] std::optional<Estimate> proportion(std::size_t part, std::size_t whole);

// F1 is 2J / (1 + J), where J is the share of true positives among all but the true negatives, so
// J's interval carries over. With nothing to count it is 0, between 0 and 1.
[[nodiscard]] Estimate f1(const Confusion& counts);

// Student's interval, of the finite values. That of one value has no width.
[[nodiscard]] std::optional<Estimate> mean(std::span<const double> values);

// What a box plot shows, of the finite values, interpolated as NumPy does.
struct Quantiles {
  double least = 0, p05 = 0, p25 = 0, median = 0, p75 = 0, p95 = 0, most = 0;
};
[[nodiscard]] std::optional<Quantiles> quantiles(std::span<const double> values);

}  // namespace malrefine::metrics
