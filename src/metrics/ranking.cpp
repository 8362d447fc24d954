#include "metrics/ranking.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <numbers>

namespace malrefine::metrics {
namespace {

// How many samples there are of each class.
struct Counts {
  double positives = 0, negatives = 0;

  [[nodiscard]] double all() const { return positives + negatives; }
};

// A number that sorts as the score does.
std::uint64_t key_of(double score) {
  if (std::isnan(score)) return 0;
  constexpr std::uint64_t sign = std::uint64_t{1} << 63;
  const auto bits = std::bit_cast<std::uint64_t>(score == 0 ? 0.0 : score);
  return (bits & sign) != 0 ? ~bits : bits | sign;
}

// The samples from the highest score down: each has its key above its index and class.
class Order {
 public:
  Order(std::span<const double> scores, std::span<const std::uint8_t> truth) {
    assert(scores.size() == truth.size());
    samples_.reserve(scores.size());
    for (std::size_t i = 0; i < scores.size(); ++i)
      samples_.push_back({.lo = (2 * i) + (truth[i] != 0 ? 1U : 0U), .hi = key_of(scores[i])});
    hwy::VQSort(samples_.data(), samples_.size(), hwy::SortDescending());
  }

  // Calls `visit(before, after, tied)` for each distinct score, with the samples that are flagged
  // just above it and at it.
  void each_threshold(const auto& visit) const {
    std::size_t positives = 0;
    Counts before;
    for (std::size_t begin = 0, end = 0; begin < samples_.size(); begin = end) {
      for (; end < samples_.size() && samples_[end].hi == samples_[begin].hi; ++end)
        positives += samples_[end].lo % 2;
      const Counts after{.positives = static_cast<double>(positives),
                         .negatives = static_cast<double>(end - positives)};
      visit(before, after, std::span(samples_).subspan(begin, end - begin));
      before = after;
    }
  }

  // DeLong's placement of each sample: the share of the other class that it is ranked rightly
  // against, where a tie counts half. The mean over either class is the AUC.
  [[nodiscard]] std::vector<double> placements(Counts total) const {
    std::vector<double> shares(samples_.size());
    each_threshold([&](Counts before, Counts after, auto tied) {
      const double of_class[] = {
          (before.positives + after.positives) / (2 * total.positives),
          1 - ((before.negatives + after.negatives) / (2 * total.negatives))};
      for (const hwy::uint128_t& sample : tied) shares[sample.lo / 2] = of_class[sample.lo % 2];
    });
    return shares;
  }

 private:
  std::vector<hwy::uint128_t> samples_;
};

std::optional<Counts> both_classes(std::span<const std::uint8_t> truth) {
  const auto negatives = std::ranges::count(truth, 0);
  if (negatives == 0 || negatives == std::ssize(truth)) return std::nullopt;
  return Counts{.positives = static_cast<double>(std::ssize(truth) - negatives),
                .negatives = static_cast<double>(negatives)};
}

// The mean of placements, or of differences between them.
struct Area {
  double value = 0;
  std::optional<double> error;  // a class of one sample has no variance

  [[nodiscard]] Estimate between(double least, double most) const {
    if (!error) return {.value = value, .low = least, .high = most};
    return {.value = value,
            .low = std::max(value - (normal_reach * *error), least),
            .high = std::min(value + (normal_reach * *error), most)};
  }
};

Area area_of(std::span<const double> placements, std::span<const std::uint8_t> truth,
             Counts total) {
  // Multiplied by the class rather than chosen by it, as no branch could be predicted.
  const auto is_positive = [&](std::size_t i) { return static_cast<double>(truth[i] != 0); };
  double sum = 0;
  for (std::size_t i = 0; i < truth.size(); ++i) sum += is_positive(i) * placements[i];
  const double value = sum / total.positives;
  if (total.positives < 2 || total.negatives < 2) return {.value = value};
  const double weights[] = {1 / (total.negatives * (total.negatives - 1)),
                            1 / (total.positives * (total.positives - 1))};
  double variance = 0;
  for (std::size_t i = 0; i < truth.size(); ++i)
    variance += weights[truth[i] != 0 ? 1 : 0] * (placements[i] - value) * (placements[i] - value);
  return {.value = value, .error = std::sqrt(variance)};
}

// Keeps the thresholds that a plot needs. Progress is the sum of recall, the false-positive rate
// and that rate on a logarithmic axis, each from 0 to 1. A threshold is kept if progress has grown
// by a step at it, or would have at the next, so that the corner before a jump is not cut.
class Thinner {
 public:
  explicit Thinner(Counts total) : total_(total), log_span_(rough_log(total.negatives)) {}

  void add(Counts flagged) {
    const double progress = (flagged.positives / total_.positives) +
                            (flagged.negatives / total_.negatives) +
                            (rough_log(flagged.negatives) / log_span_);
    if (kept_.size() >= 2 && progress - at_anchor_ <= step) {
      kept_.back() = flagged;
    } else {
      kept_.push_back(flagged);
      at_anchor_ = at_last_;
    }
    at_last_ = progress;
  }

  [[nodiscard]] const std::vector<Counts>& kept() const { return kept_; }

 private:
  static constexpr double step = 3.0 / 200;

  // In proportion to log(1 + count) at powers of two, and straight between them.
  static double rough_log(double count) {
    return static_cast<double>(std::bit_cast<std::int64_t>(1 + count) -
                               std::bit_cast<std::int64_t>(1.0));
  }

  Counts total_;
  double log_span_;
  std::vector<Counts> kept_;  // the last is the latest threshold, and the one before it the anchor
  double at_anchor_ = 0, at_last_ = 0;
};

}  // namespace

std::optional<Ranking> ranking(std::span<const double> scores,
                               std::span<const std::uint8_t> truth) {
  const auto total = both_classes(truth);
  if (!total) return std::nullopt;
  const Order order(scores, truth);

  Thinner thinner(*total);
  double precisions = 0;
  order.each_threshold([&](Counts before, Counts after, auto) {
    precisions += (after.positives - before.positives) * after.positives / after.all();
    thinner.add(after);
  });

  Ranking result{.auc = area_of(order.placements(*total), truth, *total).between(0, 1),
                 .average_precision = precisions / total->positives,
                 .roc = {{.x = 0, .y = 0}},
                 .precision_recall = {{.x = 0, .y = 1}}};
  for (const Counts& flagged : thinner.kept()) {
    const double recall = flagged.positives / total->positives;
    result.roc.push_back({.x = flagged.negatives / total->negatives, .y = recall});
    result.precision_recall.push_back({.x = recall, .y = flagged.positives / flagged.all()});
  }
  return result;
}

std::optional<AucDifference> auc_difference(std::span<const double> first,
                                            std::span<const double> second,
                                            std::span<const std::uint8_t> truth) {
  const auto total = both_classes(truth);
  if (!total) return std::nullopt;
  std::vector<double> placements = Order(first, truth).placements(*total);
  const std::vector<double> others = Order(second, truth).placements(*total);
  AucDifference result{.first = area_of(placements, truth, *total).between(0, 1),
                       .second = area_of(others, truth, *total).between(0, 1)};
  for (std::size_t i = 0; i < others.size(); ++i) placements[i] -= others[i];
  const Area gap = area_of(placements, truth, *total);
  result.difference = gap.between(-1, 1);
  if (gap.error && gap.value != 0)
    result.p = std::erfc(std::abs(gap.value) / (*gap.error * std::numbers::sqrt2));
  return result;
}

}  // namespace malrefine::metrics
