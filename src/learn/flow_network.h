// The two networks of PINNFlow, with hand-written gradients.
//
// The loss holds the gradient of u, so autograd would have to go back through a backward pass. But
// the residual is the derivative of u along (v, 1), and one tangent in that direction, sent forward
// through u, gives all that the second derivatives add.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "learn/dense.h"
#include "learn/flow.h"

namespace malrefine::learn {

// Its place among the parameters: a row of weights for each output, and then the bias.
struct FlowLayer {
  std::string name;
  std::size_t inputs = 0, outputs = 0, first = 0;

  [[nodiscard]] std::size_t middle() const { return first + (inputs * outputs); }
  [[nodiscard]] std::size_t end() const { return middle() + outputs; }

  template <class Values>
  [[nodiscard]] auto weights(Values& all) const {
    return std::span(all).subspan(first, inputs * outputs);
  }
  template <class Values>
  [[nodiscard]] auto bias(Values& all) const {
    return std::span(all).subspan(middle(), outputs);
  }
};

// Both networks read the latents and then the time, and have two hidden layers with tanh.
struct FlowNetwork {
  static constexpr std::size_t units = 64, depth = 3, euler_steps = 4;
  static constexpr std::size_t velocity = 0, potential = depth;  // their first layers

  // The prior of a latent has deviation 1. One beyond this counts as this, and NaN as 0.
  static constexpr float latent_limit = 32;

  // The parameters start as zeros.
  FlowNetwork(std::size_t latent_count, Precision chosen);

  // To be called when the parameters have changed.
  void pack();

  std::size_t latents;
  Precision precision;
  std::array<FlowLayer, 2 * depth> layers;
  std::vector<float> parameters;
  std::array<Factor, 2 * depth> forward, backward;
};

struct FlowPath {
  const float *start = nullptr, *end = nullptr;
  float time = 0;
  bool positive = false;
};

// The memory for one thread's work on a network, which it borrows.
class FlowPass {
 public:
  // No call may bring more than `rows`.
  [[nodiscard]] static std::unique_ptr<FlowPass> make(const FlowNetwork& network, std::size_t rows);
  virtual ~FlowPass() = default;

  virtual void features(MatrixView z, std::span<float> out) = 0;

  // The losses, summed over the paths. It writes the gradient of their mean total, shortened to
  // the options' limit.
  virtual FlowLoss learn(std::span<const FlowPath> paths, const FlowOptions& options,
                         std::span<float> gradient) = 0;
};

}  // namespace malrefine::learn
