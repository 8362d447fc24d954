// LightGBM's text. A model that opens must score as a plain walk of its trees does, and its shares
// must add up.
#include "detect/forest.h"

#include <limits>
#include <numeric>

#include "base/random.h"
#include "detect/tree_shap.h"
#include "target.h"

using namespace malrefine;
using namespace malrefine::detect;

namespace {

double leaf_for(const Tree& tree, std::span<const float> row) {
  std::size_t at = 0;
  while (!tree.nodes[at].is_leaf())
    at = tree.nodes[at].goes_right(row[tree.nodes[at].column]) ? tree.nodes[at].right : at + 1;
  return tree.nodes[at].value;
}

}  // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto forest = Forest::parse(as_text(std::as_bytes(std::span(data, size))));
  if (!forest) return 0;
  const Ensemble& model = forest->ensemble();
  using Limits = std::numeric_limits<float>;
  std::vector values{0.0F, near_zero, 0.5F, 3.0F, 33.0F, Limits::infinity(), Limits::quiet_NaN()};
  double scale = 1;
  for (const Tree& tree : model.trees) {
    for (const Node& node : tree.nodes) {
      values.push_back(node.threshold);
      scale += std::abs(node.value);
    }
  }
  Random random(size);
  Matrix rows(65, forest->width());
  for (float& value : rows.values)
    value = random.pick(values) * (random.chance(0.3) ? -1.0F : 1.0F);
  std::vector<double> scores(rows.rows * model.outputs), walked(scores.size());
  forest->raw_scores(rows, scores);
  for (std::size_t row = 0; row < rows.rows; ++row)
    for (std::size_t i = 0; const Tree& tree : model.trees)
      walked[(row * model.outputs) + (i++ % model.outputs)] += leaf_for(tree, rows[row]);
  for (double& sum : walked) sum /= model.divisor;
  fuzz::require(scores == walked, "the scores are those of a plain walk");

  const TreeShap shap(model);
  std::vector<double> shares(rows.width);
  shap.add(rows[0], 0, 1, shares);
  const double total = std::reduce(shares.begin(), shares.end(), shap.means()[0]);
  fuzz::require(std::abs(total - scores[0]) < 1e-9 * scale, "the shares add up");
  return 0;
}
