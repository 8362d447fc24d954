#include "table/scaler.h"

#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "table/scaler_kernels.h"

namespace malrefine::table {
namespace {

constexpr std::size_t rows_in_piece = 256;
constexpr float least_deviation = 1e-18F;  // the square of less is lost in single precision
constexpr float largest_log = 89;          // above that of any float

// Of the logarithms of one column.
struct Moments {
  double finite = 0, empty = 0;  // counts of cells
  double mean = 0, squares = 0;  // the squares are of distances from the mean
  float least = INFINITY, most = -INFINITY;

  void add(const Moments& more) {
    empty += more.empty;
    if (more.finite == 0) return;
    const double gap = more.mean - mean, weight = more.finite / (finite + more.finite);
    squares += more.squares + (gap * gap * finite * weight);
    mean += gap * weight;
    finite += more.finite;
    least = std::min(least, more.least);
    most = std::max(most, more.most);
  }
};

Moments moments_in(const kernels::Sums& sums, std::size_t column) {
  const double count = sums.finite[column], sum = sums.sums[column];
  const double shift = sum / std::max(count, 1.0);
  return {.finite = count,
          .empty = sums.empty[column],
          .mean = sums.origins[column] + shift,
          .squares = std::max(sums.squares[column] - (sum * shift), 0.0),
          .least = sums.least[column],
          .most = sums.most[column]};
}

std::vector<Moments> moments_of(const Rows& table, std::span<const std::size_t> rows) {
  using All = std::vector<Moments>;
  return tbb::parallel_deterministic_reduce(
      tbb::blocked_range<std::size_t>(0, rows.size(), rows_in_piece), All(table.width()),
      [&](const auto& piece, All all) {
        kernels::Sums sums(all.size());
        for (std::size_t i = piece.begin(); i < piece.end(); ++i)
          kernels::add(table[rows[i]], sums);
        for (std::size_t j = 0; j < all.size(); ++j) all[j].add(moments_in(sums, j));
        return all;
      },
      [](All all, const All& more) {
        for (std::size_t j = 0; j < all.size(); ++j) all[j].add(more[j]);
        return all;
      });
}

}  // namespace

Scaler Scaler::fit(const Rows& table, std::span<const std::size_t> rows) {
  Scaler scaler;
  Columns& columns = scaler.columns_;
  Findings& findings = scaler.findings_;
  const auto cells = static_cast<double>(rows.size());
  for (const Moments& moments : moments_of(table, rows)) {
    const std::size_t column = columns.means.size();
    const auto deviation =
        static_cast<float>(std::sqrt(moments.squares / std::max(moments.finite, 1.0)));
    const bool is_constant = deviation < least_deviation;
    columns.means.push_back(static_cast<float>(moments.mean));
    columns.deviations.push_back(is_constant ? 0 : deviation);
    columns.least.push_back(moments.finite == 0 ? 0 : moments.least);
    columns.most.push_back(moments.finite == 0 ? 0 : moments.most);
    if (is_constant) findings.constant.push_back(column);
    if (moments.empty > 0) findings.with_empty.push_back(column);
    if (moments.empty == cells) findings.all_empty.push_back(column);
    if (moments.finite + moments.empty < cells) findings.with_infinite.push_back(column);
  }
  scaler.prepare();
  return scaler;
}

std::optional<Scaler> Scaler::from(Columns columns) {
  for (const auto* part : {&columns.means, &columns.deviations, &columns.least, &columns.most}) {
    if (part->size() != columns.means.size() ||
        !std::ranges::all_of(*part, [](float x) { return std::abs(x) <= largest_log; }))
      return std::nullopt;
  }
  if (std::ranges::any_of(columns.deviations,
                          [](float x) { return x != 0 && x < least_deviation; }))
    return std::nullopt;
  Scaler scaler;
  scaler.columns_ = std::move(columns);
  scaler.prepare();
  return scaler;
}

void Scaler::prepare() {
  for (const float deviation : columns_.deviations) {
    units_.push_back(deviation == 0 ? 1 : deviation);
    inverse_units_.push_back(1 / units_.back());
  }
}

kernels::Factors Scaler::factors_from(std::size_t first) const {
  return {.means = columns_.means.data() + first,
          .units = units_.data() + first,
          .inverse_units = inverse_units_.data() + first,
          .least = columns_.least.data() + first,
          .most = columns_.most.data() + first,
          .bound = bound};
}

void Scaler::scale(std::span<const float> raw, std::span<float> out, std::size_t first) const {
  assert(out.size() == raw.size() && first + raw.size() <= width());
  kernels::scale(raw, out, factors_from(first));
}

void Scaler::unscale(std::span<const float> scaled, std::span<float> out, std::size_t first) const {
  assert(out.size() == scaled.size() && first + scaled.size() <= width());
  kernels::unscale(scaled, out, factors_from(first));
}

Matrix Scaler::scale(const Rows& table, std::span<const std::size_t> rows) const {
  Matrix scaled(rows.size(), width());
  parallel_each(rows.size(), rows_in_piece,
                [&](std::size_t i) { scale(table[rows[i]], scaled[i]); });
  return scaled;
}

}  // namespace malrefine::table
