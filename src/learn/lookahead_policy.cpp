#include "learn/lookahead_policy.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/embedding.h>

#include "learn/network.h"
#include "refiner/lookahead_network.h"

namespace malrefine::learn {
namespace {

using Network = refiner::LookaheadNetwork;
constexpr std::int64_t channels = Network::channels, clue_count = refiner::clue_count;
constexpr std::int64_t sheet_rows = Sheet::size + (2 * Network::reach);
constexpr double weight_decay = 0.02;
// The reward of one lesson against the cross-entropy of one instruction.
constexpr double reward_weight = 20;

Layout lookahead_layout(std::int64_t vocabulary_size) {
  // Clues start at zero, so that one which training never meets has no effect later.
  return {{"mnemonics", {vocabulary_size, channels}, 0.5},
          {"clues", {clue_count, channels}},
          {"weights", {Network::layers, Network::taps, channels, channels}, 0.08},
          {"biases", {Network::layers, channels}},
          {"output", {channels}, 0.1},
          {"output_bias", {1}}};
}

at::Tensor lookahead_forward(const Parameters& parameters, const Sheet& sheet) {
  std::vector<std::int64_t> ids(sheet_rows, model::Vocabulary::padding);
  std::ranges::copy(sheet.ids, ids.begin() + Network::reach);
  std::vector<float> bits(sheet_rows * clue_count);
  for (std::size_t i = 0; i < sheet.clues.size(); ++i)
    for (refiner::Clues left = sheet.clues[i]; left != 0; left &= left - 1)
      bits[((i + Network::reach) * clue_count) + std::countr_zero(left)] = 1;

  // Rows of channels, seen as an image of height one with its channels last, which is the fast way.
  at::Tensor h = at::embedding(parameters.at("mnemonics"), to_tensor(ids))
                     .addmm(to_tensor(bits).view({sheet_rows, clue_count}), parameters.at("clues"))
                     .view({1, 1, sheet_rows, channels})
                     .permute({0, 3, 1, 2});
  // Zeros at the ends reach only the extra rows, which are dropped.
  for (std::int64_t layer = 0; layer < Network::layers; ++layer) {
    const std::int64_t dilation = Network::dilations[layer];
    const at::Tensor weights = parameters.at("weights")[layer].permute({2, 1, 0}).unsqueeze(2);
    h = h.add(at::conv2d(h, weights, parameters.at("biases")[layer], {1, 1},
                         at::IntArrayRef{0, dilation}, {1, dilation})
                  .relu_());
  }
  return h.permute({0, 2, 3, 1})
      .reshape({sheet_rows, channels})
      .mv(parameters.at("output"))
      .narrow(0, Network::reach, std::ssize(sheet.ids))
      .add(parameters.at("output_bias"));
}

}  // namespace

void Sheet::add(const Lesson& lesson) {
  for (std::size_t i = 0; i < lesson.ids.size() + Network::reach && !is_full(); ++i) {
    const bool inside = i < lesson.ids.size();
    ids.push_back(inside ? lesson.ids[i] : model::Vocabulary::padding);
    clues.push_back(inside ? lesson.clues[i] : 0);
    is_junk.push_back(inside && lesson.is_junk[i] != 0 ? 1 : 0);
    is_lesson.push_back(inside ? 1 : 0);
  }
}

struct LookaheadPolicy::State {
  Parameters parameters;
  Adam adam{parameters};
};

LookaheadPolicy::LookaheadPolicy(std::size_t vocabulary_size, Random random) {
  const TorchScope scope;
  state_ = std::make_unique<State>(
      initial_parameters(lookahead_layout(static_cast<std::int64_t>(vocabulary_size)), random));
}

LookaheadPolicy::~LookaheadPolicy() = default;

std::vector<float> LookaheadPolicy::logits(const Sheet& sheet) const {
  const TorchScope scope;
  const at::NoGradGuard no_gradient;
  return to_floats(lookahead_forward(state_->parameters, sheet));
}

double LookaheadPolicy::learn(std::span<const Sheet> sheets, double rate) {
  const TorchScope scope;
  const Gradient gradient = sharded_gradient(state_->parameters, sheets.size(), [&](std::size_t i) {
    const Sheet& sheet = sheets[i];
    const at::Tensor logits = lookahead_forward(state_->parameters, sheet);
    at::Tensor loss = at::binary_cross_entropy_with_logits(
        logits, to_tensor(sheet.is_junk), to_tensor(sheet.is_lesson), {}, at::Reduction::Sum);
    if (!sheet.reward_gradient.empty())
      loss = loss.sub(logits.dot(to_tensor(sheet.reward_gradient)), reward_weight);
    return loss.div(static_cast<double>(sheets.size() * Sheet::size));
  });
  state_->adam.step(gradient, rate, weight_decay);
  return gradient.loss;
}

void LookaheadPolicy::write(model::ModelFile& file) const {
  const TorchScope scope;
  write_parameters(state_->parameters, file);
}

}  // namespace malrefine::learn
