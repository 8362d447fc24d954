// Parallel loops whose pieces start at multiples of a size, as those of a `Factor` must.
#pragma once

#include <algorithm>

#include "base/parallel.h"

namespace malrefine::learn {

// Calls `body(begin, end)` for each band of `size` indices below `count`; the last may be shorter.
template <class Body>
void parallel_bands(std::size_t count, std::size_t size, const Body& body) {
  parallel_each((count + size - 1) / size, 1,
                [&](std::size_t band) { body(band * size, std::min((band + 1) * size, count)); });
}

}  // namespace malrefine::learn
