// What lies between the VAE's training loop and the two ways of taking a step: hand-written
// gradients on the CPU, and autograd on libtorch's device. Both see the same noise and keep their
// state under the same names, so each can be checked against the other and resume from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>

#include "learn/vae.h"

namespace malrefine::learn {

struct VaeLayer {
  std::string name;  // of the tensors NAME.weight, with a row for each output, and NAME.bias
  std::size_t inputs = 0, outputs = 0;
  bool rectified = false;

  [[nodiscard]] model::Shape shape() const {
    return {static_cast<std::int64_t>(outputs), static_cast<std::int64_t>(inputs)};
  }
};

struct VaeShape {
  static constexpr std::size_t max_width = 1 << 16, max_latents = 256, max_epochs = 10000;
  // This layer gives the latent means and then the logarithms of their variances.
  static constexpr std::size_t posterior = 2;
  // Those are clamped, as a rare column can make them overflow.
  static constexpr float least_log_variance = -16, most_log_variance = 2;

  std::size_t width = 0, latents = 0;

  [[nodiscard]] std::array<VaeLayer, 6> layers() const;
};

// One latent's distribution, and its divergence from the standard normal.
struct Posterior {
  Posterior(float mean, float unclamped)
      : log_variance(
            std::clamp(unclamped, VaeShape::least_log_variance, VaeShape::most_log_variance)),
        deviation(std::exp(log_variance / 2)),
        kl(((mean * mean) + (deviation * deviation) - 1 - log_variance) / 2) {}

  float log_variance, deviation, kl;
};

struct VaeBatch {
  MatrixView data;
  std::span<const std::size_t> rows;
  Random random{0};
  float noise = 0, free_bits = 0, beta = 0, weight = 0;

  // The noisy input of the batch's row at `place`, and the deviates for its latents.
  void draw(std::size_t place, std::span<float> input, std::span<float> deviates) const;
};

// Sums over rows. The penalty is the KL with free bits.
struct VaeTerms {
  double reconstruction = 0, kl = 0, penalty = 0;

  VaeTerms& operator+=(const VaeTerms& other) {
    reconstruction += other.reconstruction;
    kl += other.kl;
    penalty += other.penalty;
    return *this;
  }
};

class VaeLearner {
 public:
  virtual ~VaeLearner() = default;

  // One step of Adam on the mean loss of a whole batch.
  virtual VaeTerms step(const VaeBatch& batch, double rate) = 0;
  // The same terms without a step, for a batch or fewer rows.
  [[nodiscard]] virtual VaeTerms measure(const VaeBatch& batch) = 0;

  // The parameters, and Adam's state as `Adam` names it. Faults stay in the reader.
  virtual void read(model::Reader& reader) = 0;
  virtual void write(model::ModelFile& file) const = 0;
};

// Its parameters are zero until it reads some.
[[nodiscard]] std::unique_ptr<VaeLearner> fused_learner(VaeShape shape, std::size_t batch,
                                                        Precision precision);
[[nodiscard]] std::unique_ptr<VaeLearner> autograd_learner(VaeShape shape, Random random);

// With fresh parameters: autograd where there is a GPU, and the fused one elsewhere.
[[nodiscard]] std::unique_ptr<VaeLearner> make_learner(VaeShape shape, std::size_t batch,
                                                       Random random);

void write_epochs(std::span<const VaeEpoch> epochs, model::ModelFile& file);
[[nodiscard]] std::vector<VaeEpoch> read_epochs(model::Reader& reader);

// The model: the encoder of a learner's state, with the KL and the variance of each latent on
// `rows`. Of the diagnostics it takes the epochs and the sizes.
[[nodiscard]] Result<model::ModelFile> vae_file(const model::ModelFile& state, VaeShape shape,
                                                const VaeDiagnostics& training, MatrixView rows);

}  // namespace malrefine::learn
