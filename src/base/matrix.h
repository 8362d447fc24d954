// Single-precision numbers, a row for each sample, as every layer passes features around.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace malrefine {

// Rows that lie one after another in memory that something else owns.
struct MatrixView {
  const float* data = nullptr;
  std::size_t rows = 0, width = 0;

  [[nodiscard]] std::span<const float> operator[](std::size_t row) const {
    return {data + (row * width), width};
  }
  [[nodiscard]] MatrixView between(std::size_t begin, std::size_t end) const {
    return {.data = data + (begin * width), .rows = end - begin, .width = width};
  }
  [[nodiscard]] std::span<const float> values() const { return {data, rows * width}; }
};

struct Matrix {
  std::size_t rows = 0, width = 0;
  std::vector<float> values;

  Matrix() = default;
  Matrix(std::size_t row_count, std::size_t column_count)
      : rows(row_count), width(column_count), values(row_count * column_count) {}

  [[nodiscard]] std::span<float> operator[](std::size_t row) {
    return {values.data() + (row * width), width};
  }
  [[nodiscard]] std::span<const float> operator[](std::size_t row) const { return view()[row]; }
  [[nodiscard]] MatrixView view() const {
    return {.data = values.data(), .rows = rows, .width = width};
  }
  operator MatrixView() const { return view(); }
};

}  // namespace malrefine
