// Works out where an indirect jump may go.
//
// Each path to the jump is walked backwards, and the instructions that feed it are run on `Terms`
// until the target depends only on a bounded index and on bytes of the file. Working on values, not
// on patterns of instructions, makes it blind to the compiler's style and to junk in between.
#pragma once

#include "x86/survey.h"
#include "x86/table.h"
#include "x86/terms.h"

namespace malrefine::x86 {

// `tables` may serve many jumps, as long as nothing more is discovered in between.
[[nodiscard]] Dispatch resolve_dispatch(const Survey& survey, Terms& terms, TableReader& tables,
                                        Position jump);

}  // namespace malrefine::x86
