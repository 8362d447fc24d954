// One tree of LightGBM's text. It numbers splits and leaves apart, and names leaf `i` as the child
// `-1 - i`.
#include <limits>
#include <ranges>

#include "detect/lightgbm_text.h"

namespace malrefine::detect {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double max_leaf_value = 1e30;  // so that no sum overflows

// A float is at most the threshold just if it is at most this.
float rounded_down(double threshold) {
  constexpr float largest = std::numeric_limits<float>::max();
  if (std::isinf(threshold)) return static_cast<float>(threshold);
  const auto nearest = static_cast<float>(std::clamp<double>(threshold, -largest, largest));
  return nearest > threshold ? std::nextafter(nearest, static_cast<float>(-infinity)) : nearest;
}

// The bit sets of the categorical splits.
std::vector<std::span<const std::uint32_t>> read_sets(TextSection& section, std::size_t splits,
                                                      Tree& tree) {
  const std::size_t count = section.has("num_cat") ? section.count("num_cat", 0, splits) : 0;
  if (count == 0) return {};
  const auto bounds = section.numbers<std::uint32_t>("cat_boundaries", count + 1, 0, 1 << 28);
  section.require(std::ranges::is_sorted(bounds), "cat_boundaries");
  if (!section.finish()) return {};
  tree.category_words = section.numbers("cat_threshold", bounds.back(), 0U, UINT32_MAX);
  if (!section.finish()) return {};
  std::vector<std::span<const std::uint32_t>> sets;
  for (const auto [begin, end] : bounds | std::views::pairwise)
    sets.push_back(std::span(tree.category_words).subspan(begin, end - begin));
  return sets;
}

std::vector<Node> read_splits(TextSection& section, std::size_t count, std::size_t width,
                              Tree& tree) {
  enum Missing { nothing, zero, nan };
  const auto sets = read_sets(section, count, tree);
  const auto columns = section.numbers<std::uint32_t>("split_feature", count, 0, width - 1);
  const auto thresholds = section.numbers("threshold", count, -infinity, infinity);
  const auto types = section.numbers("decision_type", count, 0, (4 * nan) + 3);
  std::vector<Node> splits;
  for (const auto [column, threshold, type] : std::views::zip(columns, thresholds, types)) {
    Node& node = splits.emplace_back(Node{.column = column, .is_categorical = (type & 1) != 0});
    if (!node.is_categorical) {
      node.threshold = rounded_down(threshold);
      node.zero_is_missing = type / 4 == zero;
      node.missing_goes_right = type / 4 == nothing ? threshold < 0 : (type & 2) == 0;
    } else if (section.require(threshold >= 0 && threshold < static_cast<double>(sets.size()),
                               "threshold")) {
      node.categories = sets[static_cast<std::size_t>(threshold)];
    }
  }
  return splits;
}

std::vector<Node> read_leaves(TextSection& section, std::size_t count) {
  std::vector<Node> leaves;
  for (const double value : section.numbers("leaf_value", count, -max_leaf_value, max_leaf_value))
    leaves.push_back({.value = value, .count = 1});
  if (count == 1 || !section.has("leaf_count")) return leaves;
  const auto counts = section.numbers("leaf_count", count, 0U, UINT32_MAX);
  for (auto [leaf, rows] : std::views::zip(leaves, counts)) leaf.count = rows;
  return leaves;
}

struct Linker {
  std::vector<Node> splits, leaves;
  std::vector<int> left, right;
  Tree& tree;
  std::vector<bool> is_placed = std::vector<bool>(splits.size() + leaves.size());

  // Appends a subtree in preorder, unless a node is met twice or lies too deep.
  bool place(int child, std::size_t depth) {
    const std::size_t number = child < 0 ? splits.size() + ~child : child, at = tree.nodes.size();
    if (is_placed[number] || depth > max_tree_depth) return false;
    is_placed[number] = true;
    tree.depth = std::max(tree.depth, depth);
    tree.nodes.push_back(child < 0 ? leaves[~child] : splits[child]);
    if (child < 0) return true;
    if (!place(left[child], depth + 1)) return false;
    tree.nodes[at].right = tree.nodes.size();
    if (!place(right[child], depth + 1)) return false;
    tree.nodes[at].count = tree.nodes[at + 1].count + tree.nodes[tree.nodes[at].right].count;
    return true;
  }
};

}  // namespace

Result<Tree> read_tree(TextSection& section, std::size_t width, std::size_t most_leaves) {
  if (section.text("is_linear") == "1")
    return fail("the LightGBM model has linear trees, which are not supported",
                "train it without `linear_tree`");
  Tree tree;
  const std::size_t leaves = section.count("num_leaves", 1, most_leaves), splits = leaves - 1;
  const auto children = [&, last = static_cast<int>(splits) - 1](std::string_view key) {
    return section.numbers(key, splits, -2 - last, last);
  };
  Linker linker{.splits = read_splits(section, splits, width, tree),
                .leaves = read_leaves(section, leaves),
                .left = children("left_child"),
                .right = children("right_child"),
                .tree = tree};
  if (const auto read = section.finish(); !read) return fail(read);
  tree.nodes.reserve(splits + leaves);
  if (!linker.place(splits == 0 ? -1 : 0, 0) || tree.nodes.size() != splits + leaves)
    return fail(std::format("a tree of the LightGBM model is no tree, or is deeper than {} splits",
                            max_tree_depth),
                "copy the model again, or train it with `max_depth`");
  return tree;
}

}  // namespace malrefine::detect
