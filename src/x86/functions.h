// Groups blocks into functions and works out what holds for each function as a whole.
//
// Joining too much is safe: it spreads the caution that one part needs over the rest. So blocks are
// kept apart only where one jumps to the start of another that is known to be called.
#pragma once

#include "x86/program.h"

namespace malrefine::x86 {

void build_functions(Program& program);

}  // namespace malrefine::x86
