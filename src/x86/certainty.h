// Decides which blocks are certainly code: those that control can reach from a certain root.
//
// Discovery assumes that calls return. Where one does not, the bytes after it may be data, so
// they stay in the program as a guess.
#pragma once

#include "x86/program.h"

namespace malrefine::x86 {

// Sets `Block::certain` and `Program::coverage`.
void mark_certain(Program& program);

}  // namespace malrefine::x86
