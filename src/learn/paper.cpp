#include "learn/paper.h"

#include <chrono>
#include <filesystem>
#include <format>

#include "base/progress.h"
#include "learn/paper_trainer.h"

namespace malrefine::learn {
namespace {

using Clock = std::chrono::steady_clock;

Result<> check_paper_training(const detect::Training& training, const PaperOptions& options) {
  constexpr unsigned most_rollouts = 256;
  if (training.train.empty() || training.classes.size() < 2) {
    return fail("the paper's reward needs a classifier, and there is nothing to tell apart",
                "give samples of at least two classes");
  }
  if (options.beta && !(*options.beta >= 0 && *options.beta <= 1))
    return fail(std::format("beta is {}", *options.beta), "give a weight from 0 to 1");
  if (options.rollouts < 2 || options.rollouts > most_rollouts) {
    return fail(std::format("the baseline cannot be the mean of {} rollouts", options.rollouts),
                std::format("ask for 2 to {}", most_rollouts));
  }
  return {};
}

}  // namespace

Result<model::ModelFile> train_paper(const detect::Training& training,
                                     const PaperOptions& options) {
  if (const auto valid = check_paper_training(training, options); !valid) return fail(valid);
  const std::string& path = options.checkpoint;
  PaperTrainer trainer(training, options);
  if (!path.empty())
    if (const auto checkpoint = model::load(path)) trainer.resume(*checkpoint);

  Progress progress("training the refiner", trainer.steps() - trainer.done());
  const std::chrono::duration<double> interval(options.checkpoint_seconds);
  // The first is written at once, so that a path that cannot be written costs no time.
  std::optional<Clock::time_point> saved_at;
  while (trainer.done() < trainer.steps()) {
    progress.advance(1, trainer.step());
    if (path.empty() || (saved_at && Clock::now() - *saved_at < interval)) continue;
    if (const auto saved = model::save(trainer.checkpoint(), path); !saved) {
      return fail(std::format("checkpoint {:?}: {}", path, saved.error().cause),
                  saved.error().remedy);
    }
    saved_at = Clock::now();
  }
  model::ModelFile file = trainer.finish();
  std::error_code absent;
  if (!path.empty()) std::filesystem::remove(path, absent);
  return file;
}

}  // namespace malrefine::learn
