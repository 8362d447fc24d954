#include "learn/dense.h"

#include <algorithm>
#include <array>
#include <cassert>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/dense.cpp"
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_SPR | HWY_AVX10_2)
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::learn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Word = std::uint32_t;
using Floats = hn::ScalableTag<float>;
using Words = hn::ScalableTag<Word>;
using Vector = hn::Vec<Floats>;

constexpr std::size_t group = Factor::group, lanes = hn::MaxLanes(Floats());

// As many sums as the registers hold, and as many steps as keep their right lines in the cache.
constexpr std::size_t tile_rows = lanes == 16 ? 8 : 4, tile_vectors = 3, block_steps = 256;

bool multiplies_pairs() { return HWY_NATIVE_DOT_BF16; }

// Zeros beyond the edges of the matrix.
HWY_INLINE hn::Vec<Words> load(MatrixView values, std::size_t row, std::size_t column) {
  if (row >= values.rows || column >= values.width) return hn::Zero(Words());
  const float* first = values.data + (row * values.width) + column;
  return hn::BitCast(Words(), column + lanes <= values.width
                                  ? hn::LoadU(Floats(), first)
                                  : hn::LoadN(Floats(), first, values.width - column));
}

HWY_INLINE hn::Vec<Words> pair(hn::Vec<Words> low, hn::Vec<Words> high) {
  const auto half = hn::Set(Words(), 0x8000);
  return hn::OrAnd(hn::ShiftRight<16>(hn::Add(low, half)), hn::Add(high, half),
                   hn::Set(Words(), 0xffff'0000));
}

HWY_INLINE void transpose(hn::Vec<Words> (&square)[lanes]) {
#pragma GCC unroll 4
  for (std::size_t round = 1; round < lanes; round *= 2) {
    hn::Vec<Words> mixed[lanes];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(Words(), square[i], square[i + (lanes / 2)]);
      mixed[(2 * i) + 1] = hn::InterleaveWholeUpper(Words(), square[i], square[i + (lanes / 2)]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < lanes; ++i) square[i] = mixed[i];
  }
}

// Where a line starts, in words, in a factor of so many steps.
HWY_INLINE std::size_t start_of(std::size_t line, std::size_t steps) {
  return (line / group * steps * group) + (line % group);
}

template <bool Paired>
HWY_INLINE void pack_rows_as(MatrixView values, Word* out, std::size_t steps) {
  constexpr std::size_t numbers = Paired ? 2 : 1;
  const std::size_t filled = hwy::DivCeil(values.width, numbers);
  for (std::size_t line = 0; line < hwy::RoundUpTo(values.rows, group); line += lanes) {
    for (std::size_t step = 0; step < filled; step += lanes) {
      hn::Vec<Words> square[lanes];
#pragma GCC unroll 16
      for (std::size_t i = 0; i < lanes; ++i) {
        square[i] = load(values, line + i, step * numbers);
        if constexpr (Paired) {
          const auto next = load(values, line + i, (step * numbers) + lanes);
          square[i] = pair(hn::ConcatEven(Words(), next, square[i]),
                           hn::ConcatOdd(Words(), next, square[i]));
        }
      }
      transpose(square);
      Word* first = out + start_of(line, steps) + (step * group);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < lanes; ++i)
        if (step + i < filled) hn::Store(square[i], Words(), first + (i * group));
    }
  }
}

void pack_rows(MatrixView values, Word* out, std::size_t steps, bool paired) {
  if (HWY_NATIVE_DOT_BF16 && paired) return pack_rows_as<HWY_NATIVE_DOT_BF16>(values, out, steps);
  pack_rows_as<false>(values, out, steps);
}

void pack_columns(MatrixView values, Word* out, std::size_t steps, bool paired) {
  // A band of rows at a time, so that both reading and writing go through memory in runs.
  for (std::size_t band = 0; band < values.rows; band += group) {
    const std::size_t end = std::min(band + group, values.rows);
    for (std::size_t line = 0; line < hwy::RoundUpTo(values.width, group); line += lanes) {
      Word* next = out + start_of(line, steps) + ((paired ? band / 2 : band) * group);
      for (std::size_t row = band; row < end; ++row, next += group) {
        const auto first = load(values, row, line);
        hn::Store(paired ? pair(first, load(values, ++row, line)) : first, Words(), next);
      }
    }
  }
}

template <bool Paired>
HWY_INLINE Vector dot_add(hn::Vec<Words> left, hn::Vec<Words> right, Vector sum) {
  if constexpr (Paired) {
    const hn::ScalableTag<hwy::bfloat16_t> halves;
    Vector unused = hn::Zero(Floats());
    return hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(halves, left),
                                         hn::BitCast(halves, right), sum, unused);
  }
  return hn::MulAdd(hn::BitCast(Floats(), left), hn::BitCast(Floats(), right), sum);
}

struct Product {
  const Word *left, *right;
  std::size_t steps, rows, columns;
  float* out;
  const float* bias;
};

// The steps from `begin` to `end` for the tile at `row` and `column`. Meanwhile as many slices from
// `ahead` are fetched into the cache.
template <bool Paired, std::size_t Vectors>
HWY_NOINLINE void multiply_tile(const Product& product, std::size_t row, std::size_t column,
                                std::size_t begin, std::size_t end, const Word* ahead) {
  const Word* left = product.left + start_of(row, product.steps);
  const Word* right[Vectors];
  for (std::size_t v = 0; v < Vectors; ++v)
    right[v] = product.right + start_of(column + (v * lanes), product.steps);
  Vector tile[tile_rows][Vectors];
  for (auto& sums : tile)
    for (Vector& sum : sums) sum = hn::Zero(Floats());
  for (std::size_t at = begin * group; at < end * group; at += group, ahead += group) {
    __builtin_prefetch(ahead, 0, 2);
    for (std::size_t r = 0; r < tile_rows; ++r) {
      const auto factor = hn::Set(Words(), left[at + r]);
      for (std::size_t v = 0; v < Vectors; ++v)
        tile[r][v] = dot_add<Paired>(factor, hn::Load(Words(), right[v] + at), tile[r][v]);
    }
  }
  const std::size_t rows = product.rows - row, columns = product.columns;
  float* out = product.out + (row * columns) + column;
  const float* bias = product.bias == nullptr ? nullptr : product.bias + column;
#pragma GCC unroll 8
  for (std::size_t r = 0; r < tile_rows; ++r) {
    if (r >= rows) return;
    const float* before = begin > 0 ? out + (r * columns) : bias;
#pragma GCC unroll 3
    for (std::size_t v = 0; v < Vectors; ++v) {
      const std::size_t count = v + 1 < Vectors ? lanes : columns - column - (v * lanes);
      Vector sum = tile[r][v];
      if (before != nullptr) sum = hn::Add(sum, hn::LoadN(Floats(), before + (v * lanes), count));
      hn::StoreN(sum, Floats(), out + (r * columns) + (v * lanes), count);
    }
  }
}

template <bool Paired>
void multiply_as(const Product& product) {
  constexpr std::size_t tile_columns = tile_vectors * lanes;
  constexpr std::array tiles{multiply_tile<Paired, 1>, multiply_tile<Paired, 2>,
                             multiply_tile<Paired, 3>};
  const std::size_t block = hwy::DivCeil(product.steps, hwy::DivCeil(product.steps, block_steps));
  for (std::size_t begin = 0; begin < product.steps; begin += block) {
    const std::size_t end = std::min(begin + block, product.steps);
    for (std::size_t column = 0; column < product.columns; column += tile_columns) {
      const std::size_t vectors = hwy::DivCeil(product.columns - column, lanes);
      const bool last = vectors <= tile_vectors;
      for (std::size_t row = 0; row < product.rows; row += tile_rows) {
        // Each of the first tiles fetches a part of the right lines that come next.
        const std::size_t part = std::min(row / tile_rows, tile_vectors - 1);
        const std::size_t next = (last ? 0 : column + tile_columns) + (part * lanes);
        const Word* ahead = product.right +
                            start_of(std::min(next, product.columns - 1), product.steps) +
                            ((last && end < product.steps ? end : begin) * group);
        tiles[std::min(vectors, tile_vectors) - 1](product, row, column, begin, end, ahead);
      }
    }
  }
}

void multiply(const Word* left, const Word* right, std::size_t steps, bool paired, std::size_t rows,
              std::size_t columns, float* out, const float* bias) {
  const Product product{left, right, steps, rows, columns, out, bias};
  if (HWY_NATIVE_DOT_BF16 && paired) return multiply_as<HWY_NATIVE_DOT_BF16>(product);
  multiply_as<false>(product);
}

}  // namespace
}  // namespace malrefine::learn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::learn {

HWY_EXPORT(multiplies_pairs);
HWY_EXPORT(pack_rows);
HWY_EXPORT(pack_columns);
HWY_EXPORT(multiply);

Factor::Factor(std::size_t lines, std::size_t depth, Precision precision)
    : lines_(lines),
      depth_(depth),
      paired_(precision == Precision::fastest && HWY_DYNAMIC_DISPATCH(multiplies_pairs)()) {
  steps_ = paired_ ? (depth + 1) / 2 : depth;
  slices_.resize(hwy::DivCeil(lines, group) * steps_);
}

Factor Factor::of_rows(MatrixView values, Precision precision) {
  Factor factor(values.rows, values.width, precision);
  factor.set_rows(values);
  return factor;
}

std::size_t Factor::index(std::size_t line, std::size_t depth) const {
  assert(line % group == 0 && depth % group == 0);
  return (line / group * steps_) + (paired_ ? depth / 2 : depth);
}

void Factor::set_rows(MatrixView values, std::size_t first_line, std::size_t first_depth) {
  assert(first_line + values.rows <= lines_ && first_depth + values.width <= depth_);
  if (values.values().empty()) return;
  HWY_DYNAMIC_DISPATCH(pack_rows)(values, slices_[index(first_line, first_depth)].words, steps_,
                                  paired_);
}

void Factor::set_columns(MatrixView values, std::size_t first_line, std::size_t first_depth) {
  assert(first_line + values.width <= lines_ && first_depth + values.rows <= depth_);
  if (values.values().empty()) return;
  HWY_DYNAMIC_DISPATCH(pack_columns)(values, slices_[index(first_line, first_depth)].words, steps_,
                                     paired_);
}

void multiply(Lines left, Lines right, std::span<float> out, std::span<const float> bias) {
  const Factor &first = *left.factor, &second = *right.factor;
  assert(first.depth_ == second.depth_ && first.paired_ == second.paired_);
  assert(out.size() >= left.count * right.count);
  if (left.count == 0 || right.count == 0) return;
  HWY_DYNAMIC_DISPATCH(multiply)(first.slices_[first.index(left.first, 0)].words,
                                 second.slices_[second.index(right.first, 0)].words, first.steps_,
                                 first.paired_, left.count, right.count, out.data(),
                                 bias.empty() ? nullptr : bias.data());
}

Matrix affine(MatrixView rows, const Factor& weights, std::span<const float> bias) {
  constexpr std::size_t band = 64;  // few enough rows to stay in the cache once they are packed
  Matrix out(rows.rows, weights.lines());
  Factor packed(std::min(band, rows.rows), rows.width);
  for (std::size_t first = 0; first < rows.rows; first += band) {
    const MatrixView part = rows.between(first, std::min(first + band, rows.rows));
    packed.set_rows(part);
    multiply(packed.part(0, part.rows), weights, std::span(out.values).subspan(first * out.width),
             bias);
  }
  return out;
}

}  // namespace malrefine::learn
#endif
