// NOPs that a compiler or linker put there: alignment, and room for hot patches.
#pragma once

#include "prove/ledger.h"

namespace malrefine::prove {

void find_padding(const x86::Program& program, x86::FunctionId function, Ledger& ledger);

}  // namespace malrefine::prove
