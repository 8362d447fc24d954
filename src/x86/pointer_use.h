// Follows an address in the code from the instruction that makes it, to see what it is used for.
//
// Tables and strings are sometimes kept among the code, and some decode as a fine function. Only
// their use gives them away. The search is short, so finding no use shows nothing.
#pragma once

#include <vector>

#include "x86/trace.h"

namespace malrefine::x86 {

struct PointerUse {
  std::vector<Position> read;     // or written: data starts at each
  std::vector<Position> entered;  // by a jump, a call or a return
};

[[nodiscard]] PointerUse follow_pointer(const Survey& survey, const Mention& mention);

// Whether the instructions before a Linux system call select one that ends the process or thread.
[[nodiscard]] bool exits(const Survey& survey, Position system_call);

}  // namespace malrefine::x86
