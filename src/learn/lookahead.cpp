#include "learn/lookahead.h"

#include <format>
#include <ranges>

#include "base/parallel.h"
#include "base/progress.h"
#include "learn/calibrate.h"
#include "learn/cnn.h"
#include "learn/lookahead_policy.h"
#include "learn/network.h"
#include "learn/rollouts.h"
#include "refiner/lookahead.h"

namespace malrefine::learn {
namespace {

using stream::Stream;

constexpr std::size_t folds = 5, sheets_per_step = 4, lesson_length = 504;
constexpr std::size_t default_epochs = 40, default_min_steps = 500, default_max_steps = 3000,
                      steps_per_tuning_step = 25;
constexpr double peak_imitation_rate = 1e-2, tuning_rate = 1e-4;

class LookaheadTrainer {
 public:
  LookaheadTrainer(const detect::Training& training, const perturb::Families& families,
                   const perturb::Families& left_out, const LookaheadOptions& options)
      : streams_(training.train),
        vocabulary_(model::Vocabulary::of(streams_)),
        teacher_(streams_, vocabulary_, families, left_out),
        random_(training.seed),
        policy_(vocabulary_.size(), random_.fork(0)) {
    std::size_t tokens = 0;
    for (const Stream& stream : streams_) tokens += stream.size();
    memory_size_ = std::min(8 * tokens, std::size_t{options.memory_kib} << 10);
    const std::size_t steps_per_epoch = 1 + (tokens / (sheets_per_step * Sheet::size));
    steps_ = training.max_epochs != 0 ? training.max_epochs * steps_per_epoch
                                      : std::clamp(default_epochs * steps_per_epoch,
                                                   default_min_steps, default_max_steps);
  }

  // A memory that held the lesson itself would make all real code familiar, unlike any new
  // sample's. So the lessons come from one fold at a time, and the memory from the others.
  void learn_from_labels() {
    Progress progress("learning from labels", steps_);
    const std::size_t rounds = std::min(folds, streams_.size());
    for (std::size_t step = 0; step < steps_; ++step) {
      if (const std::size_t fold = step * rounds / steps_; step == 0 || fold != fold_)
        remember(fold);
      std::array<Sheet, sheets_per_step> sheets;
      parallel_each(sheets.size(), 1, [&](std::size_t i) {
        Random random = random_.fork(1).fork(step).fork(i);
        while (!sheets[i].is_full()) sheets[i].add(lesson(lesson_length, random));
      });
      for (const Sheet& sheet : sheets) {
        junk_seen_ += std::ranges::count(sheet.is_junk, 1);
        seen_ += std::ranges::count(sheet.is_lesson, 1);
      }
      const double done = (static_cast<double>(step) + 0.5) / static_cast<double>(steps_);
      const double loss = policy_.learn(sheets, peak_imitation_rate * warm_up_and_decay(done));
      progress.advance(1, std::format("loss {:.4f}", loss));
    }
  }

  [[nodiscard]] Result<> tune_by_reward(const detect::Detector* environment) {
    const std::size_t steps = 1 + (steps_ / steps_per_tuning_step);
    Progress progress("tuning by reward", steps);
    for (std::size_t step = 0; step < steps; ++step) {
      std::array<Sheet, sheets_per_step> sheets;
      std::array<Result<double>, sheets_per_step> rewards;
      parallel_each(sheets.size(), 1, [&](std::size_t i) {
        rewards[i] = fill_with_rewards(sheets[i], environment, random_.fork(2).fork(step).fork(i));
      });
      double mean = 0;
      for (const Result<double>& reward : rewards) {
        if (!reward) return fail(reward);
        mean += *reward / sheets_per_step;
      }
      policy_.learn(sheets, tuning_rate);
      rewards_.push_back(static_cast<float>(mean));
      progress.advance(1, std::format("reward {:.3f}", mean));
    }
    return {};
  }

  // With thresholds that remove nothing.
  [[nodiscard]] model::ModelFile file() {
    model::ModelFile file{.settings = {{"kind", "lookahead"}}};
    vocabulary_.write(file);
    policy_.write(file);
    remember(folds);
    file.blobs["memory"] = as_text(memory_.bytes());
    file.tensors["frequencies"] = {{refiner::Frequencies::slots}, teacher_.frequencies().rates()};
    file.tensors["reward_curve"] = {{std::ssize(rewards_)}, rewards_};
    file.set("junk_rate",
             std::clamp(static_cast<double>(junk_seen_) / static_cast<double>(seen_), 1e-3, 0.9));
    file.set("threshold", 1);
    file.set("threshold_with_operands", 1);
    return file;
  }

 private:
  void remember(std::size_t fold_left_out) {
    fold_ = fold_left_out;
    std::vector<std::span<const model::Id>> others;
    for (std::size_t i = 0; i < streams_.size(); ++i)
      if (i % folds != fold_) others.push_back(teacher_.ids(i));
    memory_ = refiner::Memory::of(others, memory_size_);
  }

  [[nodiscard]] Lesson lesson(std::size_t length, Random& random) const {
    const std::size_t in_fold = (streams_.size() - fold_ + folds - 1) / folds;
    const std::size_t index = fold_ + (folds * random.below(in_fold));
    return teacher_.lesson(index, length, memory_, Random(random.next()));
  }

  // The sheet gets one long lesson for the reward, and is then filled up for the labels alone.
  [[nodiscard]] Result<double> fill_with_rewards(Sheet& sheet, const detect::Detector* environment,
                                                 Random random) const {
    const Lesson first = lesson(Sheet::size, random);
    for (sheet.add(first); !sheet.is_full();) sheet.add(lesson(lesson_length, random));
    const std::vector<float> logits = policy_.logits(sheet);
    return roll_out(first, std::span(logits).first(first.perturbed.size()), environment, random)
        .transform([&](Rollouts&& rollouts) {
          sheet.reward_gradient = std::move(rollouts.gradient);
          sheet.reward_gradient.resize(Sheet::size);
          return rollouts.reward;
        });
  }

  std::span<const Stream> streams_;
  model::Vocabulary vocabulary_;
  Teacher teacher_;
  Random random_;
  LookaheadPolicy policy_;
  refiner::Memory memory_{0};
  std::size_t memory_size_ = 0, steps_ = 0, fold_ = 0;
  std::int64_t junk_seen_ = 0, seen_ = 0;
  std::vector<float> rewards_;
};

Result<std::unique_ptr<detect::Detector>> train_environment(detect::Training training) {
  if (training.classes.size() < 2) return nullptr;
  training.max_epochs = 2;
  return train_cnn(training).and_then(load_cnn);
}

}  // namespace

Result<model::ModelFile> train_lookahead(const detect::Training& training,
                                         const perturb::Families& families,
                                         const perturb::Families& left_out,
                                         const LookaheadOptions& options) {
  LookaheadTrainer trainer(training, families, left_out, options);
  const auto environment = train_environment(training);
  if (!environment) return fail(environment);
  trainer.learn_from_labels();
  if (const auto tuned = trainer.tune_by_reward(environment->get()); !tuned) return fail(tuned);

  model::ModelFile file = trainer.file();
  const auto refiner = refiner::load_lookahead(file);
  if (!refiner) return fail(refiner);
  const auto threshold = [&](bool with_code) {
    return choose_threshold(**refiner, training.validation, with_code, families,
                            options.max_real_removed, Random(training.seed).fork(3));
  };
  file.set("threshold", threshold(false));
  file.set("threshold_with_operands", threshold(true));
  file.set("max_real_removed", options.max_real_removed);
  return file;
}

}  // namespace malrefine::learn
