// What `predict` shares between detectors of streams and of features.
#pragma once

#include "cli/batch.h"
#include "cli/learning/embedding.h"
#include "cli/options.h"
#include "evaluate/predict_features.h"
#include "table/load.h"

namespace malrefine::cli {

[[nodiscard]] bool prints_for_person();

// For a program: id, score, and with refinement the score after it and whether the verdict changed.
// The class follows each score that is of the likeliest class. For a person: the same in words.
[[nodiscard]] std::string line_of(std::string_view id, const evaluate::Prediction& prediction,
                                  bool names_classes);

struct FeatureSettings {
  table::LoadOptions table;
  bool explains = false;
  TakeScore take_score;
};

[[nodiscard]] Status predict_features(const detect::FeatureModel& model,
                                      const evaluate::Predictor& predictor, const Sources& sources,
                                      FeatureSettings settings);

}  // namespace malrefine::cli
