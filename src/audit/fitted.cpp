#include "audit/fitted.h"

#include <algorithm>

namespace malrefine::audit {
namespace {

Matrix side_by_side(MatrixView left, MatrixView right) {
  Matrix both(left.rows, left.width + right.width);
  for (std::size_t row = 0; row < both.rows; ++row)
    std::ranges::copy(right[row], std::ranges::copy(left[row], both[row].begin()).out);
  return both;
}

}  // namespace

void FlowHead::extend(Points& points, std::span<const std::uint64_t> keys) const {
  const Matrix& latents = points[vae];
  Matrix& features = points[flow_only] = Matrix(latents.rows, learn::Flow::feature_names.size());
  for (std::size_t fold = 0; fold < folds; ++fold) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < latents.rows; ++row)
      if (keys[row] % folds == fold) rows.push_back(row);
    Matrix theirs(rows.size(), latents.width);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::ranges::copy(latents[rows[i]], theirs[i].begin());
    const Matrix found = flows[fold].features(theirs);
    for (std::size_t i = 0; i < rows.size(); ++i)
      std::ranges::copy(found[i], features[rows[i]].begin());
  }
  points[vae_mandelbrot_flow] = side_by_side(points[vae_mandelbrot], features);
}

void Fitted::embed(MatrixView scaled, Points& points) const {
  points[pca] = components.project(scaled);
  points[vae] = encoder.encode(scaled);
  points[vae_mandelbrot] = side_by_side(points[vae], escape.features(points[vae]));
}

std::vector<perturb::Probe> Fitted::usable_probes() const {
  std::vector<perturb::Probe> usable;
  for (const perturb::Probe probe : perturb::all_probes)
    if (probes.why_not(probe).empty()) usable.push_back(probe);
  return usable;
}

}  // namespace malrefine::audit
