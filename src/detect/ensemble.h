// What LightGBM's text says of a model, checked. Whatever would be scored wrongly is refused.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "detect/line_up.h"

namespace malrefine::detect {

inline constexpr std::size_t max_model_width = 1 << 20, max_model_classes = 1 << 12;
inline constexpr std::size_t max_model_trees = 1 << 20, max_model_leaves = 1 << 23;
inline constexpr std::size_t max_tree_depth = 512;

// LightGBM reads whatever is this near to 0 as 0.
inline constexpr float near_zero = 1e-35F;

// A tree's nodes stand in preorder, so a left child follows its parent.
struct Node {
  std::uint32_t right = 0;  // 0 in a leaf
  std::uint32_t column = 0;
  float threshold = 0;  // the last value that goes left
  bool is_categorical = false, zero_is_missing = false, missing_goes_right = false;
  std::span<const std::uint32_t> categories;  // a bit for each that goes left
  double value = 0;                           // of a leaf
  double count = 0;                           // of the training rows that came here

  [[nodiscard]] bool is_leaf() const { return right == 0; }
  [[nodiscard]] bool goes_right(float x) const {
    if (is_categorical) {
      if (!(x > -1 && x < 32.0 * static_cast<double>(categories.size()))) return true;
      const auto category = static_cast<std::size_t>(x);
      return ((categories[category / 32] >> (category % 32)) & 1) == 0;
    }
    const bool is_zero = std::abs(x) <= near_zero;
    if (std::isnan(x) || (is_zero && zero_is_missing)) return missing_goes_right;
    return (is_zero ? 0 : x) > threshold;
  }
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<std::uint32_t> category_words;  // what the nodes' categories lie in
  std::size_t depth = 0;

  Tree() = default;
  Tree(Tree&&) = default;
};

struct Ensemble {
  Schema schema;
  std::vector<std::string> classes;
  std::size_t outputs = 1;  // tree `i` adds to output `i % outputs`
  std::vector<Tree> trees;
  double divisor = 1;       // of the sums: a random forest takes their mean
  bool is_softmax = false;  // otherwise each output, times `slope`, is a log-odds of its own
  double slope = 1;
};

// Only the start of the text is looked at.
[[nodiscard]] bool is_lightgbm_text(std::string_view text);

[[nodiscard]] Result<Ensemble> read_ensemble(std::string_view text);

// Adds what LightGBM has no place for to a text of `train_boosted`, in lines that it passes over.
[[nodiscard]] std::string annotated(std::string text, std::span<const std::string> classes,
                                    const Schema& schema);

// Names as LightGBM accepts them: distinct, not empty, and without blanks or JSON's punctuation.
// In an annotated text they are read back as they were.
[[nodiscard]] std::vector<std::string> escaped_names(std::span<const std::string> names);

}  // namespace malrefine::detect
