// Work on many rows, a batch at a time. The batches do not depend on the threads.
#pragma once

#include <algorithm>

#include "base/host.h"
#include "base/matrix.h"
#include "base/parallel.h"

namespace malrefine::audit {

inline constexpr std::size_t batch_size = 256;

// Calls `body(begin, end)` on all threads.
template <class Body>
void each_batch(std::size_t rows, const Body& body) {
  parallel_each((rows + batch_size - 1) / batch_size, 1, [&](std::size_t batch) {
    stop_if_asked();
    body(batch * batch_size, std::min(rows, (batch + 1) * batch_size));
  });
}

inline void paste(MatrixView part, Matrix& whole, std::size_t first_row) {
  std::ranges::copy(part.values(), whole.values.data() + (first_row * whole.width));
}

}  // namespace malrefine::audit
