#include "detect/tree_shap.h"

#include <Eigen/Core>
#include <numbers>

namespace malrefine::detect {
namespace {

// A pass takes this many of the rule's points, which is all of them for a depth of up to 16.
constexpr std::size_t points_at_once = 8;
using Points = Eigen::Array<double, points_at_once, 1>;

std::size_t points_for(const Tree& tree) {
  return points_at_once * ((tree.depth + (2 * points_at_once) - 1) / (2 * points_at_once));
}

double share_of(const Node& child, const Node& parent) {
  return parent.count > 0 ? child.count / parent.count : 0.5;
}

double mean_of(std::span<const Node> nodes, std::size_t at) {
  const Node& node = nodes[at];
  if (node.is_leaf()) return node.value;
  return (share_of(nodes[at + 1], node) * mean_of(nodes, at + 1)) +
         (share_of(nodes[node.right], node) * mean_of(nodes, node.right));
}

// What the splits on one column, on the way to a node, let pass: `unknown` of the training rows,
// and this row or not. The chance to pass them is `unknown (1 - t)`, plus `t` if the row passes.
struct Gate {
  double unknown = 1;
  const Points* inverse = nullptr;  // of that chance; none if the row does not pass
};

class Pass {
 public:
  Pass(std::span<const float> row, double weight, std::span<double> shares)
      : row_(row), weight_(weight), shares_(shares), gates_(row.size(), {1, &ones_}) {}

  void run(const Tree& tree, const Quadrature& rule) {
    nodes_ = tree.nodes;
    for (std::size_t first = 0; first < rule.points.size(); first += points_at_once) {
      t_ = Points::Map(&rule.points[first]);
      rest_ = 1 - t_;
      inverse_rest_ = rest_.inverse();
      std::ignore = visit(0, Points::Map(&rule.weights[first]));
    }
  }

 private:
  // From the chance to reach a node, the sum of its leaves times the chances to reach them. The
  // rule's weights are in both.
  //
  // A gate's part in the slope of that sum is the sum times the slope of the logarithm of its own
  // chance. An earlier gate on the column is credited for these leaves too, which is taken back.
  Points visit(std::size_t at, const Points& reach) {
    const Node& node = nodes_[at];
    if (node.is_leaf()) return node.value * reach;
    const bool goes_right = node.goes_right(row_[node.column]);
    const std::size_t taken = goes_right ? node.right : at + 1, other = at + 1 + node.right - taken;
    const double taken_share = share_of(nodes_[taken], node), other_share = 1 - taken_share;
    Gate& gate = gates_[node.column];
    const Gate old = gate;
    if (old.inverse == nullptr)
      return visit(taken, reach * taken_share) + visit(other, reach * other_share);

    const double unknown = old.unknown * taken_share;
    const Points before = reach * *old.inverse, chance = (unknown * rest_) + t_;
    const Points inverse = chance.inverse();
    gate = {unknown, &inverse};
    const Points passed = visit(taken, before * chance);
    gate = {};
    const Points stopped = visit(other, before * rest_ * (old.unknown * other_share));
    gate = old;
    const Points sum = passed + stopped;
    shares_[node.column] +=
        weight_ * (((1 - unknown) * inverse * passed) - (inverse_rest_ * stopped) -
                   ((1 - old.unknown) * *old.inverse * sum))
                      .sum();
    return sum;
  }

  std::span<const float> row_;
  double weight_;
  std::span<double> shares_;
  Points ones_ = Points::Ones(), t_, rest_, inverse_rest_;
  std::vector<Gate> gates_;  // for each column
  std::span<const Node> nodes_;
};

}  // namespace

// The points are the roots of a Legendre polynomial, by Newton's method.
Quadrature::Quadrature(std::size_t size) {
  const auto n = static_cast<double>(size);
  for (std::size_t i = 0; i < size; ++i) {
    double x = std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (n + 0.5)), slope = 0;
    for (int round = 0; round < 6; ++round) {
      const double value = std::legendre(size, x);
      slope = n * (std::legendre(size - 1, x) - (x * value)) / (1 - (x * x));
      x -= value / slope;
    }
    points.push_back((1 + x) / 2);
    weights.push_back(1 / ((1 - (x * x)) * slope * slope));
  }
}

TreeShap::TreeShap(const Ensemble& model) : model_(model), means_(model.outputs) {
  for (std::size_t i = 0; const Tree& tree : model.trees) {
    rules_.try_emplace(points_for(tree), points_for(tree));
    means_[i++ % model.outputs] += mean_of(tree.nodes, 0) / model.divisor;
  }
}

void TreeShap::add(std::span<const float> row, std::size_t output, double weight,
                   std::span<double> shares) const {
  Pass pass(row, weight / model_.divisor, shares);
  for (std::size_t i = output; i < model_.trees.size(); i += model_.outputs)
    pass.run(model_.trees[i], rules_.at(points_for(model_.trees[i])));
}

}  // namespace malrefine::detect
