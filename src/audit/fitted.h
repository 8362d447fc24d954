// All that an audit learns from its training rows: the six representations, and a LightGBM on each.
#pragma once

#include <map>

#include "audit/description.h"
#include "audit/escape.h"
#include "audit/settings.h"
#include "detect/forest.h"
#include "learn/flow.h"
#include "learn/pca.h"
#include "learn/vae.h"

namespace malrefine::audit {

// The representations, and after them the user's model, which has verdicts and no space of its own.
enum Space : std::uint8_t { full, pca, vae, vae_mandelbrot, vae_mandelbrot_flow, flow_only, own };
inline constexpr std::size_t spaces = own;
inline constexpr std::array<const char*, spaces + 1> space_names{
    "full", "pca", "vae", "vae_mandelbrot", "vae_mandelbrot_flow", "flow_only", "model"};

using Points = std::array<Matrix, spaces>;

// PINNFlow learns from labels, so LightGBM would trust its features too much on the rows that it
// learnt from. Each row therefore belongs to a fold, by its key, and is given the flow that was
// trained on the other folds. New rows are treated alike, so that their features look the same.
inline constexpr std::size_t folds = 3;

struct FlowHead {
  std::array<learn::Flow, folds> flows;
  detect::Forest with_latents, alone;

  // Fills the last two spaces from the others.
  void extend(Points& points, std::span<const std::uint64_t> keys) const;
};

struct Fitted {
  Description description;
  perturb::Probes probes;
  Matrix reference;  // raw training rows, among which neighbours are looked for

  learn::Pca components;
  learn::Vae encoder;
  Escape escape;
  std::array<detect::Forest, vae_mandelbrot_flow> forests;  // of the spaces without a flow
  FlowHead head;
  std::map<perturb::Probe, FlowHead> left_out;  // heads that never saw the probe
  bool leaves_probes_out = true;

  // Fills `pca`, `vae` and `vae_mandelbrot`.
  void embed(MatrixView scaled, Points& points) const;

  [[nodiscard]] std::vector<perturb::Probe> usable_probes() const;

  // A row's chance under a probe, which is the same at every intensity.
  [[nodiscard]] Random chance(perturb::Probe probe, std::uint64_t key) const {
    return Random(description.seed).fork(std::to_underlying(probe)).fork(key);
  }
};

// Trains on the training part, or takes what the folder of the audit has of that already.
[[nodiscard]] Result<Fitted> fit(const Samples& samples, const Description& description,
                                 const Settings& settings);

[[nodiscard]] Result<Fitted> open_fitted(const std::string& folder, const Listener& listener);

}  // namespace malrefine::audit
