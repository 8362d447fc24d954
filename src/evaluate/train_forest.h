// A LightGBM detector from a labelled table, measured on a fifth of it that is held back.
#pragma once

#include <optional>
#include <string>

#include "detect/boosting.h"
#include "table/table.h"

namespace malrefine::evaluate {

// Of the positive class, or where there is none, the means over the classes.
struct Validation {
  double auc = 0, f1 = 0;
};

struct TrainedForest {
  std::string text;
  std::optional<Validation> validation;  // a class of fewer than three rows is not held back
};

// `rows` are labelled, and ascend. If `positive` names a class, the others are merged.
[[nodiscard]] Result<TrainedForest> train_forest(const table::Table& table,
                                                 std::span<const std::size_t> rows,
                                                 const std::string& positive,
                                                 detect::BoostOptions options, std::uint64_t seed);

}  // namespace malrefine::evaluate
