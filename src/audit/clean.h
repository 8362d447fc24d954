// What the audit shows before anything is perturbed.
#pragma once

#include "audit/records.h"

namespace malrefine::audit {

// How the VAE, PCA and the flows were trained.
[[nodiscard]] Json training_record(const Fitted& fitted);

// Adds detection, McNemar's tests, boundaries, projections, latent paths and escape times.
void measure_clean(const Lens& lens, const Cohort& test, Json& results);

}  // namespace malrefine::audit
