// Random programs that are dense in junk, and in code that is nearly junk.
//
// A program grows by having patterns inserted anywhere in it, with their parts side by side or
// apart. Nesting, interleaving and pairs that straddle a branch all follow from that. Some patterns
// are spoilt on the way: a line is lost or doubled, or gets another operand.
#pragma once

#include "assembler.h"
#include "random.h"

namespace malrefine::testing {

// Without `tricks`, code keeps to what the proofs about executables assume of compiled code.
[[nodiscard]] Lines random_program(Arch arch, bool tricks, Random& random);

}  // namespace malrefine::testing
