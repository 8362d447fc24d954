// The TCN and MalConv on the CPU, up to their pooled features, with hand-written gradients.
//
// Both end in a maximum over positions, so the way back needs only what lies below the positions
// that won. Autograd cannot know that, and would go back through every position.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "learn/encoder.h"
#include "learn/rows.h"

namespace malrefine::learn {

// Values of the parameters, and of their gradients, in the order of the network's layout.
using Weights = std::span<const std::span<const float>>;
using Gradients = std::span<const std::span<float>>;

struct Features {
  std::vector<float> values;  // `row_width` for each sample, which depend on that sample alone

  // From the gradient of the values, adds those of the parameters.
  std::function<void(std::span<const float>, Gradients)> backward;
};

// It borrows the weights, and `backward` borrows the kernel. It may be called from several threads.
class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual Features run(std::span<const Symbols> samples,
                                     bool with_backward) const = 0;
};

namespace tcn {

// Each residual block is two layers with one dilation.
inline constexpr std::size_t layers = 10, taps = 2;
constexpr std::size_t dilation(std::size_t layer) { return std::size_t{1} << (layer / 2); }
constexpr bool ends_block(std::size_t layer) { return layer % 2 == 1; }

// [symbol][channel], then [layer][tap][input][output] with the earlier tap first, then
// [layer][output].
enum Part { embedding, weight, bias };

[[nodiscard]] std::unique_ptr<Kernel> make_kernel(Weights weights);

}  // namespace tcn

namespace malconv {

inline constexpr std::size_t window = 500, dimensions = 8;

// [symbol][dimension], then [position][dimension][filter] and [filter] for both convolutions.
enum Part { embedding, signal_weight, gate_weight, signal_bias, gate_bias };

[[nodiscard]] std::unique_ptr<Kernel> make_kernel(Weights weights);

}  // namespace malconv

}  // namespace malrefine::learn
