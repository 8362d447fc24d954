#include "detect/tree_shap.h"

#include <algorithm>
#include <numbers>

namespace malrefine::detect {
namespace {

// An even number, so that loops have no odd ends and few rules are needed.
std::size_t points_for(const Tree& tree) { return 2 * ((tree.depth + 3) / 4); }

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
// and this row or not. The chance to pass them is then `unknown (1 - t) + passes t`.
struct Gate {
  double unknown = 1;
  bool passes = true;
  const double* inverse = nullptr;  // of that chance, at each point
};

class Pass {
 public:
  Pass(std::span<const float> row, double weight, std::span<double> shares)
      : row_(row), weight_(weight), shares_(shares), gates_(row.size()) {}

  void run(const Tree& tree, const Quadrature& rule) {
    nodes_ = tree.nodes;
    rule_ = &rule;
    size_ = rule.points.size();
    levels_.resize(level_size() * (tree.depth + 1));
    std::ranges::copy(rule.weights, levels_.begin());
    visit(0, levels_.data());
  }

 private:
  // A level holds three numbers for each point: the chance to reach the node, the sum of its leaves
  // times the chances to reach them, and the inverse of its gate. The rule's weights are in both.
  [[nodiscard]] std::size_t level_size() const { return 3 * size_; }

  void visit(std::size_t at, double* level) {
    const Node& node = nodes_[at];
    double* const sums = level + size_;
    for (std::size_t i = 0; i < size_; ++i) sums[i] = node.value * level[i];
    if (node.is_leaf()) return;
    const bool goes_right = node.goes_right(row_[node.column]);
    descend(node, at + 1, !goes_right, level);
    descend(node, node.right, goes_right, level);
  }

  void descend(const Node& node, std::size_t child, bool is_taken, double* level) {
    const double* const t = rule_->points.data();
    double *const sums = level + size_, *const next = level + level_size();
    double *const next_sums = next + size_, *const inverse = next_sums + size_;
    const Gate old = gates_[node.column];
    const double share = share_of(nodes_[child], node);
    const Gate gate{old.unknown * share, old.passes && is_taken, inverse};
    const double known = gate.passes ? 1 : 0;
    if (old.passes) {
      for (std::size_t i = 0; i < size_; ++i) {
        const double chance = gate.unknown + (t[i] * (known - gate.unknown));
        next[i] = level[i] * chance * (old.inverse != nullptr ? old.inverse[i] : 1);
        inverse[i] = 1 / (gate.passes ? chance : 1 - t[i]);
      }
    } else {
      for (std::size_t i = 0; i < size_; ++i) next[i] = level[i] * share;
    }
    gates_[node.column] = gate;
    visit(child, next);
    gates_[node.column] = old;
    for (std::size_t i = 0; i < size_; ++i) sums[i] += next_sums[i];
    if (!old.passes) return;

    // The slope of the logarithm of the gate's chance. The old gate has been given credit for these
    // leaves too, which is taken back.
    const double slope = gate.passes ? 1 - gate.unknown : -1, old_slope = 1 - old.unknown;
    double gain = 0;
    for (std::size_t i = 0; i < size_; ++i)
      gain += next_sums[i] *
              ((slope * inverse[i]) - (old.inverse != nullptr ? old_slope * old.inverse[i] : 0));
    shares_[node.column] += weight_ * gain;
  }

  std::span<const float> row_;
  double weight_;
  std::span<double> shares_;
  std::vector<Gate> gates_;  // for each column
  std::vector<double> levels_;
  std::span<const Node> nodes_;
  const Quadrature* rule_ = nullptr;
  std::size_t size_ = 0;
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
