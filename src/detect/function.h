// Detectors that are functions of the program that hosts us. Each gives, for every sample, the
// probability that it is malicious, and may be called from several threads.
#pragma once

#include "detect/detector.h"
#include "detect/feature_model.h"

namespace malrefine::detect {

// A text is the first mnemonics of a stream, with spaces between them.
using StreamFunction = std::function<std::vector<double>(std::span<const std::string> texts)>;
using RowFunction = std::function<std::vector<double>(MatrixView rows)>;

[[nodiscard]] std::unique_ptr<Detector> function_detector(StreamFunction function,
                                                          std::size_t max_length);

// Its width is 0: it takes the columns of any table, as they are.
[[nodiscard]] std::unique_ptr<FeatureModel> function_model(RowFunction function);

}  // namespace malrefine::detect
