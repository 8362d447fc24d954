// The largest eigenvalues of a covariance matrix, which cost far less than all of them.
#pragma once

#include <span>
#include <vector>

namespace malrefine::learn {

struct Eigenpair {
  double value = 0;
  std::vector<double> vector;  // of length 1
};

// The largest first. Of the matrix, `size` by `size`, only the entries up to the diagonal in each
// row are read. There are fewer than `count` pairs if the other eigenvalues are lost in rounding.
[[nodiscard]] std::vector<Eigenpair> leading_eigenpairs(std::span<const double> matrix,
                                                        std::size_t size, std::size_t count);

}  // namespace malrefine::learn
