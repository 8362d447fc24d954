// The executable bytes that no discovered instruction covers: padding, data, or code that nothing
// visible leads to.
#pragma once

#include <vector>

#include "x86/survey.h"

namespace malrefine::x86 {

struct Gap {
  Position begin = 0;
  Position end = 0;
};

[[nodiscard]] std::vector<Gap> find_gaps(const Survey& survey);

// Records the padding at the start of `gap`, skips filling, data and what has been found since,
// and returns the first position that may start a function; `gap.end` if there is none.
[[nodiscard]] Position next_guess(const Survey& survey, Gap gap);

}  // namespace malrefine::x86
