// Judges whether bytes that nothing is known to run are a well-formed function.
#pragma once

#include <cstddef>

#include "x86/survey.h"

namespace malrefine::x86 {

// True if every path from `start` decodes to ordinary instructions, fits the code and data found
// so far, and ends properly. Each instruction is paid for from `budget`; when that runs out, the
// paths seen so far decide.
[[nodiscard]] bool is_well_formed(const Survey& survey, Position start, std::size_t& budget);

// Whether what precedes `start` looks like the end of another function, or padding.
[[nodiscard]] bool follows_boundary(const Survey& survey, Position start);

}  // namespace malrefine::x86
