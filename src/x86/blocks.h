// Turns the facts about bytes into instructions and blocks, and pins the instructions that stay.
#pragma once

#include "x86/program.h"
#include "x86/survey.h"

namespace malrefine::x86 {

// False if there are more than `max_instructions`.
[[nodiscard]] bool build_blocks(const Survey& survey, Program& program);

}  // namespace malrefine::x86
