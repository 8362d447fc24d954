// Dot products in single precision give each distance a lower bound. Only a row that its bound
// does not rule out is measured, by its differences and in double precision, and only that decides.
#include "learn/neighbours.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "learn/bands.h"
#include "learn/dense.h"
#include "learn/elementwise.h"

namespace malrefine::learn {
namespace {

constexpr std::size_t query_band = 64, neighbour_band = 384;

struct Found {
  double distance = 0;  // squared
  std::uint32_t index = 0;
};

// Half the squared length of each row, less all that rounding can add to a dot product with it.
// That bound fails near the ends of the range of floats, where a row gets one that rules out
// nothing.
std::vector<float> reduced_norms(MatrixView rows) {
  const double kept = 1 - (static_cast<double>(rows.width + 8) * FLT_EPSILON / 2);
  const std::vector<float> origin(rows.width);
  std::vector<float> norms(rows.rows);
  parallel_each(rows.rows, 256, [&](std::size_t row) {
    const double half = squared_distance(rows[row], origin) / 2;
    norms[row] = half < 1e36 ? static_cast<float>((half * kept) - 1e-30) : -INFINITY;
  });
  return norms;
}

class Search {
 public:
  Search(MatrixView queries, MatrixView neighbours, std::size_t k)
      : queries_(queries),
        neighbours_(neighbours),
        k_(k),
        query_norms_(reduced_norms(queries)),
        neighbour_norms_(reduced_norms(neighbours)),
        best_(queries.rows) {}

  // Rows must be offered in rising order. `dots` are those with the neighbours from `first` on.
  void offer(std::size_t query, std::size_t first, std::span<const float> dots) {
    std::vector<Found>& best = best_[query];
    const float* norms = &neighbour_norms_[first];
    float limit = limit_of(query);
    for (std::size_t i = 0; i < dots.size(); ++i) {
      if (norms[i] - dots[i] > limit) continue;
      if (best.size() == k_ && best.back().distance == 0) return;
      const Found found{.distance = squared_distance(queries_[query], neighbours_[first + i]),
                        .index = static_cast<std::uint32_t>(first + i)};
      best.insert(std::ranges::upper_bound(best, found.distance, {}, &Found::distance), found);
      if (best.size() > k_) best.pop_back();
      limit = limit_of(query);
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> indices() const {
    std::vector<std::uint32_t> all;
    for (const std::vector<Found>& best : best_)
      for (const Found& found : best) all.push_back(found.index);
    return all;
  }

 private:
  // A neighbour whose norm less its dot product lies above this is too far away.
  [[nodiscard]] float limit_of(std::size_t query) const {
    if (best_[query].size() < k_) return INFINITY;
    const double limit = (best_[query].back().distance / 2) - query_norms_[query];
    return limit < 1e37 ? std::nextafter(static_cast<float>(limit), INFINITY) : INFINITY;
  }

  MatrixView queries_, neighbours_;
  std::size_t k_;
  std::vector<float> query_norms_, neighbour_norms_;
  std::vector<std::vector<Found>> best_;  // for each query, the nearest first
};

}  // namespace

std::vector<std::uint32_t> nearest(MatrixView queries, MatrixView neighbours, std::size_t k) {
  if (k == 0 || queries.values().empty()) return {};
  Search search(queries, neighbours, k);
  const Factor left = Factor::of_rows(queries);
  Factor right(neighbour_band, neighbours.width);
  for (std::size_t first = 0; first < neighbours.rows; first += neighbour_band) {
    const std::size_t count = std::min(neighbour_band, neighbours.rows - first);
    parallel_bands(count, query_band, [&](std::size_t begin, std::size_t end) {
      right.set_rows(neighbours.between(first + begin, first + end), begin);
    });
    parallel_bands(queries.rows, query_band, [&](std::size_t begin, std::size_t end) {
      std::array<float, query_band * neighbour_band> dots;
      multiply(left.part(begin, end - begin), right.part(0, count), dots);
      for (std::size_t query = begin; query < end; ++query)
        search.offer(query, first, std::span(dots).subspan((query - begin) * count, count));
    });
  }
  return search.indices();
}

}  // namespace malrefine::learn
