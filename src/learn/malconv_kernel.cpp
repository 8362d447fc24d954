// Windows do not overlap, so both convolutions are matrix products with a row for each window. That
// row is made from the embedding in slices of 16 symbols, and is never held whole.
#include <cmath>
#include <cstring>
#include <ranges>

#include "base/parallel.h"
#include "learn/kernel.h"

namespace malrefine::learn::malconv {
namespace {

using Window = std::span<const model::Id>;  // the last one of a sample may be short

constexpr std::size_t slice_symbols = row_width / dimensions;
constexpr std::size_t slices = (window + slice_symbols - 1) / slice_symbols;

// So many windows stay in the cache with their sums and a matrix.
constexpr std::size_t tile = 252;

// The signal, and the gate that it is multiplied by.
constexpr std::size_t convolutions = 2;
using Outputs = std::array<Sums, convolutions>;

// Part `index` of values that are cut into parts of `size`. It is short or empty at the end.
template <class T>
std::span<T> part_of(std::span<T> values, std::size_t index, std::size_t size) {
  const std::size_t start = std::min(index * size, values.size());
  return values.subspan(start, std::min(size, values.size() - start));
}

// What one filter found in one sample.
struct Winner {
  std::size_t window = 0;
  float signal = 0, gate = 0;
};

// Room for a row for each window of a tile.
struct Tile {
  Tile() {
    for (std::size_t i = 0; i < tile; ++i) rows[i] = storage[i];
  }

  Rows storage{tile};
  std::array<const Word*, tile> rows{};
};

class MalConv final : public Kernel {
 public:
  explicit MalConv(Weights weights) : embedding_(weights[embedding]) {
    for (std::size_t c = 0; c < convolutions; ++c)
      std::ranges::copy(weights[signal_bias + c], biases_[c].begin());
    parallel_each(slices, 1, [&](std::size_t slice) {
      for (std::size_t c = 0; c < convolutions; ++c)
        matrices_[slice][c] =
            SquareMatrix(part_of(weights[signal_weight + c], slice, row_width * row_width));
    });
  }

  [[nodiscard]] Features run(std::span<const Symbols> samples, bool with_backward) const override {
    std::vector<Window> windows;
    std::vector<std::size_t> owners;
    for (const auto& [index, sample] : std::views::enumerate(samples)) {
      windows.append_range(sample | std::views::chunk(window));
      owners.resize(windows.size(), index);
    }

    Features features{.values = std::vector(samples.size() * row_width, -INFINITY)};
    std::vector<Winner> winners(features.values.size());
    for (std::size_t first = 0; first < windows.size(); first += tile) {
      const auto outputs = convolve(part_of<const Window>(windows, first / tile, tile));
      for (const auto& [i, output] : std::views::enumerate(outputs)) {
        for (std::size_t filter = 0; filter < row_width; ++filter) {
          const float signal = output[0][filter], gate = 1 / (1 + std::exp(-output[1][filter]));
          const std::size_t place = (owners[first + i] * row_width) + filter;
          if (signal * gate <= features.values[place]) continue;
          features.values[place] = signal * gate;
          winners[place] = {.window = first + i, .signal = signal, .gate = gate};
        }
      }
    }
    if (with_backward) {
      features.backward = [this, windows, winners](std::span<const float> gradient, Gradients out) {
        backward(windows, winners, gradient, out);
      };
    }
    return features;
  }

 private:
  void embed(std::span<const Window> windows, std::size_t slice, Tile& embedded) const {
    for (const auto [i, symbols] : std::views::enumerate(windows)) {
      Sums values;
      float* end = values.data();
      for (const model::Id symbol : part_of(symbols, slice, slice_symbols)) {
        std::memcpy(end, &embedding_[symbol * dimensions], dimensions * sizeof(float));
        end += dimensions;
      }
      std::fill(end, values.data() + row_width, 0);
      narrow(values, embedded.storage[i]);
    }
  }

  [[nodiscard]] std::vector<Outputs> convolve(std::span<const Window> windows) const {
    std::vector outputs(windows.size(), biases_);
    Tile embedded;
    std::array<Sums*, tile> targets{};
    for (std::size_t slice = 0; slice < slices; ++slice) {
      embed(windows, slice, embedded);
      for (std::size_t c = 0; c < convolutions; ++c) {
        for (std::size_t i = 0; i < windows.size(); ++i) targets[i] = &outputs[i][c];
        multiply_add({embedded.rows.data(), windows.size()}, matrices_[slice][c].plain, targets);
      }
    }
    return outputs;
  }

  void backward(std::span<const Window> windows, std::span<const Winner> winners,
                std::span<const float> gradient, Gradients out) const {
    std::vector<Window> won;
    std::vector<Outputs> gradients;
    std::vector<std::size_t> places(windows.size(), SIZE_MAX);
    for (const auto [i, winner] : std::views::enumerate(winners)) {
      std::size_t& place = places[winner.window];
      if (place == SIZE_MAX) {
        place = won.size();
        won.push_back(windows[winner.window]);
        gradients.emplace_back();
      }
      const std::size_t filter = i % row_width;
      const float of_signal = gradient[i] * winner.gate;
      out[signal_bias][filter] += gradients[place][0][filter] = of_signal;
      out[gate_bias][filter] += gradients[place][1][filter] =
          of_signal * winner.signal * (1 - winner.gate);
    }
    for (std::size_t i = 0; i * tile < won.size(); ++i)
      backward(part_of<const Window>(won, i, tile), part_of<const Outputs>(gradients, i, tile),
               out);
  }

  void backward(std::span<const Window> windows, std::span<const Outputs> gradients,
                Gradients out) const {
    const std::size_t count = windows.size();
    std::array<Tile, convolutions> above;
    std::vector<Sums> below(count);
    std::array<Sums*, tile> targets{};
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t c = 0; c < convolutions; ++c) narrow(gradients[i][c], above[c].storage[i]);
      targets[i] = &below[i];
    }

    Tile embedded;
    for (std::size_t slice = 0; slice < slices; ++slice) {
      embed(windows, slice, embedded);
      std::memset(below.data(), 0, count * sizeof(Sums));
      for (std::size_t c = 0; c < convolutions; ++c) {
        add_outer_products({embedded.rows.data(), count}, above[c].rows,
                           part_of(out[signal_weight + c], slice, row_width * row_width));
        multiply_add({above[c].rows.data(), count}, matrices_[slice][c].transposed, targets);
      }
      for (std::size_t i = 0; i < count; ++i)
        add_to_embedding(part_of(windows[i], slice, slice_symbols), below[i],
                         out[embedding].data());
    }
  }

  static void add_to_embedding(Window symbols, const Sums& gradient, float* HWY_RESTRICT table) {
    for (const auto [i, symbol] : std::views::enumerate(symbols)) {
      for (std::size_t d = 0; d < dimensions; ++d)
        table[(symbol * dimensions) + d] += gradient[(i * dimensions) + d];
    }
  }

  std::span<const float> embedding_;
  Outputs biases_;
  std::array<std::array<SquareMatrix, convolutions>, slices> matrices_;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(Weights weights) { return std::make_unique<MalConv>(weights); }

}  // namespace malrefine::learn::malconv
