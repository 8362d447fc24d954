// Normal noise in bulk. Each deviate is a function of the generator and of its place, so a longer
// draw extends a shorter one, and the width of the processor's vectors does not show.
#pragma once

#include <span>

#include "base/random.h"

namespace malrefine::perturb {

// Mean 0, deviation 1, within 5.9 of 0. The generator is taken by value: fork one for each call.
void fill_normal(std::span<float> out, Random random);

}  // namespace malrefine::perturb
