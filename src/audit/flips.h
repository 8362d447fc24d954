// Whether LED and the flow's shifts tell which verdicts flip, beyond what plain figures tell.
//
// A diagnostic that merely grows with the displacement would predict flips too. So each one is also
// added to a logistic regression on the score's margin, the verdict and the displacement, and it
// counts as useful only if that then ranks unseen rows better.
#pragma once

#include "audit/records.h"

namespace malrefine::audit {

// For the audited detector, and for that of the VAE: the diagnostics come from its latents, so it
// is the kindest test of them.
[[nodiscard]] Json flip_predictions(const Lens& lens, std::span<const Step> steps);

}  // namespace malrefine::audit
