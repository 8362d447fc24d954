// Walking a tree wastes most of its time on branches that cannot be predicted. So a small tree is
// not walked: each of its splits is put to 64 rows at once, in preorder. A row's state is the
// leftmost leaf of the subtree that it has reached. A split concerns the rows whose state is its
// own leftmost leaf, and moves those that go right. Large trees are walked, many rows in step.
//
// Missing values and categories are dealt with before that, once for all trees: each way in which
// splits read a column is a feed, which turns its values into integer keys to compare.
#include "detect/forest.h"

#include <bit>
#include <map>

#include "detect/ensemble.h"
#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detect/forest.cpp"
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#ifndef MALREFINE_DETECT_SWEEP
#define MALREFINE_DETECT_SWEEP
namespace malrefine::detect {

constexpr std::size_t tile = 64;  // rows

struct Sweep {
  // `keys` is where the keys of a feed start in a tile. A row goes right if its key is over
  // `limit`.
  struct Step {
    std::uint32_t keys;
    std::int32_t limit, from, to;
  };
  struct Hop {
    std::uint32_t keys;
    std::int32_t limit, right;  // a leaf leads to itself
  };
  struct Plan {
    std::vector<Step> steps;  // for each split
    std::vector<Hop> hops;    // for each node
    std::vector<double> values;
    std::int32_t first_leaf = 0;
  };

  std::vector<const Node*> feeds;  // one of the splits that read each, by column
  std::vector<Plan> plans;
};

}  // namespace malrefine::detect
#endif

HWY_BEFORE_NAMESPACE();
namespace malrefine::detect::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<std::int32_t, 16> d;
constexpr hn::RebindToFloat<decltype(d)> floats;
constexpr std::size_t lanes = hn::MaxLanes(d);
using Leaves = std::array<std::int32_t, tile>;

// The same as `key_of` below, but for missing values, which go to either end.
HWY_INLINE auto keys_of(hn::Vec<decltype(floats)> values, const Node& split) {
  const auto size = hn::BitCast(d, hn::Abs(values));
  const auto is_zero = hn::Le(size, hn::BitCast(d, hn::Set(floats, near_zero)));
  const auto missing = hn::Set(d, split.missing_goes_right ? INT32_MAX : -INT32_MAX);
  auto keys = hn::IfNegativeThenNegOrUndefIfZero(hn::BitCast(d, values), size);
  keys = hn::IfThenElse(is_zero, split.zero_is_missing ? missing : hn::Zero(d), keys);
  return hn::IfThenElse(hn::RebindMask(d, hn::IsNaN(values)), missing, keys);
}

// `rows` are at most `lanes`.
HWY_INLINE void feed(const Sweep& sweep, MatrixView rows, std::int32_t* keys) {
  // Quicker than the processors' own gathering.
  std::array<const float*, lanes> starts;
  for (std::size_t i = 0; i < lanes; ++i) starts[i] = rows[std::min(i, rows.rows - 1)].data();
  for (const Node* split : sweep.feeds) {
    const std::size_t column = split->column;
    std::array<float, lanes> cells;
    for (std::size_t i = 0; i < lanes; ++i) cells[i] = starts[i][column];
    const auto values = hn::LoadU(floats, cells.data());
    hn::Store(keys_of(values, *split), d, keys);
    if (split->is_categorical)
      for (std::size_t i = 0; i < rows.rows; ++i) keys[i] = split->goes_right(rows[i][column]);
    keys += tile;
  }
}

HWY_INLINE void sweep_tree(const Sweep::Plan& plan, const std::int32_t* keys, Leaves& leaves) {
  constexpr std::size_t together = std::min(tile / lanes, 8UZ);
  for (std::size_t row = 0; row < tile; row += together * lanes) {
    std::array<hn::Vec<decltype(d)>, together> states;
    for (auto& state : states) state = hn::Set(d, plan.first_leaf);
    for (const Sweep::Step& step : plan.steps) {
      const auto limit = hn::Set(d, step.limit), from = hn::Set(d, step.from);
      const auto to = hn::Set(d, step.to);
      for (std::size_t i = 0; i < together; ++i) {
        const auto right = hn::Gt(hn::Load(d, keys + step.keys + row + (i * lanes)), limit);
        states[i] = hn::IfThenElse(hn::MaskedEq(right, states[i], from), to, states[i]);
      }
    }
    for (std::size_t i = 0; i < together; ++i) hn::StoreU(states[i], d, &leaves[row + (i * lanes)]);
  }
}

HWY_INLINE void walk_tree(const Sweep::Plan& plan, const std::int32_t* keys, std::size_t rows,
                          Leaves& leaves) {
  leaves.fill(0);
  for (std::int32_t moved = 1; moved != 0;) {
    moved = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::int32_t at = leaves[row];
      const Sweep::Hop& hop = plan.hops[at];
      const std::int32_t right = keys[hop.keys + row] > hop.limit;
      leaves[row] = at + 1 + (-right & (hop.right - at - 1));
      moved |= leaves[row] ^ at;
    }
  }
}

void add_up(const Sweep& sweep, MatrixView rows, std::size_t outputs, std::span<double> out) {
  const auto keys = hwy::AllocateAligned<std::int32_t>((sweep.feeds.size() + 1) * tile);
  if (!keys) throw std::bad_alloc();
  if (rows.rows < tile) std::fill_n(keys.get(), sweep.feeds.size() * tile, 0);
  for (std::size_t begin = 0; begin < rows.rows; begin += tile) {
    const MatrixView part = rows.between(begin, std::min(begin + tile, rows.rows));
    for (std::size_t row = 0; row < part.rows; row += lanes)
      feed(sweep, part.between(row, std::min(row + lanes, part.rows)), keys.get() + row);
    for (std::size_t output = 0; output < outputs; ++output) {
      std::array<double, tile> sums{};
      Leaves leaves;
      for (std::size_t tree = output; tree < sweep.plans.size(); tree += outputs) {
        const Sweep::Plan& plan = sweep.plans[tree];
        if (plan.steps.size() * tile <= 16 * lanes * part.rows) {
          sweep_tree(plan, keys.get(), leaves);
        } else {
          walk_tree(plan, keys.get(), part.rows, leaves);
        }
        for (std::size_t row = 0; row < part.rows; ++row) sums[row] += plan.values[leaves[row]];
      }
      for (std::size_t row = 0; row < part.rows; ++row)
        out[((begin + row) * outputs) + output] = sums[row];
    }
  }
}

}  // namespace
}  // namespace malrefine::detect::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::detect {
namespace {

HWY_EXPORT(add_up);

// Keys are in the order of their values, and none is the least integer.
std::int32_t key_of(float value) {
  const auto size = std::bit_cast<std::int32_t>(std::abs(value));
  return value < 0 ? -size : size;
}

using Reading = std::tuple<std::uint32_t, bool, bool, const Node*>;

Reading reading_of(const Node& split) {
  return {split.column, split.zero_is_missing, split.missing_goes_right,
          split.is_categorical ? &split : nullptr};
}

Sweep::Plan plan_of(std::span<const Node> nodes, const std::map<Reading, std::uint32_t>& starts) {
  std::vector<std::int32_t> leftmost(nodes.size());
  for (auto i = static_cast<std::int32_t>(nodes.size()); i-- > 0;)
    leftmost[i] = nodes[i].is_leaf() ? i : leftmost[i + 1];
  Sweep::Plan plan{.first_leaf = leftmost.front()};
  for (std::int32_t i = 0; const Node& node : nodes) {
    Sweep::Hop hop{.keys = 0, .limit = INT32_MIN, .right = i};
    if (!node.is_leaf()) {
      hop = {starts.at(reading_of(node)), key_of(node.threshold),
             static_cast<std::int32_t>(node.right)};
      plan.steps.push_back({hop.keys, hop.limit, leftmost[i], leftmost[node.right]});
    }
    plan.hops.push_back(hop);
    plan.values.push_back(node.value);
    ++i;
  }
  return plan;
}

Sweep sweep_of(const Ensemble& model) {
  std::map<Reading, const Node*> feeds;
  for (const Tree& tree : model.trees)
    for (const Node& node : tree.nodes)
      if (!node.is_leaf()) feeds.try_emplace(reading_of(node), &node);
  Sweep sweep;
  std::map<Reading, std::uint32_t> starts;
  for (const auto& [reading, split] : feeds) {
    starts.emplace(reading, sweep.feeds.size() * tile);
    sweep.feeds.push_back(split);
  }
  for (const Tree& tree : model.trees) sweep.plans.push_back(plan_of(tree.nodes, starts));
  return sweep;
}

}  // namespace

Result<Forest> Forest::parse(std::string_view text) {
  return read_ensemble(text).transform([](Ensemble&& model) {
    Forest forest;
    forest.ensemble_ = std::make_shared<Ensemble>(std::move(model));
    forest.sweep_ = std::make_shared<Sweep>(sweep_of(*forest.ensemble_));
    return forest;
  });
}

std::size_t Forest::width() const { return ensemble_->schema.width; }
std::size_t Forest::outputs() const { return ensemble_->outputs; }

void Forest::raw_scores(MatrixView rows, std::span<double> out) const {
  HWY_DYNAMIC_DISPATCH(add_up)(*sweep_, rows, outputs(), out);
  for (double& sum : out.first(rows.rows * outputs())) sum /= ensemble_->divisor;
}

}  // namespace malrefine::detect
#endif
