// A detector's scores for samples, before and after refinement.
#pragma once

#include "detect/verdict.h"
#include "refiner/refiner.h"
#include "stream/read.h"

namespace malrefine::evaluate {

struct Verdict {
  double score = 0;
  std::string name;  // of the class
};

struct Prediction {
  Verdict before;
  std::optional<Verdict> after;
  std::size_t unknown = 0;  // mnemonics
};

struct Predictor {
  const detect::Detector* detector = nullptr;
  const refiner::Refiner* refiner = nullptr;  // if any
  // Without one, the verdict is the likeliest class, and the score is its probability.
  std::optional<detect::Positive> positive;
  double threshold = 0.5;
  LoadOptions load;

  [[nodiscard]] Verdict verdict_at(double log_odds) const;  // of the positive class

  struct Samples {
    std::vector<stream::Sample> samples;
    std::vector<Result<Prediction>> predictions;  // one for each
  };
  [[nodiscard]] Result<Samples> predict(const std::string& name, const Content& content) const;
};

}  // namespace malrefine::evaluate
