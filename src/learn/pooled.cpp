#include "learn/pooled.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/custom_function.h>

#include <ranges>

namespace malrefine::learn {
namespace {

using torch::autograd::AutogradContext;
using Tensors = std::vector<at::Tensor>;

std::span<float> values_of(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

// All that the way back needs.
struct Pass : torch::CustomClassHolder {
  std::shared_ptr<const Kernel> kernel;
  std::vector<Symbols> samples;
  Features features;
};

struct KernelStep : torch::autograd::Function<KernelStep> {
  static at::Tensor forward(AutogradContext* context, at::TensorList parts,
                            const c10::intrusive_ptr<Pass>& pass) {
    context->save_for_backward(parts.vec());
    context->saved_data["pass"] = at::IValue::make_capsule(pass);
    return to_tensor(pass->features.values).view({-1, row_width});
  }

  static Tensors backward(AutogradContext* context, const Tensors& above) {
    Tensors gradients;
    std::vector<std::span<float>> out;
    for (const at::Tensor& part : context->get_saved_variables())
      out.push_back(values_of(gradients.emplace_back(at::zeros_like(part))));
    const auto pass = context->saved_data["pass"].toCapsule();
    static_cast<const Pass&>(*pass).features.backward(to_floats(above.front()), out);
    gradients.emplace_back();  // for the pass
    return gradients;
  }
};

Tensors parts_of(const PooledNetwork& network, const Parameters& parameters) {
  Tensors parts;
  for (const Parameter& part : network.layout(1)) parts.push_back(parameters.at(part.name));
  return parts;
}

at::Tensor output_layer(const at::Tensor& features, const Parameters& parameters) {
  return at::linear(features, parameters.at("output.weight"), parameters.at("output.bias"));
}

}  // namespace

Layout PooledNetwork::layout_with_output(std::int64_t symbols, std::int64_t classes) const {
  Layout whole = layout(symbols);
  add_layer(whole, "output", {classes, row_width});
  return whole;
}

Forward PooledNetwork::bind(const Parameters& parameters) const {
  if (!device().is_cpu()) return bind_plain(parameters);
  const Tensors parts = parts_of(*this, parameters);
  const std::shared_ptr<const Kernel> kernel = make_kernel(std::vector<std::span<const float>>(
      std::from_range, parts | std::views::transform(values_of)));

  return [parameters, parts, kernel](std::span<const Symbols> samples) {
    if (at::GradMode::is_enabled()) {
      const auto pass = c10::make_intrusive<Pass>();
      pass->kernel = kernel;
      pass->samples.assign_range(samples);
      pass->features = kernel->run(pass->samples, true);
      return output_layer(KernelStep::apply(at::TensorList(parts), pass), parameters);
    }
    // Row by row, so that no sample's rounding depends on the others.
    Tensors logits;
    const Features features = kernel->run(samples, false);
    for (const std::span<const float> row : features.values | std::views::chunk(row_width))
      logits.push_back(output_layer(to_tensor(row).unsqueeze(0), parameters));
    return at::cat(logits);
  };
}

Forward PooledNetwork::bind_plain(const Parameters& parameters) const {
  return [this, parameters, parts = parts_of(*this, parameters)](std::span<const Symbols> samples) {
    const std::size_t longest =
        std::ranges::max(samples | std::views::transform(std::ranges::size));
    const std::size_t length = (longest + stride - 1) / stride * stride;
    std::vector<std::int64_t> padded;
    for (const Symbols& sample : samples) {
      padded.append_range(sample);
      padded.insert(padded.end(), length - sample.size(), -1);
    }
    const at::Tensor symbols = to_tensor(padded).view({std::ssize(samples), -1});
    const at::Tensor is_padding = symbols.lt(0).unsqueeze(1);
    const at::Tensor embedded = at::embedding(parts.front(), symbols.clamp_min(0))
                                    .transpose(1, 2)
                                    .masked_fill(is_padding, 0);
    const at::Tensor past_end = is_padding.slice(2, 0, {}, static_cast<std::int64_t>(stride));
    return output_layer(plain(embedded, parts).masked_fill(past_end, -INFINITY).amax(2),
                        parameters);
  };
}

}  // namespace malrefine::learn
