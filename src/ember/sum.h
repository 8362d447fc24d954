#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <span>

namespace malrefine::ember {

// Adds in NumPy's order, on which the last bit of many columns depends.
template <std::floating_point T>
[[nodiscard]] T numpy_sum(std::span<const T> values) {
  if (values.size() > 128) {
    const std::size_t half = values.size() / 16 * 8;
    return numpy_sum(values.first(half)) + numpy_sum(values.subspan(half));
  }
  std::array<T, 8> r{};
  for (; values.size() >= r.size(); values = values.subspan(r.size()))
    for (std::size_t lane = 0; lane < r.size(); ++lane) r[lane] += values[lane];
  T sum = ((r[0] + r[1]) + (r[2] + r[3])) + ((r[4] + r[5]) + (r[6] + r[7]));
  for (const T value : values) sum += value;
  return sum;
}

}  // namespace malrefine::ember
