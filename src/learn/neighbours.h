// Exact nearest neighbours by Euclidean distance.
#pragma once

#include <cstdint>
#include <vector>

#include "base/matrix.h"

namespace malrefine::learn {

// For each query in turn, the indices of its min(k, neighbours.rows) nearest neighbours: the
// nearest first, and the lower index first among equals. Uses all threads.
[[nodiscard]] std::vector<std::uint32_t> nearest(MatrixView queries, MatrixView neighbours,
                                                 std::size_t k);

}  // namespace malrefine::learn
