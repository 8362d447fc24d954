#include "learn/pooled.h"

#include <ATen/core/grad_mode.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <ranges>

namespace malrefine::learn {
namespace {

constexpr std::int64_t symbols = 12, class_count = 3;

struct NetworkCase {
  std::string_view name;
  const PooledNetwork& network;
  std::vector<std::size_t> lengths;
};

// They lie on both sides of the reach of the TCN, of a window, and of the kernels' tiles.
std::vector<NetworkCase> cases() {
  std::vector<std::size_t> windows{1, 17, 499, 500, 501, 140'000};
  windows.resize(60, 2'400);
  return {{"tcn", tcn_network, {1, 2, 17, 63, 64, 700}}, {"malconv", malconv_network, windows}};
}

// The last one is a near-copy, so that work is shared.
std::vector<Symbols> samples_of(std::span<const std::size_t> lengths) {
  Random random(1);
  std::vector<Symbols> samples;
  for (const std::size_t length : lengths)
    for (model::Id& symbol : samples.emplace_back(length)) symbol = random.below(symbols);
  Symbols copy = samples.back();
  copy.erase(copy.begin() + 100);
  samples.push_back(copy);
  return samples;
}

Parameters parameters_of(const PooledNetwork& network) {
  return initial_parameters(network.layout_with_output(symbols, class_count), Random(2));
}

double tensor_error(const at::Tensor& got, const at::Tensor& want) {
  return got.sub(want).norm().div(want.norm()).item<double>();
}

class Pooled : public testing::Test {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

 private:
  TorchScope scope_;
};

TEST_F(Pooled, KernelsAgreeWithPlainConvolutionsOnEveryInstructionSet) {
  for (const auto& [name, network, lengths] : cases()) {
    const Parameters parameters = parameters_of(network);
    const auto samples = samples_of(lengths);
    const auto outcome_of = [&](const Forward& forward) {
      std::vector<at::Tensor> logits(3);
      // The plain form pads to the longest sample, which therefore goes apart.
      const std::array parts{std::span(samples).first(5), std::span(samples).subspan(5, 1),
                             std::span(samples).subspan(6)};
      const Gradient gradient = sharded_gradient(parameters, parts.size(), [&](std::size_t part) {
        logits[part] = forward(parts[part]);
        return logits[part].sub(1).square().sum();
      });
      return std::pair(logits, gradient.tensors);
    };
    const auto [want_logits, want_gradients] = outcome_of(network.bind_plain(parameters));

    hwy::SetSupportedTargetsForTest(0);
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(std::string(name) + " on " + hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
      // With bfloat16, a near-tie for a maximum may go to another position.
      const bool rounds = target <= HWY_AVX3_ZEN4;
      const auto [logits, gradients] = outcome_of(network.bind(parameters));
      for (std::size_t part = 0; part < 3; ++part)
        EXPECT_LT(tensor_error(logits[part], want_logits[part]), rounds ? 0.02 : 1e-5);
      for (const auto& [parameter, got, want] :
           std::views::zip(parameters | std::views::keys, gradients, want_gradients))
        EXPECT_LT(tensor_error(got, want), rounds ? 0.2 : 1e-4) << parameter;
    }
  }
}

TEST_F(Pooled, LogitsAreTheSameInAnyCompany) {
  if (!device().is_cpu()) GTEST_SKIP() << "a GPU scores samples one at a time";
  const at::NoGradGuard no_gradients;
  for (const auto& [name, network, lengths] : cases()) {
    const Forward forward = network.bind(parameters_of(network));
    const auto samples = samples_of(lengths);
    std::vector<float> alone;
    for (const Symbols& sample : samples) alone.append_range(to_floats(forward({&sample, 1})));
    EXPECT_EQ(to_floats(forward(samples)), alone) << name;
  }
}

TEST_F(Pooled, TcnSeesAcrossTheCutsOfALongSample) {
  const Forward forward = tcn_network.bind(parameters_of(tcn_network));
  const at::NoGradGuard no_gradients;
  const auto logits_with_motif_at = [&](std::size_t start) {
    Symbols sample(start + 300, 2);
    Random random(3);
    for (model::Id& symbol : std::span(sample).subspan(start, 100)) symbol = random.below(symbols);
    return to_floats(forward({&sample, 1}));
  };
  for (std::size_t start = 119'850; start < 120'010; start += 10)
    EXPECT_EQ(logits_with_motif_at(start), logits_with_motif_at(100)) << start;
}

}  // namespace
}  // namespace malrefine::learn
