// McNemar's test of whether two detectors err equally often on the same samples.
#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

namespace malrefine::metrics {

// Fewer disagreements than this get the binomial test, as the chi-square one is poor for them.
inline constexpr std::size_t exact_mcnemar_below = 25;

struct McNemar {
  std::size_t b = 0, c = 0;  // samples that only the first gets right, and only the second
  double statistic = 0;      // chi-square with the continuity correction, whichever test gave p
  double p = 1;              // two-sided
  bool is_exact = true;
};

[[nodiscard]] inline McNemar mcnemar(std::size_t b, std::size_t c) {
  if (b + c == 0) return {};
  const auto both = static_cast<double>(b + c), fewer = static_cast<double>(std::min(b, c));
  const double excess = std::max(both - (2 * fewer) - 1, 0.0);
  McNemar test{
      .b = b, .c = c, .statistic = excess * excess / both, .is_exact = b + c < exact_mcnemar_below};
  if (!test.is_exact) {
    test.p = std::erfc(std::sqrt(test.statistic / 2));
    return test;
  }
  double term = std::exp2(-both), tail = term;
  for (std::size_t k = 1; k <= std::min(b, c); ++k) {
    term *= static_cast<double>(b + c + 1 - k) / static_cast<double>(k);
    tail += term;
  }
  test.p = std::min(2 * tail, 1.0);
  return test;
}

// From whether each detector is right about each sample.
[[nodiscard]] inline McNemar mcnemar(std::span<const std::uint8_t> first_is_right,
                                     std::span<const std::uint8_t> second_is_right) {
  assert(first_is_right.size() == second_is_right.size());
  std::size_t b = 0, c = 0;
  for (std::size_t i = 0; i < first_is_right.size(); ++i) {
    b += static_cast<std::size_t>(first_is_right[i] != 0 && second_is_right[i] == 0);
    c += static_cast<std::size_t>(first_is_right[i] == 0 && second_is_right[i] != 0);
  }
  return mcnemar(b, c);
}

}  // namespace malrefine::metrics
