// Calls and jumps to imports, and the little that an import's name tells.
#pragma once

#include "x86/survey.h"

namespace malrefine::x86 {

// The import that a call or jump at `at` reaches, directly or through a thunk; null if none.
[[nodiscard]] const Import* import_reached(const Survey& survey, const Decoded& transfer);

// The import to which the code at `at` does nothing but jump; null if it is no such thunk.
[[nodiscard]] const Import* import_behind(const Survey& survey, Position at);

[[nodiscard]] bool never_returns(const Import& import);

// Whether it treats a pointer among its first arguments as bytes rather than as a callback.
[[nodiscard]] bool reads_bytes(const Import& import);

}  // namespace malrefine::x86
