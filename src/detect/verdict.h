// From a detector's logits to one score: the probability of the class or classes of interest.
#pragma once

#include <cmath>

#include "detect/detector.h"

namespace malrefine::detect {

[[nodiscard]] inline double logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }
[[nodiscard]] inline double log_odds_of(double p) { return std::log(p / (1 - p)); }
[[nodiscard]] std::vector<double> softmax(std::span<const double> logits);

// The name of the class into which all that are not of interest are merged.
inline constexpr const char* other_classes = "(others)";

struct Positive {
  std::string name;
  std::vector<bool> is_class;  // for each class

  [[nodiscard]] double log_odds(std::span<const double> logits) const;
};

[[nodiscard]] Positive one_class(std::span<const std::string> classes, std::size_t index);

// The class with that name in any letter case. With no name: all but a class that is called benign
// or the like, or else the one of two that is called malware or the like, or else the later of two.
[[nodiscard]] Result<Positive> choose_positive(std::span<const std::string> classes,
                                               const std::string& name);

// What a detector that was trained elsewhere calls the positive class of the data: the class of
// that name, or else its benign class or all the others, as the label says. One that detects other
// things by name is refused.
[[nodiscard]] Result<Positive> stand_in_for(const std::string& label,
                                            std::span<const std::string> classes);

}  // namespace malrefine::detect
