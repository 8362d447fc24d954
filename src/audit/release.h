// What a team asks before it ships: is the detector good enough, and is it worse than the last one?
#pragma once

#include <string>

#include "base/error.h"
#include "metrics/average.h"

namespace malrefine::audit {

using metrics::Json;

// The audited detector's lowest F1, clean, under each probe and on perturbed pairs, against
// `least`.
[[nodiscard]] Json gate(const Json& results, double least);

// The results of an earlier audit, from its folder or its results.json.
[[nodiscard]] Result<Json> read_baseline(const std::string& path);

// The headline figures that both have. A change counts if their intervals do not overlap.
[[nodiscard]] Json compare(const Json& results, const Json& baseline);

}  // namespace malrefine::audit
