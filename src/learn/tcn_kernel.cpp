// A layer's output at a position depends only on two outputs of the layer below. Code repeats
// itself, within a sample and between samples, so each layer numbers the distinct pairs and
// computes each of them once. A near-copy of another sample costs only the places that differ.
#include <bit>
#include <ranges>
#include <utility>

#include "base/parallel.h"
#include "base/random.h"
#include "learn/kernel.h"

namespace malrefine::learn::tcn {
namespace {

// A distinct output of a layer. Node 0 is the zeros before the start of a sample.
using Node = std::uint32_t;
using Inputs = std::array<Node, taps>;

// So many nodes stay in the cache with their sums and a matrix.
constexpr std::size_t tile = 384;

// To score, so many positions are held at once. A longer sample is cut into pieces, each of which
// starts with the earlier positions that its first output can see.
constexpr std::size_t max_held = 120'000, reach = 2 * ((2 * dilation(layers - 1)) - 1);

// A piece of a sample on its way up.
struct Path {
  std::size_t sample = 0, context = 0;
  std::vector<Node> nodes;  // at each position
};

struct Level {
  std::vector<Inputs> inputs;  // for each node
  Rows outputs;
  std::vector<Gate> gates;
};

// The embedding's level has node s + 1 for the symbol s. Layer i makes level i + 1.
using Levels = std::array<Level, layers + 1>;

// Gives each distinct pair of inputs the next node.
class Numbering {
 public:
  explicit Numbering(std::size_t nodes_below) : usual_(nodes_below) {}

  Node node_of(Inputs inputs) {
    // Above the first layers, most nodes always follow the same earlier one.
    Node& usual = usual_[inputs.back()];
    if (usual == 0) return usual = add(inputs);
    if (inputs_[usual].front() == inputs.front()) return usual;

    if (2 * hashed_ >= table_.size()) grow();
    Node& node = slot_of(inputs);
    if (node == 0) {
      node = add(inputs);
      ++hashed_;
    }
    return node;
  }

  std::vector<Inputs> finish() { return std::move(inputs_); }

 private:
  Node add(Inputs inputs) {
    inputs_.push_back(inputs);
    return static_cast<Node>(inputs_.size() - 1);
  }

  Node& slot_of(Inputs inputs) {
    const auto key = std::bit_cast<std::uint64_t>(inputs);
    for (std::size_t slot = scramble(key);; ++slot) {
      Node& node = table_[slot & (table_.size() - 1)];
      if (node == 0 || std::bit_cast<std::uint64_t>(inputs_[node]) == key) return node;
    }
  }

  void grow() {
    for (const Node node : std::exchange(table_, std::vector<Node>(4 * table_.size())))
      if (node != 0) slot_of(inputs_[node]) = node;
  }

  std::vector<Inputs> inputs_{Inputs{}};
  std::vector<Node> usual_, table_ = std::vector<Node>(4096);
  std::size_t hashed_ = 0;
};

// The gradients of the few nodes of a level that have any.
class Reached {
 public:
  explicit Reached(std::size_t nodes) : places_(nodes) {}

  // Every node must be reached before the first gradient is used.
  void reach(Node node) { places_[node] = 1; }

  void settle() {
    places_[0] = 0;
    for (Node node = 1; node < places_.size(); ++node) {
      if (places_[node] == 0) continue;
      nodes_.push_back(node);
      places_[node] = static_cast<std::uint32_t>(nodes_.size());
    }
    gradients_.resize(nodes_.size() + 1);
  }

  // Without node 0, whose gradient goes nowhere.
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  Sums& gradient(Node node) { return gradients_[places_[node]]; }

 private:
  std::vector<std::uint32_t> places_;
  std::vector<Node> nodes_;
  std::vector<Sums> gradients_;
};

Rows rows_after_zeros(std::size_t count) {
  Rows rows(count);
  narrow(Sums{}, rows[0]);
  return rows;
}

class Tcn final : public Kernel {
 public:
  explicit Tcn(Weights weights)
      : embedded_(rows_after_zeros((weights[embedding].size() / row_width) + 1)),
        embedded_nodes_((weights[embedding].size() / row_width) + 1),
        biases_(weights[bias]) {
    narrow(weights[embedding], embedded_[1]);
    parallel_each(matrices_.size(), 1, [&](std::size_t i) {
      matrices_[i] =
          SquareMatrix(weights[weight].subspan(i * row_width * row_width, row_width * row_width));
    });
  }

  [[nodiscard]] Features run(std::span<const Symbols> samples, bool with_backward) const override {
    Features features{.values = std::vector<float>(samples.size() * row_width)};
    const std::size_t piece = with_backward ? UINT32_MAX : max_held;
    std::vector<Path> paths;
    std::size_t held = 0;
    for (const auto& [index, sample] : std::views::enumerate(samples)) {
      for (std::size_t start = 0; start < sample.size(); start += piece) {
        const std::size_t context = std::min(start, reach);
        const auto symbols =
            sample | std::views::drop(start - context) | std::views::take(context + piece);
        if (!with_backward && !paths.empty() && held + symbols.size() > max_held) {
          pool(std::exchange(paths, {}), false, features);
          held = 0;
        }
        paths.push_back({.sample = static_cast<std::size_t>(index),
                         .context = context,
                         .nodes = {symbols.begin(), symbols.end()}});
        for (Node& node : paths.back().nodes) ++node;
        held += symbols.size();
      }
    }
    pool(std::move(paths), with_backward, features);
    return features;
  }

 private:
  // Raises the features, which are never negative, to the maxima over the paths.
  void pool(std::vector<Path> paths, bool with_backward, Features& features) const {
    const auto levels = std::make_shared<Levels>();
    for (std::size_t layer = 0; layer < layers; ++layer) {
      Numbering numbering(size_of(*levels, layer));
      for (Path& path : paths) climb(path.nodes, dilation(layer), numbering);
      (*levels)[layer + 1].inputs = numbering.finish();
      forward(*levels, layer, with_backward);
      if (!with_backward && layer > 0) (*levels)[layer - 1] = {};
    }

    std::vector<Node> winners;
    for (const auto& [sample, context, nodes] : paths) {
      const Maxima maxima = maxima_of(levels->back().outputs, std::span(nodes).subspan(context));
      float* values = &features.values[sample * row_width];
      for (std::size_t i = 0; i < row_width; ++i) values[i] = std::max(maxima.values[i], values[i]);
      winners.append_range(maxima.rows);
    }
    if (with_backward) {
      features.backward = [this, levels, winners](std::span<const float> gradient, Gradients out) {
        backward(*levels, winners, gradient, out);
      };
    }
  }

  static void climb(std::vector<Node>& path, std::size_t dilation, Numbering& numbering) {
    std::array<Node, tcn::dilation(layers - 1)> earlier{};
    for (std::size_t i = 0; i < path.size(); ++i)
      path[i] = numbering.node_of({std::exchange(earlier[i & (dilation - 1)], path[i]), path[i]});
  }

  // What the node's block read at the node's position.
  static Node skipped_by(const Levels& levels, std::size_t layer, Node node) {
    return levels[layer].inputs[levels[layer + 1].inputs[node].back()].back();
  }

  [[nodiscard]] std::size_t size_of(const Levels& levels, std::size_t level) const {
    return level == 0 ? embedded_nodes_ : levels[level].inputs.size();
  }

  [[nodiscard]] const Rows& outputs_of(const Levels& levels, std::size_t level) const {
    return level == 0 ? embedded_ : levels[level].outputs;
  }

  void forward(Levels& levels, std::size_t layer, bool with_gates) const {
    Level& level = levels[layer + 1];
    const std::size_t size = level.inputs.size();
    level.outputs = rows_after_zeros(size);
    if (with_gates) level.gates.resize(size);
    const Rows& below = outputs_of(levels, layer);
    Sums start;
    std::ranges::copy(biases_.subspan(layer * row_width, row_width), start.begin());

    constexpr std::size_t small_tile = tile / 4;
    std::array<Sums, small_tile> sums;
    std::array<Sums*, small_tile> targets{};
    std::array<const Word*, small_tile> rows{};
    for (Node first = 1; first < size; first += small_tile) {
      const std::size_t count = std::min(small_tile, size - first);
      for (std::size_t i = 0; i < count; ++i) targets[i] = &(sums[i] = start);
      for (std::size_t tap = 0; tap < taps; ++tap) {
        for (std::size_t i = 0; i < count; ++i) rows[i] = below[level.inputs[first + i][tap]];
        multiply_add({rows.data(), count}, matrices_[(layer * taps) + tap].plain, targets);
      }
      for (Node node = first; node < first + count; ++node) {
        const Word* residual = ends_block(layer)
                                   ? outputs_of(levels, layer - 1)[skipped_by(levels, layer, node)]
                                   : nullptr;
        activate(sums[node - first], residual, level.outputs[node],
                 with_gates ? &level.gates[node] : nullptr);
      }
    }
  }

  void backward(const Levels& levels, std::span<const Node> winners,
                std::span<const float> gradient, Gradients out) const {
    std::vector<Reached> reached;
    for (std::size_t level = 0; level <= layers; ++level)
      reached.emplace_back(size_of(levels, level));
    for (const Node node : winners) reached.back().reach(node);
    reached.back().settle();
    for (std::size_t layer = layers; layer-- > 0;) {
      for (const Node node : reached[layer + 1].nodes())
        for (const Node input : levels[layer + 1].inputs[node]) reached[layer].reach(input);
      reached[layer].settle();
    }

    for (std::size_t i = 0; i < winners.size(); ++i)
      reached.back().gradient(winners[i])[i % row_width] += gradient[i];
    for (std::size_t layer = layers; layer-- > 0;) backward(levels, layer, reached, out);
    for (const Node node : reached.front().nodes()) {
      for (std::size_t i = 0; i < row_width; ++i)
        out[embedding][((node - 1) * row_width) + i] += reached.front().gradient(node)[i];
    }
  }

  void backward(const Levels& levels, std::size_t layer, std::span<Reached> reached,
                Gradients out) const {
    const Level& level = levels[layer + 1];
    const Rows& below = outputs_of(levels, layer);
    Rows storage(tile);
    std::array<const Word*, tile> rows{}, inputs{};
    std::array<Sums*, tile> targets{};
    for (const std::span<const Node> nodes : reached[layer + 1].nodes() | std::views::chunk(tile)) {
      const std::size_t count = nodes.size();
      for (const auto [i, node] : std::views::enumerate(nodes)) {
        Sums* residual = ends_block(layer)
                             ? &reached[layer - 1].gradient(skipped_by(levels, layer, node))
                             : nullptr;
        deactivate(reached[layer + 1].gradient(node), level.outputs[node], level.gates[node],
                   residual, &out[bias][layer * row_width], storage[i]);
        rows[i] = storage[i];
      }
      for (std::size_t tap = 0; tap < taps; ++tap) {
        for (const auto [i, node] : std::views::enumerate(nodes)) {
          inputs[i] = below[level.inputs[node][tap]];
          targets[i] = &reached[layer].gradient(level.inputs[node][tap]);
        }
        const std::size_t matrix = (layer * taps) + tap;
        multiply_add({rows.data(), count}, matrices_[matrix].transposed, targets);
        add_outer_products(
            {inputs.data(), count}, rows,
            out[weight].subspan(matrix * row_width * row_width, row_width * row_width));
      }
    }
  }

  Rows embedded_;
  std::size_t embedded_nodes_;
  std::span<const float> biases_;
  std::array<SquareMatrix, layers * taps> matrices_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(Weights weights) { return std::make_unique<Tcn>(weights); }

}  // namespace malrefine::learn::tcn
