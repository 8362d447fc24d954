// The five probes on the held-out rows, at each intensity.
#pragma once

#include "audit/records.h"

namespace malrefine::audit {

// The intensities rise, and the last is 1.
void measure_probes(const Lens& lens, const Neighbourhood& neighbourhood, const Cohort& holdout,
                    std::span<const double> intensities, Json& results);

}  // namespace malrefine::audit
