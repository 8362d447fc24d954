// The scaler's work on each value, in the processor's widest vectors.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace malrefine::table::kernels {

// Sums for each column, of the signed logarithms of its finite cells. They are taken from the first
// such cell, so that single precision is enough for a few hundred rows.
struct Sums {
  explicit Sums(std::size_t width);

  std::vector<float> finite, empty;  // counts of cells
  std::vector<float> origins, sums, squares, least, most;
};

void add(std::span<const float> raw, Sums& sums);

// Each begins at the column of the first value.
struct Factors {
  const float *means, *units, *inverse_units, *least, *most;
  float bound;
};

void scale(std::span<const float> raw, std::span<float> out, const Factors& factors);
void unscale(std::span<const float> scaled, std::span<float> out, const Factors& factors);

}  // namespace malrefine::table::kernels
