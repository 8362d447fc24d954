// What the detectors that users bring have in common: two classes, and scores in place of logits.
#pragma once

#include <algorithm>
#include <cmath>

#include "detect/detector.h"

namespace malrefine::detect {

class OwnDetector : public Detector {
 public:
  [[nodiscard]] const std::vector<std::string>& classes() const final { return classes_; }

  // From the probabilities of the two classes. They stay finite, for attacks to take differences.
  [[nodiscard]] static std::vector<double> logits_of(double other, double detected) {
    constexpr double least = 1e-300;
    return {0, std::log(std::max(detected, least) / std::max(other, least))};
  }

 private:
  std::vector<std::string> classes_{"benign", "malware"};
};

}  // namespace malrefine::detect
