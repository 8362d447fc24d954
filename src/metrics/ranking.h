// How well scores put positive samples above the others, at every threshold at once.
//
// Equal scores are one threshold, as in scikit-learn, and NaN ranks below everything. Each function
// runs on the calling thread, and gives nothing unless `truth` has both zeros and other values.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "metrics/interval.h"

namespace malrefine::metrics {

struct Point {
  double x = 0, y = 0;
};

struct Ranking {
  Estimate auc;  // with DeLong's interval; from 0 to 1 if a class has only one sample
  double average_precision = 0;
  // About 200 of the true points each, and at most 402, from the strictest threshold on. They lie
  // closest where false positives are rare, since that is where a detector is run.
  std::vector<Point> roc;               // false-positive rate, recall
  std::vector<Point> precision_recall;  // recall, precision
};

[[nodiscard]] std::optional<Ranking> ranking(std::span<const double> scores,
                                             std::span<const std::uint8_t> truth);

struct AucDifference {
  Estimate first, second;
  Estimate difference;  // first less second
  double p = 1;         // two-sided
};

// DeLong's paired test of two scores for the same samples.
[[nodiscard]] std::optional<AucDifference> auc_difference(std::span<const double> first,
                                                          std::span<const double> second,
                                                          std::span<const std::uint8_t> truth);

}  // namespace malrefine::metrics
