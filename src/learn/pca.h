// Exact principal components, from the covariance matrix.
#pragma once

#include <vector>

#include "learn/dense.h"
#include "model/model_file.h"

namespace malrefine::learn {

// Uses all threads. The entry of largest size in each component is positive. Components beyond the
// rank of the rows, or beyond their width, are zero: they would show nothing but rounding.
[[nodiscard]] Result<model::ModelFile> fit_pca(MatrixView scaled, std::size_t components);

class Pca {
 public:
  [[nodiscard]] static Result<Pca> load(const model::ModelFile& file);

  [[nodiscard]] std::size_t width() const { return components_.depth(); }
  [[nodiscard]] std::size_t components() const { return components_.lines(); }

  // Along each component, largest first, and as a share of the variance of all columns.
  [[nodiscard]] std::span<const double> explained_variance() const { return variances_; }
  [[nodiscard]] std::span<const double> explained_share() const { return shares_; }

  // On the calling thread. Each result depends on its row alone.
  [[nodiscard]] Matrix project(MatrixView scaled) const;

 private:
  Factor components_;
  std::vector<float> mean_;
  std::vector<double> variances_, shares_;
};

}  // namespace malrefine::learn
