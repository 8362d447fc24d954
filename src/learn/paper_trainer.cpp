#include "learn/paper_trainer.h"

#include <ATen/ops/cross_entropy_loss.h>

#include <format>
#include <numeric>
#include <ranges>

#include "base/parallel.h"
#include "base/sha256.h"
#include "learn/paper_policy.h"

namespace malrefine::learn {
namespace {

using refiner::Example;

constexpr double environment_rate = 1e-3, policy_rate = 1e-4, joint_gamma = 0.1, dropout = 0.5;
constexpr std::int64_t hidden_units = 64;
constexpr std::size_t paper_batch_size = 32, curve_points = 200;

enum Use : std::uint8_t { environment_weights, policy_weights, shuffling, dropping, sampling };

Random chance(const detect::Training& training, Use use, std::size_t step = 0) {
  return Random(training.seed).fork(use).fork(step);
}

model::Tensor tensor_of(std::vector<float> values) {
  return {.shape = {std::ssize(values)}, .values = std::move(values)};
}

model::Tensor curve_of(std::span<const float> rewards) {
  std::vector<float> means;
  for (const auto part : rewards | std::views::chunk((rewards.size() / curve_points) + 1))
    means.push_back(std::reduce(part.begin(), part.end()) / static_cast<float>(part.size()));
  return tensor_of(std::move(means));
}

}  // namespace

PaperTrainer::PaperTrainer(const detect::Training& training, const PaperOptions& options)
    : training_(training),
      options_(options),
      vocabulary_(model::Vocabulary::of(training.train)),
      batches_((training.train.size() + paper_batch_size - 1) / paper_batch_size),
      candidates_(new_candidates()) {
  const unsigned most = training.max_epochs != 0 ? training.max_epochs : UINT_MAX;
  ends_[0] = batches_ * std::min(options.environment_epochs, most);
  ends_[1] = ends_[0] + (batches_ * std::min(options.policy_epochs, most));
  ends_[2] = ends_[1] + (batches_ * std::min(options.joint_epochs, most));
}

std::vector<PaperTrainer::Candidate> PaperTrainer::new_candidates() const {
  const Layout layout = trigram_layout(static_cast<std::int64_t>(vocabulary_.size()), hidden_units,
                                       std::ssize(training_.classes));
  std::vector<Candidate> candidates;
  for (const double beta : options_.beta ? std::vector{*options_.beta} : std::vector{0.4, 0.7}) {
    candidates.push_back(
        {.beta = beta,
         .environment = {layout, environment_rate, chance(training_, environment_weights)},
         .policy = {policy_layout(), policy_rate, chance(training_, policy_weights)}});
  }
  return candidates;
}

Example PaperTrainer::example_of(const stream::Stream& stream) const {
  return {.ids = vocabulary_.encode(stream, training_.max_length),
          .label = training_.class_of(stream)};
}

std::vector<Example> PaperTrainer::next_batch() {
  if (order_.empty() || done_ % batches_ == 0) {
    order_.resize(training_.train.size());
    std::ranges::iota(order_, 0);
    chance(training_, shuffling, done_ / batches_).shuffle(order_);
  }
  std::vector<Example> batch;
  for (std::size_t i = done_ % batches_ * paper_batch_size;
       i < order_.size() && batch.size() < paper_batch_size; ++i)
    batch.push_back(example_of(training_.train[order_[i]]));
  return batch;
}

double PaperTrainer::update_environment(Candidate& candidate, std::span<const Example> batch,
                                        double gamma) const {
  std::vector<Symbols> samples;
  std::vector<std::int64_t> labels;
  for (const auto& [ids, label] : batch) {
    samples.push_back(ids);
    labels.push_back(static_cast<std::int64_t>(label));
  }
  Random random = chance(training_, dropping, done_);
  std::vector<float> kept(batch.size() * hidden_units);
  for (float& factor : kept) factor = random.chance(dropout) ? 0 : 1 / (1 - dropout);

  const Gradient gradient = sharded_gradient(candidate.environment.parameters(), 1, [&](auto) {
    const at::Tensor factors = to_tensor(kept).view({-1, hidden_units});
    return at::cross_entropy_loss(candidate.network().logits(samples, factors), to_tensor(labels));
  });
  candidate.environment.update(gradient, gamma);
  candidate.cached_network.reset();
  return gradient.loss;
}

void PaperTrainer::update_policy(Candidate& candidate, std::span<const Example> batch,
                                 bool jointly) const {
  const PolicyNetwork policy(candidate.policy.parameters(), candidate.network());
  const auto experience =
      refiner::reinforce(policy.folded(), candidate.network().folded(), batch, candidate.beta,
                         options_.rollouts, chance(training_, sampling, done_));
  candidate.rewards.push_back(static_cast<float>(experience.reward));
  candidate.policy.update(policy.gradient(experience.gradient), jointly ? joint_gamma : 1);
  if (jointly) update_environment(candidate, experience.refined, joint_gamma);
}

std::string PaperTrainer::step() {
  const std::vector<Example> batch = next_batch();
  if (done_ < ends_[0]) {
    const double loss = update_environment(candidates_.front(), batch, 1);
    if (++done_ == ends_[0]) {
      model::ModelFile trained;
      candidates_.front().environment.write(trained, "");
      model::Reader reader(trained);
      candidates_.back().environment.read(reader, "");
    }
    return std::format("environment, loss {:.3f}", loss);
  }
  const bool jointly = done_ >= ends_[1];
  parallel_each(candidates_.size(), 1,
                [&](std::size_t i) { update_policy(candidates_[i], batch, jointly); });
  ++done_;
  std::string remark = jointly ? "joint, reward" : "policy, reward";
  for (const Candidate& candidate : candidates_)
    remark += std::format(" {:.3f}", candidate.rewards.back());
  return remark;
}

const std::string& PaperTrainer::fingerprint() const {
  if (!fingerprint_.empty()) return fingerprint_;
  std::string all = std::format("{} {} {} {} {} {} {}", training_.seed, options_.beta.value_or(-1),
                                options_.rollouts, ends_, training_.train.size(), training_.classes,
                                vocabulary_.words());
  for (const auto streams : {training_.train, training_.validation}) {
    for (const stream::Stream& stream : streams) {
      const auto [ids, label] = example_of(stream);
      all += std::format(" {} {}", label, sha256(std::as_bytes(std::span(ids))));
    }
  }
  return fingerprint_ = sha256(as_bytes(all));
}

model::ModelFile PaperTrainer::checkpoint() const {
  model::ModelFile file{.settings = {{"kind", "paper-checkpoint"}, {"run", fingerprint()}}};
  file.settings["step"] = std::to_string(done_);
  for (const auto& [i, candidate] : std::views::enumerate(candidates_)) {
    candidate.environment.write(file, std::format("{}.environment.", i));
    candidate.policy.write(file, std::format("{}.policy.", i));
    file.tensors[std::format("{}.rewards", i)] = tensor_of(candidate.rewards);
  }
  return file;
}

bool PaperTrainer::resume(const model::ModelFile& checkpoint) {
  model::Reader reader(checkpoint);
  reader.require(reader.text("run") == fingerprint(), "run");
  const std::int64_t done = reader.integer("step", 0, static_cast<std::int64_t>(steps()));
  const auto rewards = std::max<std::int64_t>(done - static_cast<std::int64_t>(ends_[0]), 0);
  std::vector<Candidate> candidates = new_candidates();
  for (auto&& [i, candidate] : std::views::enumerate(candidates)) {
    candidate.environment.read(reader, std::format("{}.environment.", i));
    candidate.policy.read(reader, std::format("{}.policy.", i));
    candidate.rewards.assign_range(reader.tensor(std::format("{}.rewards", i), {rewards}));
  }
  if (!reader.finish()) return false;
  candidates_ = std::move(candidates);
  done_ = done;
  order_.clear();
  return true;
}

double PaperTrainer::validate(const Candidate& candidate) const {
  const auto streams = training_.validation.empty() ? training_.train : training_.validation;
  const TrigramNetwork& environment = candidate.network();
  const PolicyNetwork policy(candidate.policy.parameters(), environment);
  std::vector<double> scores(streams.size());
  parallel_each(streams.size(), 16, [&](std::size_t i) {
    const auto [ids, label] = example_of(streams[i]);
    const std::vector<float> chances = refiner::removal_chances(policy.folded(), ids);
    Symbols kept;
    for (std::size_t t = 0; t < ids.size(); ++t)
      if (chances[t] <= refiner::removal_threshold) kept.push_back(ids[t]);
    scores[i] = environment.folded().log_likelihood(kept, label);
  });
  return std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
}

model::ModelFile PaperTrainer::finish() const {
  std::vector<double> scores;
  scores.reserve(candidates_.size());
  for (const Candidate& candidate : candidates_) scores.push_back(validate(candidate));
  const std::size_t chosen = std::ranges::max_element(scores) - scores.begin();
  const Candidate& best = candidates_[chosen];

  model::ModelFile file{.settings = {{"kind", "paper"}}};
  vocabulary_.write(file);
  file.set("classes", training_.classes);
  file.set("beta", best.beta);
  file.set("rollouts", options_.rollouts);
  file.set("validation_log_likelihood", scores[chosen]);
  file.tensors["reward_curve"] = curve_of(best.rewards);
  write_parameters(best.environment.parameters(), file, "environment.");
  PolicyNetwork(best.policy.parameters(), best.network()).write(file);
  return file;
}

}  // namespace malrefine::learn
