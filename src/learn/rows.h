// Products of rows of 128 numbers with square matrices: the arithmetic of the TCN and of MalConv.
//
// A matrix library wants its rows side by side, packs them anew for each call, and rounds in a way
// that depends on the shape of the whole product. Here a row may lie anywhere, and its result
// depends on that row alone. Factors are bfloat16 where the processor multiplies those natively,
// and floats elsewhere. Sums are always floats.
#pragma once

#include <hwy/aligned_allocator.h>

#include <array>
#include <cstdint>
#include <span>

namespace malrefine::learn {

inline constexpr std::size_t row_width = 128;

struct alignas(64) Sums : std::array<float, row_width> {};
using Gate = std::array<std::uint8_t, row_width>;  // where a ReLU let its input through

// Two bfloat16 or one float. A pointer to one stands for the row that starts there.
using Word = std::uint32_t;

// Rows of factors, which start undefined. A matrix is `row_width` of them, in an order of its own.
class Rows {
 public:
  Rows() = default;
  explicit Rows(std::size_t count);

  Word* operator[](std::size_t row) { return words_.get() + (row * stride_); }
  const Word* operator[](std::size_t row) const { return words_.get() + (row * stride_); }

 private:
  std::size_t stride_ = 0;
  hwy::AlignedFreeUniquePtr<Word[]> words_;
};

// A square matrix, for the way forward and the way back.
struct SquareMatrix {
  SquareMatrix() = default;
  // A row for each input. Missing rows are zero.
  explicit SquareMatrix(std::span<const float> weights);

  Rows plain, transposed;
};

// Rounds whole rows of floats to factors.
void narrow(std::span<const float> values, Word* rows);

// Adds the product of each row with the matrix to its sums. Rows may share their sums.
void multiply_add(std::span<const Word* const> rows, const Rows& matrix,
                  std::span<Sums* const> sums);

// Adds the outer products of pairs of rows to a matrix of floats, which may lack its last rows.
void add_outer_products(std::span<const Word* const> left, std::span<const Word* const> right,
                        std::span<float> matrix);

// Writes relu(relu(sums) + residual). The residual and the gate may be null.
void activate(const Sums& sums, const Word* residual, Word* row, Gate* gate);

// The way back through `activate`, which wrote `row` and `gate`. It adds to the gradients of the
// bias and, unless that is null, of the residual, and writes that of the sums as factors.
void deactivate(const Sums& gradient, const Word* row, const Gate& gate, Sums* residual,
                float* bias, Word* sums);

// The largest value in each column of the chosen rows, and the first row that has it.
struct Maxima {
  Sums values;
  std::array<std::uint32_t, row_width> rows;
};
[[nodiscard]] Maxima maxima_of(const Rows& rows, std::span<const std::uint32_t> chosen);

}  // namespace malrefine::learn
