#include "learn/malconv.h"

#include <ATen/ops/conv1d.h>

#include <cmath>
#include <numbers>

#include "learn/pooled.h"

namespace malrefine::learn {
namespace {

Layout malconv_layout(std::int64_t symbols) {
  using namespace malconv;
  const double bound = 1 / std::sqrt(window * dimensions);
  return {{.name = "embedding", .shape = {symbols, dimensions}, .bound = std::numbers::sqrt3},
          {.name = "signal.weight", .shape = {window, dimensions, row_width}, .bound = bound},
          {.name = "gate.weight", .shape = {window, dimensions, row_width}, .bound = bound},
          {.name = "signal.bias", .shape = {row_width}, .bound = bound},
          {.name = "gate.bias", .shape = {row_width}, .bound = bound}};
}

at::Tensor plain_malconv(const at::Tensor& embedded, std::span<const at::Tensor> parts) {
  using namespace malconv;
  const auto convolve = [&](Part weight, Part bias) {
    return at::conv1d(embedded, parts[weight].permute({2, 1, 0}), parts[bias], /*stride=*/window);
  };
  return convolve(signal_weight, signal_bias).mul(convolve(gate_weight, gate_bias).sigmoid());
}

constexpr Architecture malconv_architecture{
    .kind = "malconv",
    .reads_bytes = true,
    .max_epochs = 10,
    .min_steps = 100,
    .batch_size = 64,
    .shards = 2,
    .rate = 4e-3,
    .weight_decay = 1,
    .scores_together = true,
    .layout = [](auto symbols,
                 auto classes) { return malconv_network.layout_with_output(symbols, classes); },
    .bind = [](const Parameters& parameters) { return malconv_network.bind(parameters); }};

}  // namespace

const PooledNetwork malconv_network{.layout = malconv_layout,
                                    .make_kernel = malconv::make_kernel,
                                    .stride = malconv::window,
                                    .plain = plain_malconv};

Result<model::ModelFile> train_malconv(const detect::Training& training) {
  return train_classifier(malconv_architecture, training);
}

Result<std::unique_ptr<detect::Detector>> load_malconv(const model::ModelFile& file) {
  return load_classifier(malconv_architecture, file);
}

}  // namespace malrefine::learn
