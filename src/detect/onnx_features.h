// A user's own detector as an ONNX model that takes feature vectors.
#pragma once

#include "detect/feature_model.h"

namespace malrefine::detect {

[[nodiscard]] Result<std::unique_ptr<FeatureModel>> load_onnx_features(Bytes bytes);

}  // namespace malrefine::detect
