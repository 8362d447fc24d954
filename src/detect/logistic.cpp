#include "detect/logistic.h"

#include <Eigen/Core>
#include <deque>
#include <ranges>

#include "base/parallel.h"

namespace malrefine::detect {
namespace {

// A row for each feature and a last one for the biases; a column for each class.
using ClassMatrix = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using ClassVector = Eigen::Array<double, 1, Eigen::Dynamic>;

double dot(const ClassMatrix& a, const ClassMatrix& b) { return (a * b).sum(); }

struct Point {
  ClassMatrix weights, gradient;
  double loss = 0;
};

class Objective {
 public:
  Objective(std::span<const Features> rows, std::span<const std::size_t> labels,
            const Regression& regression)
      : rows_(rows),
        labels_(labels),
        // Each of two classes holds half of the one weight, whose penalty would be halved too.
        penalty_((regression.classes == 2 ? 2 : 1) / regression.c),
        count_(static_cast<Eigen::Index>(regression.features)),
        means_(Eigen::ArrayXd::Zero(count_)),
        scales_(means_) {
    for (const auto [index, value] : rows | std::views::join) {
      means_[index] += value;
      scales_[index] += double{value} * value;
    }
    const auto samples = static_cast<double>(rows.size());
    means_ /= samples;
    const Eigen::ArrayXd variances = scales_ / samples - means_.square();
    scales_ = (variances > 1e-10 * means_.square()).select(variances.rsqrt(), 0);
  }

  // From weights of standardised features to weights of the features as they are.
  [[nodiscard]] ClassMatrix unscaled(ClassMatrix weights) const {
    weights.topRows(count_).colwise() *= scales_;
    weights.row(count_) -= (weights.topRows(count_).colwise() * means_).colwise().sum();
    return weights;
  }

  [[nodiscard]] Point at(ClassMatrix weights) const {
    const ClassMatrix plain = unscaled(weights);
    std::array<Point, 2> halves;  // a fixed number, so that the sums do not depend on the threads
    parallel_each(halves.size(), 1, [&](std::size_t half) {
      halves[half] = log_loss(plain, rows_.size() * half / 2, rows_.size() * (half + 1) / 2);
    });
    ClassMatrix gradient = halves[0].gradient + halves[1].gradient;
    for (Eigen::Index i = 0; i < count_; ++i) {
      gradient.row(i) = scales_[i] * (gradient.row(i) - means_[i] * gradient.row(count_)) +
                        penalty_ * weights.row(i);
    }
    const double loss =
        halves[0].loss + halves[1].loss + (penalty_ / 2 * weights.topRows(count_).square().sum());
    return {std::move(weights), std::move(gradient), loss};
  }

 private:
  [[nodiscard]] Point log_loss(const ClassMatrix& plain, std::size_t begin, std::size_t end) const {
    Point sum{.gradient = ClassMatrix::Zero(plain.rows(), plain.cols())};
    ClassVector logits, errors;
    for (std::size_t row = begin; row < end; ++row) {
      const auto label = static_cast<Eigen::Index>(labels_[row]);
      logits = plain.row(count_);
      for (const auto [index, value] : rows_[row]) logits += value * plain.row(index);
      logits -= logits.maxCoeff();
      errors = logits.exp();
      sum.loss += std::log(errors.sum()) - logits[label];
      errors /= errors.sum();
      errors[label] -= 1;
      sum.gradient.row(count_) += errors;
      for (const auto [index, value] : rows_[row]) sum.gradient.row(index) += value * errors;
    }
    return sum;
  }

  std::span<const Features> rows_;
  std::span<const std::size_t> labels_;
  double penalty_;
  Eigen::Index count_;
  Eigen::ArrayXd means_, scales_;
};

struct Step {
  ClassMatrix moved, gradient_change;
  double curvature = 0;
};

// The two loops of L-BFGS: the gradient, times the inverse Hessian that the last steps suggest.
ClassMatrix newton_step(ClassMatrix direction, const std::deque<Step>& steps) {
  if (steps.empty()) return direction / std::sqrt(dot(direction, direction));
  std::vector<double> parts;
  for (const Step& step : steps | std::views::reverse) {
    parts.push_back(dot(step.moved, direction) / step.curvature);
    direction -= parts.back() * step.gradient_change;
  }
  direction *= steps.back().curvature / steps.back().gradient_change.square().sum();
  for (const auto& [step, part] : std::views::zip(steps, parts | std::views::reverse))
    direction += (part - (dot(step.gradient_change, direction) / step.curvature)) * step.moved;
  return direction;
}

ClassMatrix minimise(const Objective& objective, ClassMatrix start, double tolerance) {
  constexpr std::size_t max_iterations = 500, remembered = 8;
  constexpr double sufficient_fall = 1e-4, least_rate = 1e-9;
  Point point = objective.at(std::move(start));
  std::deque<Step> steps;
  for (std::size_t i = 0; i < max_iterations && point.gradient.abs().maxCoeff() > tolerance; ++i) {
    const ClassMatrix direction = newton_step(point.gradient, steps);
    const double slope = dot(direction, point.gradient);
    double rate = 1;
    Point next = objective.at(point.weights - direction);
    while (!(next.loss <= point.loss - (sufficient_fall * rate * slope))) {
      rate /= 2;
      if (rate < least_rate) return point.weights;
      next = objective.at(point.weights - rate * direction);
    }
    Step step{next.weights - point.weights, next.gradient - point.gradient};
    step.curvature = dot(step.moved, step.gradient_change);
    if (step.curvature > 0) steps.push_back(std::move(step));
    if (steps.size() > remembered) steps.pop_front();
    point = std::move(next);
  }
  return point.weights;
}

}  // namespace

std::vector<double> Linear::logits(const Features& features) const {
  std::vector<double> sums(biases.begin(), biases.end());
  for (const auto [index, value] : features)
    for (std::size_t i = 0; i < sums.size(); ++i)
      sums[i] += double{value} * weights[(index * sums.size()) + i];
  return sums;
}

Linear fit_logistic(std::span<const Features> rows, std::span<const std::size_t> labels,
                    const Regression& regression) {
  constexpr double tolerance_per_row = 1e-4;
  const Objective objective(rows, labels, regression);
  const auto classes = static_cast<Eigen::Index>(regression.classes);
  const ClassMatrix start =
      ClassMatrix::Zero(static_cast<Eigen::Index>(regression.features) + 1, classes);
  const ClassMatrix best = objective.unscaled(
      minimise(objective, start, tolerance_per_row * static_cast<double>(rows.size())));
  const double* end = best.data() + best.size();
  return {.weights = {best.data(), end - classes}, .biases = {end - classes, end}};
}

}  // namespace malrefine::detect
