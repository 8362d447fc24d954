#include "learn/trigram_network.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/linear.h>

#include <cmath>

#include "base/parallel.h"

namespace malrefine::learn {
namespace {

constexpr std::int64_t embedding_size = 300, taps = refiner::taps, filter_count = refiner::filters;

at::Tensor below_a_zero_row(const at::Tensor& rows) {
  return at::constant_pad_nd(rows, {0, 0, 1, 0});
}

refiner::Dense folded_dense(const Parameters& parameters, const std::string& name) {
  return {.weights = to_floats(parameters.at(name + ".weight").detach().t()),
          .bias = to_floats(parameters.at(name + ".bias"))};
}

}  // namespace

Layout trigram_layout(std::int64_t opcodes, std::int64_t hidden, std::int64_t classes) {
  Layout layout{{.name = "embedding", .shape = {opcodes, embedding_size}, .bound = 1}};
  add_layer(layout, "lower", {filter_count, embedding_size});
  // The kernels g_1 to g_3 of Equation 2, one below the other.
  layout.push_back({.name = "upper",
                    .shape = {taps * filter_count, filter_count},
                    .bound = 1 / std::sqrt(taps * filter_count)});
  add_layer(layout, "hidden", {hidden, filter_count});
  add_layer(layout, "output", {classes, hidden});
  return layout;
}

at::Tensor apply_dense(const Parameters& parameters, const std::string& name,
                       const at::Tensor& inputs) {
  return at::linear(inputs, parameters.at(name + ".weight"), parameters.at(name + ".bias"));
}

TrigramNetwork::TrigramNetwork(Parameters parameters) : parameters_(std::move(parameters)) {
  const TorchScope scope;
  const at::AutoGradMode recording(true);
  // An unknown mnemonic has a zero embedding, as nothing trains one. Padding has a zero output.
  const at::Tensor known = parameters_.at("embedding").slice(0, model::Vocabulary::unknown + 1);
  lower_ = below_a_zero_row(apply_dense(parameters_, "lower", below_a_zero_row(known)).relu());
  upper_ = at::linear(lower_, parameters_.at("upper")).view({-1, taps, filter_count});
  folded_ = {.convolution = refiner::Convolution::of(to_floats(upper_)),
             .hidden = folded_dense(parameters_, "hidden"),
             .output = folded_dense(parameters_, "output")};
}

at::Tensor TrigramNetwork::logits(std::span<const Symbols> samples,
                                  const at::Tensor& dropout) const {
  std::vector<std::int64_t> rows(samples.size() * taps * filter_count);
  parallel_each(samples.size(), 4, [&](std::size_t i) {
    const auto winners = refiner::winners(folded_.convolution, samples[i]);
    std::int64_t* row = &rows[i * taps * filter_count];
    for (std::size_t age = 0; age < taps; ++age)
      for (const refiner::Window trigram : winners)
        *row++ = static_cast<std::int64_t>(refiner::Convolution::index(trigram, age));
  });
  const at::Tensor terms =
      upper_.view({-1, filter_count}).gather(0, to_tensor(rows).view({-1, filter_count}));
  const at::Tensor pooled = terms.view({-1, taps, filter_count}).sum(1);
  const at::Tensor hidden = apply_dense(parameters_, "hidden", pooled).relu();
  return apply_dense(parameters_, "output", dropout.defined() ? hidden.mul(dropout) : hidden);
}

}  // namespace malrefine::learn
