// The beta/denoising variational autoencoder, whose latent means are the audit's representation.
//
// A row's loss is weight · Σ (error)² + β · Σⱼ max(free bits, KLⱼ). The weight is 1 / (2 · mean
// squared error on the validation rows), which makes those rows likeliest under a Gaussian decoder.
// It follows that error while β rises, and is fixed from then on.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "base/random.h"
#include "learn/dense.h"
#include "model/model_file.h"

namespace malrefine::learn {

// The size of the latent and of PCA: the largest even number up to min(64, width / 2), or else 2.
[[nodiscard]] std::size_t default_latents(std::size_t width);

struct VaeOptions {
  std::size_t latents = 0;  // 0 for `default_latents`
  std::size_t epochs = 40;  // β rises over the first three eighths of them
  double beta = 0.5, free_bits = 0.01, noise = 0.03;
  double checkpoint_seconds = 30;
};

// Means over rows. The reconstruction is the squared error summed over features, without the
// weight, and the KL is in nats, without free bits.
struct VaeLosses {
  double loss = 0, reconstruction = 0, kl = 0;
};

struct VaeEpoch {
  double beta = 0, weight = 0;
  VaeLosses training, validation;
};

struct VaeDiagnostics {
  std::vector<VaeEpoch> epochs;
  double weight = 0;  // of the reconstruction, as chosen
  std::size_t training_rows = 0, validation_rows = 0, batch = 0;

  double kl_per_sample = 0, kl_per_dimension = 0;
  std::vector<double> kl, variance;  // for each latent; the variance is that of its mean over rows
  std::size_t active_at_1e3 = 0, active_at_1e2 = 0;  // latents with a variance above 1e-3 and 1e-2
  bool collapsed = false;  // under 0.02 nats for each latent, or none active at 1e-2
};

// Uses all threads, and takes its validation rows from `scaled`. Unless `checkpoint` is empty, the
// same run resumes from that file, which is removed at the end.
[[nodiscard]] Result<model::ModelFile> train_vae(MatrixView scaled, const VaeOptions& options,
                                                 Random random, const std::string& checkpoint);

class Vae {
 public:
  [[nodiscard]] static Result<Vae> load(const model::ModelFile& file);

  [[nodiscard]] std::size_t width() const { return weights_.front().depth(); }
  [[nodiscard]] std::size_t latents() const { return weights_.back().lines(); }
  [[nodiscard]] const VaeDiagnostics& diagnostics() const { return diagnostics_; }

  // The latent means, in single precision, on the calling thread. Each depends on its row alone.
  [[nodiscard]] Matrix encode(MatrixView scaled) const;

 private:
  std::array<Factor, 3> weights_;
  std::array<std::vector<float>, 3> biases_;
  VaeDiagnostics diagnostics_;
};

}  // namespace malrefine::learn
