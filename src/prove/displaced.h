// Real code that was moved out of line: a jump leads to it, and another leads back to the
// instruction after the first. Nothing here is patched; it only puts streams back in order.
#pragma once

#include "prove/proofs.h"

namespace malrefine::prove {

// Needs `Proofs::roles`. Fills `displaced` and `is_displaced`, and marks the connecting jumps.
void find_displaced(const x86::Program& program, Proofs& proofs);

}  // namespace malrefine::prove
