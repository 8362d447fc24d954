// The VAE's step through autograd: the way for a GPU, and the reference for the fused step.
#include <ATen/TensorOperators.h>
#include <ATen/core/grad_mode.h>
#include <ATen/ops/linear.h>

#include "learn/network.h"
#include "learn/vae_learner.h"

namespace malrefine::learn {
namespace {

Layout layout_of(VaeShape shape) {
  Layout layout;
  for (const VaeLayer& layer : shape.layers()) add_layer(layout, layer.name, layer.shape());
  return layout;
}

at::Tensor matrix_tensor(const Matrix& matrix) {
  return to_tensor(matrix.values).view({static_cast<std::int64_t>(matrix.rows), -1});
}

class AutogradLearner final : public VaeLearner {
 public:
  AutogradLearner(VaeShape shape, Random random)
      : shape_(shape),
        parameters_(initial_parameters(layout_of(shape), random)),
        adam_(parameters_) {}

  VaeTerms step(const VaeBatch& batch, double rate) override {
    VaeTerms terms;
    adam_.step(sharded_gradient(parameters_, 1, [&](std::size_t) { return loss(batch, terms); }),
               rate);
    return terms;
  }

  VaeTerms measure(const VaeBatch& batch) override {
    const TorchScope scope;
    const at::NoGradGuard no_gradient;
    VaeTerms terms;
    loss(batch, terms);
    return terms;
  }

  void read(model::Reader& reader) override {
    const TorchScope scope;
    for (const auto& [name, tensor] : read_parameters(layout_of(shape_), reader))
      parameters_.at(name).detach().copy_(tensor.detach());
    adam_.read(reader, "");
  }

  void write(model::ModelFile& file) const override {
    write_parameters(parameters_, file);
    adam_.write(file, "");
  }

 private:
  [[nodiscard]] at::Tensor through(std::span<const VaeLayer> layers, at::Tensor values) const {
    for (const VaeLayer& layer : layers) {
      values = at::linear(values, parameters_.at(layer.name + ".weight"),
                          parameters_.at(layer.name + ".bias"));
      if (layer.rectified) values = values.relu();
    }
    return values;
  }

  at::Tensor loss(const VaeBatch& batch, VaeTerms& terms) const {
    const std::size_t rows = batch.rows.size();
    Matrix clean(rows, shape_.width), noisy(rows, shape_.width), deviates(rows, shape_.latents);
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::copy(batch.data[batch.rows[row]], clean[row].begin());
      batch.draw(row, noisy[row], deviates[row]);
    }
    const auto layers = shape_.layers();
    const auto encoder = std::span(layers).first(VaeShape::posterior + 1);
    const auto halves = through(encoder, matrix_tensor(noisy)).chunk(2, 1);
    const at::Tensor& mean = halves[0];
    const at::Tensor log_variance =
        halves[1].clamp(VaeShape::least_log_variance, VaeShape::most_log_variance);
    const at::Tensor latents = mean + ((log_variance / 2).exp() * matrix_tensor(deviates));
    const at::Tensor rebuilt = through(std::span(layers).subspan(encoder.size()), latents);

    const at::Tensor error = (rebuilt - matrix_tensor(clean)).square().sum();
    const at::Tensor kl = (mean.square() + log_variance.exp() - 1 - log_variance) / 2;
    const at::Tensor penalty = kl.clamp_min(batch.free_bits).sum();
    terms = {.reconstruction = error.item<double>(),
             .kl = kl.sum().item<double>(),
             .penalty = penalty.item<double>()};
    return ((batch.weight * error) + (batch.beta * penalty)) / static_cast<double>(rows);
  }

  VaeShape shape_;
  Parameters parameters_;
  Adam adam_;
};

}  // namespace

std::unique_ptr<VaeLearner> autograd_learner(VaeShape shape, Random random) {
  return std::make_unique<AutogradLearner>(shape, random);
}

std::unique_ptr<VaeLearner> make_learner(VaeShape shape, std::size_t batch, Random random) {
  auto on_device = autograd_learner(shape, random);
  if (!device().is_cpu()) return on_device;
  model::ModelFile state;
  on_device->write(state);
  model::Reader reader(state);
  auto fused = fused_learner(shape, batch, Precision::fastest);
  fused->read(reader);
  return fused;
}

}  // namespace malrefine::learn
