// PINNFlow: a velocity v(z, t) and a risk potential u(z, t) along the straight paths from latent
// rows to their perturbed copies. The residual R = du/dt + v . grad u is how fast the risk changes
// for a row that moves with the flow, and training keeps it small.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/matrix.h"
#include "base/random.h"
#include "model/model_file.h"

namespace malrefine::learn {

struct FlowData {
  MatrixView start;
  // One for each probe, row for row; equal to the start where the probe leaves a row alone. With
  // none, no row moves.
  std::vector<MatrixView> ends;
  std::span<const std::uint8_t> positive;  // for each row of `start`
  std::span<const std::size_t> rows;       // those to train on
};

struct FlowOptions {
  std::size_t epochs = 25;
  std::size_t batch = 0;      // 0 chooses it by the number of rows
  double rate = 5e-3;         // of Adam; it falls linearly to zero
  double gradient_limit = 1;  // on its length, so that an outlier cannot stall Adam
  double residual_weight = 0.5, energy_weight = 1e-4;
};

// Runs on the calling thread. Flows from one `random` start from the same weights, so that their
// features can share columns.
[[nodiscard]] Result<model::ModelFile> train_flow(const FlowData& data, const FlowOptions& options,
                                                  Random random);

// Means over the rows of an epoch. Only the total is weighted.
struct FlowLoss {
  double total = 0, transition = 0, bce = 0, residual = 0, energy = 0;
};

struct FlowNetwork;

class Flow {
 public:
  // Sigmoid of u, |R|, |v|, |grad u| and du/dt at t = 0, and how far v carries the row by t = 1.
  enum Feature { risk, residual, velocity, gradient, displacement, risk_rate };
  static constexpr std::array<std::string_view, 6> feature_names{
      "risk", "residual", "velocity", "gradient", "displacement", "risk_rate"};

  [[nodiscard]] static Result<Flow> load(const model::ModelFile& file);

  [[nodiscard]] std::size_t latents() const;
  [[nodiscard]] std::span<const FlowLoss> curves() const { return curves_; }  // for each epoch

  // `z` is `latents()` wide. Runs on the calling thread, and may be called from several. The
  // features of a row depend on that row alone, and are finite whatever it holds.
  [[nodiscard]] Matrix features(MatrixView z) const;

 private:
  std::shared_ptr<const FlowNetwork> network_;
  std::vector<FlowLoss> curves_;
};

}  // namespace malrefine::learn
