#include "learn/q_network.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/linear.h>

#include "learn/network.h"

namespace malrefine::learn {
namespace {

constexpr std::int64_t q_hidden_units = 32, q_batch_size = 32;
constexpr std::size_t memory_size = 4096;
constexpr unsigned steps_per_target = 50;
constexpr double q_rate = 3e-3, discount = 0.3;

using Block = QNetwork::Block;

at::Tensor q_forward(const Parameters& parameters, std::span<const Block> blocks) {
  std::vector<float> flat;
  flat.reserve(blocks.size() * QNetwork::inputs);
  for (const Block& block : blocks) flat.append_range(block);
  const auto layer = [&](const at::Tensor& input, const std::string& name) {
    return at::linear(input, parameters.at(name + ".weight"), parameters.at(name + ".bias"));
  };
  return layer(layer(to_tensor(flat).view({-1, QNetwork::inputs}), "hidden").relu(), "value");
}

// The blocks of a batch of actions.
class Actions {
 public:
  void add(std::span<const Block> blocks) {
    for (const Block& block : blocks) {
      blocks_.push_back(block);
      owners_.push_back(count_);
      shares_.push_back(1.0F / static_cast<float>(blocks.size()));
    }
    ++count_;
  }

  // A row for each action; zeros for one without blocks.
  [[nodiscard]] at::Tensor values(const Parameters& parameters) const {
    const at::Tensor each = q_forward(parameters, blocks_).mul(to_tensor(shares_).unsqueeze(1));
    return each.new_zeros({count_, each.size(1)}).index_add(0, to_tensor(owners_), each);
  }

 private:
  std::vector<Block> blocks_;
  std::vector<std::int64_t> owners_;
  std::vector<float> shares_;
  std::int64_t count_ = 0;
};

Parameters frozen_copy(const Parameters& parameters) {
  Parameters copy;
  for (const auto& [name, tensor] : parameters) copy[name] = tensor.detach().clone();
  return copy;
}

Parameters initial(std::size_t choices, Random random) {
  Layout layout;
  add_layer(layout, "hidden", {q_hidden_units, QNetwork::inputs});
  add_layer(layout, "value", {static_cast<std::int64_t>(choices), q_hidden_units});
  return initial_parameters(layout, random);
}

}  // namespace

struct QNetwork::State {
  Random random;
  Parameters online, target = frozen_copy(online);
  Adam adam{online};
  std::vector<Transition> memory;
  std::size_t remembered = 0, steps = 0;
};

QNetwork::QNetwork(std::size_t choices, Random random) {
  const TorchScope scope;
  state_ = std::make_unique<State>(random.fork(0), initial(choices, random.fork(1)));
}

QNetwork::~QNetwork() = default;

std::vector<float> QNetwork::values(std::span<const Block> blocks) const {
  const TorchScope scope;
  const at::NoGradGuard no_gradient;
  return to_floats(q_forward(state_->online, blocks));
}

void QNetwork::remember(Transition transition) {
  auto& memory = state_->memory;
  if (memory.size() < memory_size) memory.emplace_back();
  memory[state_->remembered++ % memory_size] = std::move(transition);
}

void QNetwork::learn() {
  State& state = *state_;
  if (state.memory.empty()) return;
  Actions taken, next;
  std::vector<std::int64_t> choices;
  std::vector<float> rewards;
  for (std::int64_t i = 0; i < q_batch_size; ++i) {
    const Transition& transition = state.random.pick(state.memory);
    taken.add(transition.blocks);
    next.add(transition.next);
    choices.push_back(static_cast<std::int64_t>(transition.choice));
    rewards.push_back(transition.reward);
  }

  const TorchScope scope;
  const auto loss = [&](std::size_t) {
    const at::Tensor wanted = to_tensor(rewards).add(next.values(state.target).amax(1), discount);
    const at::Tensor valued = taken.values(state.online).gather(1, to_tensor(choices).unsqueeze(1));
    return at::huber_loss(valued.squeeze(1), wanted);
  };
  state.adam.step(sharded_gradient(state.online, 1, loss), q_rate);
  if (++state.steps % steps_per_target == 0) state.target = frozen_copy(state.online);
}

}  // namespace malrefine::learn
