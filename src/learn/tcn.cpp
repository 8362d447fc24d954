#include "learn/tcn.h"

#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv1d.h>

#include <cmath>
#include <numbers>

#include "learn/pooled.h"

namespace malrefine::learn {
namespace {

Layout tcn_layout(std::int64_t symbols) {
  using namespace tcn;
  const double bound = 1 / std::sqrt(taps * row_width);
  return {{.name = "embedding", .shape = {symbols, row_width}, .bound = std::numbers::sqrt3},
          {.name = "layers.weight", .shape = {layers, taps, row_width, row_width}, .bound = bound},
          {.name = "layers.bias", .shape = {layers, row_width}, .bound = bound}};
}

at::Tensor plain_tcn(const at::Tensor& embedded, std::span<const at::Tensor> parts) {
  const auto convolve = [&](const at::Tensor& input, std::int64_t layer) {
    const auto dilation = static_cast<std::int64_t>(tcn::dilation(layer));
    return at::conv1d(at::constant_pad_nd(input, {dilation, 0}),
                      parts[tcn::weight][layer].permute({2, 1, 0}), parts[tcn::bias][layer],
                      /*stride=*/1, /*padding=*/at::IntArrayRef{0}, dilation)
        .relu();
  };
  at::Tensor block = embedded;
  for (std::int64_t layer = 0; std::cmp_less(layer, tcn::layers); layer += 2)
    block = convolve(convolve(block, layer), layer + 1).add(block).relu();
  return block;
}

constexpr Architecture tcn_architecture{
    .kind = "tcn",
    .max_epochs = 4,
    .min_steps = 100,
    .batch_size = 16,
    .shards = 4,
    .rate = 3e-3,
    .scores_together = true,
    .layout = [](auto symbols,
                 auto classes) { return tcn_network.layout_with_output(symbols, classes); },
    .bind = [](const Parameters& parameters) { return tcn_network.bind(parameters); }};

}  // namespace

const PooledNetwork tcn_network{
    .layout = tcn_layout, .make_kernel = tcn::make_kernel, .stride = 1, .plain = plain_tcn};

Result<model::ModelFile> train_tcn(const detect::Training& training) {
  return train_classifier(tcn_architecture, training);
}

Result<std::unique_ptr<detect::Detector>> load_tcn(const model::ModelFile& file) {
  return load_classifier(tcn_architecture, file);
}

}  // namespace malrefine::learn
