// Products of dense matrices of any size, on the calling thread.
//
// A matrix library packs both factors anew for each call, and rounds in a way that depends on the
// shape of the whole product. Here a factor is packed once, in pieces and from any thread, and each
// sum depends on its two lines alone. So a row gives the same bits in any batch, and work may be
// cut up among threads in any way.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/matrix.h"

namespace malrefine::learn {

// `fastest` rounds the factors to bfloat16 where the processor multiplies those natively. Sums are
// always floats.
enum class Precision { single, fastest };

class Factor;

struct Lines {
  const Factor* factor = nullptr;
  std::size_t first = 0, count = 0;
};

// Lines of numbers, all of one depth: the rows of a left factor, or the columns of a right one.
// They start as zeros.
class Factor {
 public:
  // Pieces and ranges of lines start at multiples of this, both in lines and in depth.
  static constexpr std::size_t group = 16;

  Factor() = default;
  Factor(std::size_t lines, std::size_t depth, Precision precision = Precision::single);

  [[nodiscard]] static Factor of_rows(MatrixView values, Precision precision = Precision::single);

  // Each row, or each column, of `values` becomes part of a line. The rest of the last group of
  // lines is cleared.
  void set_rows(MatrixView values, std::size_t first_line = 0, std::size_t first_depth = 0);
  void set_columns(MatrixView values, std::size_t first_line = 0, std::size_t first_depth = 0);

  [[nodiscard]] std::size_t lines() const { return lines_; }
  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] Lines part(std::size_t first, std::size_t count) const {
    return {.factor = this, .first = first, .count = count};
  }
  operator Lines() const { return part(0, lines_); }

 private:
  friend void multiply(Lines left, Lines right, std::span<float> out, std::span<const float> bias);

  // One float or two bfloat16 from each line of a group.
  struct alignas(64) Slice {
    std::uint32_t words[group];
  };

  [[nodiscard]] std::size_t index(std::size_t line, std::size_t depth) const;

  std::size_t lines_ = 0, depth_ = 0, steps_ = 0;
  bool paired_ = false;
  std::vector<Slice> slices_;  // [group][step]
};

// Writes the dot product of left line i and right line j, plus `bias[j]` if there is a bias, to
// `out[i * right.count + j]`. The factors have the same depth, which is not 0, and precision.
void multiply(Lines left, Lines right, std::span<float> out, std::span<const float> bias = {});

// A linear layer in single precision: the weights have a line for each output.
[[nodiscard]] Matrix affine(MatrixView rows, const Factor& weights,
                            std::span<const float> bias = {});

}  // namespace malrefine::learn
