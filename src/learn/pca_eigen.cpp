// Lanczos's method, with each new vector made orthogonal to all before it.
//
// One run sees a repeated eigenvalue only once, and balanced one-hot columns have those. So runs
// follow one another, each orthogonal to the pairs found so far, until one finds nothing larger.
#include "learn/pca_eigen.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "base/random.h"

namespace malrefine::learn {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Symmetric = Eigen::Map<const MatrixXd>;

// As shares of the largest eigenvalue: a residual that is small enough, and an eigenvalue that a
// covariance of floats cannot tell from zero.
constexpr double tolerance = 1e-8, negligible = 1e-6;

// Twice, as once leaves too much where nearly all cancels.
void orthogonalise(VectorXd& vector, const Eigen::Ref<const MatrixXd>& basis) {
  for (int round = 0; round < 2; ++round) vector -= basis * (basis.transpose() * vector);
}

// Up to `count` of the largest pairs that are orthogonal to the known ones, and at least one. They
// may be rough if they plainly lie below `least`.
std::vector<Eigenpair> lanczos(const Symmetric& matrix, std::span<const Eigenpair> known,
                               Index count, double least, Random& random) {
  const Index size = matrix.rows(), start = std::ssize(known), room = size - start;
  MatrixXd basis(size, start);
  for (Index i = 0; i < start; ++i) basis.col(i) = VectorXd::Map(known[i].vector.data(), size);
  VectorXd next(size), diagonal(room), beside(room);
  for (double& value : next) value = random.uniform() - 0.5;
  orthogonalise(next, basis);
  double scale = known.empty() ? 0 : known.front().value;

  for (Index steps = 1, checked_at = count + 8;; ++steps) {
    const Index used = start + steps;
    if (used > basis.cols()) basis.conservativeResize(size, std::min(2 * used, size));
    basis.col(used - 1) = next.normalized();
    next.noalias() = matrix.selfadjointView<Eigen::Upper>() * basis.col(used - 1);
    diagonal[steps - 1] = next.dot(basis.col(used - 1));
    scale = std::max(scale, next.norm());
    orthogonalise(next, basis.leftCols(used));
    const double rest = beside[steps - 1] = next.norm();
    const bool exhausted = steps == room || rest <= tolerance * scale;
    if (!exhausted && steps < checked_at) continue;
    checked_at = steps + (steps / 4);

    // Eigen's test of convergence expects entries of about 1.
    const double unit = scale > 0 ? scale : 1;
    Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
    solver.computeFromTridiagonal(diagonal.head(steps) / unit, beside.head(steps - 1) / unit);
    const Index found = std::min(count, steps);
    const double share = solver.eigenvectors().row(steps - 1).tail(found).cwiseAbs().maxCoeff();
    const double shortfall = least - (unit * solver.eigenvalues()[steps - 1]);
    if (!exhausted && rest * share > std::max(tolerance * scale, shortfall / 1000)) continue;
    std::vector<Eigenpair> pairs;
    for (Index i = steps - 1; i >= steps - found; --i) {
      next.noalias() = basis.middleCols(start, steps) * solver.eigenvectors().col(i);
      pairs.push_back({unit * solver.eigenvalues()[i], {next.begin(), next.end()}});
    }
    return pairs;
  }
}

}  // namespace

std::vector<Eigenpair> leading_eigenpairs(std::span<const double> matrix, std::size_t size,
                                          std::size_t count) {
  const Symmetric symmetric(matrix.data(), static_cast<Index>(size), static_cast<Index>(size));
  Random random(0);
  std::vector<Eigenpair> pairs;
  double least = 0;  // that a further pair must exceed to be of use
  while (pairs.size() < size) {
    const Index wanted = std::max<Index>(1, static_cast<Index>(count) - std::ssize(pairs));
    auto more = lanczos(symmetric, pairs, wanted, least, random);
    if (more.front().value <= least) break;
    pairs.append_range(more);
    std::ranges::stable_sort(pairs, std::greater(), &Eigenpair::value);
    const double largest = pairs.front().value;
    least = std::max(negligible * largest,
                     pairs.size() < count ? 0 : pairs[count - 1].value + (tolerance * largest));
  }
  const double zero = pairs.empty() ? 0 : negligible * pairs.front().value;
  std::erase_if(pairs, [&](const Eigenpair& pair) { return pair.value <= zero; });
  pairs.resize(std::min(count, pairs.size()));
  return pairs;
}

}  // namespace malrefine::learn
