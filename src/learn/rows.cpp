#include "learn/rows.h"

#include <algorithm>
#include <bit>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/rows.cpp"
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_SPR | HWY_AVX10_2)
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::learn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Words = hn::ScalableTag<Word>;
using Vector = hn::Vec<Floats>;

// Word i of a row of bfloat16 holds the numbers i and i + 64, so no step moves between lanes.
constexpr bool paired = HWY_NATIVE_DOT_BF16;
constexpr std::size_t row_words = paired ? row_width / 2 : row_width,
                      lanes = hn::MaxLanes(Floats());
constexpr Word high = 0xffff'0000;

// As many sums as the registers hold.
constexpr std::size_t tile_rows = 6, tile_vectors = lanes == 16 ? 4 : 2;

std::size_t words_in_row() { return row_words; }

HWY_INLINE Word word_of(const float* value, std::size_t distance) {
  const auto first = std::bit_cast<Word>(value[0]);
  if constexpr (!paired) return first;
  constexpr Word half = 0x8000;
  return ((first + half) >> 16) | ((std::bit_cast<Word>(value[distance]) + half) & high);
}

HWY_INLINE void narrow_row(const float* HWY_RESTRICT values, Word* HWY_RESTRICT row) {
  for (std::size_t i = 0; i < row_words; ++i) row[i] = word_of(values + i, row_words);
}

HWY_INLINE void widen(const Word* HWY_RESTRICT row, float* HWY_RESTRICT values) {
  for (std::size_t i = 0; i < row_words; ++i) {
    values[i] = std::bit_cast<float>(paired ? row[i] << 16 : row[i]);
    if constexpr (paired) values[i + row_words] = std::bit_cast<float>(row[i] & high);
  }
}

HWY_INLINE Vector dot_add(hn::Vec<Words> left, hn::Vec<Words> right, Vector sum) {
#if HWY_NATIVE_DOT_BF16
  const hn::ScalableTag<hwy::bfloat16_t> halves;
  Vector unused = hn::Zero(Floats());
  return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(halves, left),
                                       hn::BitCast(halves, right), sum, unused);
#else
  return hn::MulAdd(hn::BitCast(Floats(), left), hn::BitCast(Floats(), right), sum);
#endif
}

// Adds to `sums[r]` the rows of `matrix`, each times the word `factors[r][row * Step]`.
template <std::size_t Step>
HWY_INLINE void multiply_tile(const Word* const* factors, const Word* matrix, std::size_t depth,
                              float* const* sums) {
  for (std::size_t column = 0; column < row_width; column += tile_vectors * lanes) {
    Vector tile[tile_rows][tile_vectors];
    for (auto& row : tile)
      for (Vector& sum : row) sum = hn::Zero(Floats());
    for (std::size_t k = 0; k < depth; ++k) {
      const Word* weights = matrix + (k * row_width) + column;
      for (std::size_t r = 0; r < tile_rows; ++r) {
        const auto factor = hn::Set(Words(), factors[r][k * Step]);
        for (std::size_t v = 0; v < tile_vectors; ++v)
          tile[r][v] = dot_add(factor, hn::Load(Words(), weights + (v * lanes)), tile[r][v]);
      }
    }
#pragma GCC unroll 6
    for (std::size_t r = 0; r < tile_rows; ++r) {
      for (std::size_t v = 0; v < tile_vectors; ++v) {
        float* sum = sums[r] + column + (v * lanes);
        hn::StoreU(hn::Add(tile[r][v], hn::LoadU(Floats(), sum)), Floats(), sum);
      }
    }
  }
}

void pack(const float* HWY_RESTRICT weights, Word* HWY_RESTRICT plain,
          Word* HWY_RESTRICT transposed) {
  for (std::size_t i = 0; i < row_words * row_width; ++i)
    plain[i] = word_of(weights + i, row_words * row_width);
  // Sixteen rows at a time, so that whole cache lines are written.
  constexpr std::size_t band = 16;
  Word rows[band][row_words];
  for (std::size_t first = 0; first < row_width; first += band) {
    for (std::size_t r = 0; r < band; ++r) narrow_row(weights + ((first + r) * row_width), rows[r]);
    for (std::size_t k = 0; k < row_words; ++k)
      for (std::size_t r = 0; r < band; ++r) transposed[(k * row_width) + first + r] = rows[r][k];
  }
}

void narrow(std::span<const float> values, Word* rows) {
  for (std::size_t row = 0; row < values.size() / row_width; ++row)
    narrow_row(&values[row * row_width], rows + (row * row_words));
}

void multiply_add(std::span<const Word* const> rows, const Word* matrix,
                  std::span<Sums* const> sums) {
  Sums spare{};
  for (std::size_t first = 0; first < rows.size(); first += tile_rows) {
    const Word* factors[tile_rows];
    float* targets[tile_rows];
    for (std::size_t r = 0, row = first; r < tile_rows; ++r, ++row) {
      factors[r] = rows[std::min(row, rows.size() - 1)];
      targets[r] = (row < rows.size() ? sums[row] : &spare)->data();
      const Word* next = rows[std::min(row + tile_rows, rows.size() - 1)];
      for (std::size_t word = 0; word < row_words; word += 16) hwy::Prefetch(next + word);
    }
    multiply_tile<1>(factors, matrix, row_words, targets);
  }
}

// Lays rows out as those of a matrix, where a word of bfloat16 holds one column of two rows.
std::size_t stack(std::span<const Word* const> rows, Word* HWY_RESTRICT out, std::size_t stride) {
  static constexpr std::array<Word, row_words> zeros{};
  std::size_t depth = 0;
  for (std::size_t row = 0; row < rows.size(); ++row, ++depth, out += stride) {
    const Word* first = rows[row];
    if constexpr (paired) {
      const Word* second = ++row < rows.size() ? rows[row] : zeros.data();
      for (std::size_t i = 0; i < row_words; ++i) {
        out[i] = (first[i] & ~high) | (second[i] << 16);
        out[i + row_words] = (first[i] >> 16) | (second[i] & high);
      }
    } else {
      std::copy_n(first, row_width, out);
    }
  }
  return depth;
}

void add_outer_products(std::span<const Word* const> left, std::span<const Word* const> right,
                        std::span<float> matrix) {
  // The odd stride spreads a column over the sets of the cache.
  constexpr std::size_t max_depth = 64, piece = paired ? 2 * max_depth : max_depth,
                        stride = row_width + 16;
  HWY_ALIGN Word lefts[max_depth * stride], rights[max_depth * row_width];
  const std::size_t height = matrix.size() / row_width;
  Sums spare{};
  for (std::size_t done = 0; done < left.size(); done += piece) {
    const std::size_t count = std::min(piece, left.size() - done);
    const std::size_t depth = stack(left.subspan(done, count), lefts, stride);
    stack(right.subspan(done, count), rights, row_width);
    for (std::size_t first = 0; first < height; first += tile_rows) {
      const Word* factors[tile_rows];
      float* targets[tile_rows];
      for (std::size_t r = 0, row = first; r < tile_rows; ++r, ++row) {
        factors[r] = lefts + std::min(row, height - 1);
        targets[r] = row < height ? &matrix[row * row_width] : spare.data();
      }
      multiply_tile<stride>(factors, rights, depth, targets);
    }
  }
}

void activate(const Sums& sums, const Word* residual, Word* row, Gate* gate) {
  Sums values;
  for (std::size_t i = 0; i < row_width; ++i) values[i] = sums[i] > 0 ? sums[i] : 0;
  if (gate != nullptr)
    for (std::size_t i = 0; i < row_width; ++i) (*gate)[i] = values[i] > 0;
  if (residual != nullptr) {
    Sums skipped;
    widen(residual, skipped.data());
    for (std::size_t i = 0; i < row_width; ++i) {
      const float sum = values[i] + skipped[i];
      values[i] = sum > 0 ? sum : 0;
    }
  }
  narrow_row(values.data(), row);
}

void deactivate(const Sums& gradient, const Word* row, const Gate& gate, Sums* residual,
                float* HWY_RESTRICT bias, Word* sums) {
  Sums values;
  widen(row, values.data());
  for (std::size_t i = 0; i < row_width; ++i) {
    const float passed = gradient[i];
    values[i] = values[i] > 0 ? passed : 0;
  }
  if (residual != nullptr)
    for (std::size_t i = 0; i < row_width; ++i) (*residual)[i] += values[i];
  for (std::size_t i = 0; i < row_width; ++i) bias[i] += values[i] *= static_cast<float>(gate[i]);
  narrow_row(values.data(), sums);
}

Maxima maxima_of(const Rows& rows, std::span<const std::uint32_t> chosen) {
  Maxima best;
  widen(rows[chosen.front()], best.values.data());
  best.rows.fill(chosen.front());
  for (const std::uint32_t row : chosen) {
    Sums values;
    widen(rows[row], values.data());
    for (std::size_t i = 0; i < row_width; i += lanes) {
      const Vector value = hn::Load(Floats(), &values[i]);
      const Vector most = hn::Load(Floats(), &best.values[i]);
      const auto wins = hn::RebindMask(Words(), hn::Gt(value, most));
      hn::Store(hn::Max(value, most), Floats(), &best.values[i]);
      hn::Store(hn::IfThenElse(wins, hn::Set(Words(), row), hn::Load(Words(), &best.rows[i])),
                Words(), &best.rows[i]);
    }
  }
  return best;
}

}  // namespace
}  // namespace malrefine::learn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::learn {

HWY_EXPORT(words_in_row);
HWY_EXPORT(pack);
HWY_EXPORT(narrow);
HWY_EXPORT(multiply_add);
HWY_EXPORT(add_outer_products);
HWY_EXPORT(activate);
HWY_EXPORT(deactivate);
HWY_EXPORT(maxima_of);

Rows::Rows(std::size_t count)
    : stride_(HWY_DYNAMIC_DISPATCH(words_in_row)()),
      words_(hwy::AllocateAligned<Word>(count * stride_)) {
  if (!words_) throw std::bad_alloc();
}

SquareMatrix::SquareMatrix(std::span<const float> weights)
    : plain(row_width), transposed(row_width) {
  std::vector<float> padded;
  if (weights.size() < row_width * row_width) {
    padded.assign_range(weights);
    padded.resize(row_width * row_width);
    weights = padded;
  }
  HWY_DYNAMIC_DISPATCH(pack)(weights.data(), plain[0], transposed[0]);
}

void narrow(std::span<const float> values, Word* rows) {
  HWY_DYNAMIC_DISPATCH(narrow)(values, rows);
}

void multiply_add(std::span<const Word* const> rows, const Rows& matrix,
                  std::span<Sums* const> sums) {
  HWY_DYNAMIC_DISPATCH(multiply_add)(rows, matrix[0], sums);
}

void add_outer_products(std::span<const Word* const> left, std::span<const Word* const> right,
                        std::span<float> matrix) {
  HWY_DYNAMIC_DISPATCH(add_outer_products)(left, right, matrix);
}

void activate(const Sums& sums, const Word* residual, Word* row, Gate* gate) {
  HWY_DYNAMIC_DISPATCH(activate)(sums, residual, row, gate);
}

void deactivate(const Sums& gradient, const Word* row, const Gate& gate, Sums* residual,
                float* bias, Word* sums) {
  HWY_DYNAMIC_DISPATCH(deactivate)(gradient, row, gate, residual, bias, sums);
}

Maxima maxima_of(const Rows& rows, std::span<const std::uint32_t> chosen) {
  return HWY_DYNAMIC_DISPATCH(maxima_of)(rows, chosen);
}

}  // namespace malrefine::learn
#endif
