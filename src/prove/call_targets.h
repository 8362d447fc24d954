// Which calls and jumps reach an import. Junk cannot hide one: it is passed over as if deleted.
//
// This informs the reader and no proof rests on it, so it trusts the calling convention to keep
// saved registers across calls. Where paths disagree about a register, nothing is reported.
#pragma once

#include <vector>

#include "prove/analysis.h"

namespace malrefine::prove {

enum class Via : std::uint8_t { table, thunk, reg };

struct CallTarget {
  x86::BlockId block = 0;  // ends with the call or jump
  Via via = Via::table;
  const Import* import = nullptr;
};

// In address order. A thunk's own jump is not among them.
[[nodiscard]] std::vector<CallTarget> find_call_targets(const Analysis& analysis);

}  // namespace malrefine::prove
