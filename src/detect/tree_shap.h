// Each column's share of a forest's score: the Shapley values of Lundberg's TreeSHAP, in which a
// column that is left out follows both branches in the proportions of the training rows.
//
// A Shapley value is the integral, over the chance t that every other column is known, of what
// knowing this one adds. For a tree that is a polynomial in t of a degree below the depth, so
// Gauss's rule with half as many points is exact. That takes one pass over the nodes, where the
// usual recursion takes the square of the depth at every leaf.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "detect/ensemble.h"

namespace malrefine::detect {

// Integrates polynomials of a degree below twice its size from 0 to 1.
struct Quadrature {
  std::vector<double> points, weights;

  explicit Quadrature(std::size_t size);
};

class TreeShap {
 public:
  // The model must outlive this.
  explicit TreeShap(const Ensemble& model);

  // Adds `weight` times each column's share of one output to `shares`.
  void add(std::span<const float> row, std::size_t output, double weight,
           std::span<double> shares) const;

  // For each output, its mean over the training rows. With the shares it adds up to the raw score.
  [[nodiscard]] const std::vector<double>& means() const { return means_; }

 private:
  const Ensemble& model_;
  std::map<std::size_t, Quadrature> rules_;  // by size
  std::vector<double> means_;
};

}  // namespace malrefine::detect
