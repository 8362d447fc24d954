#include "learn/classifier.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <tbb/task_arena.h>

#include <cmath>
#include <format>
#include <numeric>
#include <ranges>

#include "base/parallel.h"
#include "base/progress.h"

namespace malrefine::learn {
namespace {

using stream::Stream;

Forward bind_to(const Architecture& architecture, const Parameters& parameters) {
  const TorchScope scope;
  const at::NoGradGuard no_gradients;
  return architecture.bind(parameters);
}

class Classifier final : public detect::Detector {
 public:
  Classifier(const Architecture& architecture, const Parameters& parameters,
             std::vector<std::string> classes, Encoder encoder)
      : classes_(std::move(classes)),
        encoder_(std::move(encoder)),
        forward_(bind_to(architecture, parameters)),
        scores_together_(architecture.scores_together && device().is_cpu()) {}

  [[nodiscard]] const std::vector<std::string>& classes() const override { return classes_; }
  [[nodiscard]] bool reads_whole_files() const override { return encoder_.reads_whole_files(); }

  [[nodiscard]] Result<std::size_t> check(const Stream& stream) const override {
    return encoder_.check(stream);
  }

  [[nodiscard]] Result<detect::Logits> logits(std::span<const Stream> streams) const override {
    detect::Logits logits(streams.size());
    const auto groups = groups_of(streams);
    parallel_each(groups.size(), 1, [&](std::size_t group) {
      const TorchScope scope;
      const at::NoGradGuard no_gradients;
      std::vector<Symbols> samples;
      for (const std::size_t i : groups[group]) samples.push_back(encoder_.encode(streams[i]));
      const std::vector<float> rows = to_floats(forward_(samples));
      for (const auto& [i, row] :
           std::views::zip(groups[group], rows | std::views::chunk(classes_.size())))
        logits[i].assign_range(row);
    });
    const auto is_finite = [](double logit) { return std::isfinite(logit); };
    if (std::ranges::all_of(logits | std::views::join, is_finite)) return logits;
    return fail("the model's weights are so large that its scores overflow", "train it again");
  }

 private:
  // Streams that start alike are scored together, as a network may share work between near-copies.
  [[nodiscard]] std::vector<std::vector<std::size_t>> groups_of(
      std::span<const Stream> streams) const {
    constexpr std::size_t max_symbols = 100'000;  // this bounds a thread's memory
    std::vector<std::size_t> order(streams.size());
    std::ranges::iota(order, 0);
    std::size_t limit = 0;
    if (scores_together_) {
      std::ranges::sort(order, {}, [&](std::size_t i) -> auto& { return streams[i].tokens; });
      for (const Stream& stream : streams) limit += encoder_.rough_size(stream);
      limit = std::min(limit / tbb::this_task_arena::max_concurrency(), max_symbols);
    }
    std::vector<std::vector<std::size_t>> groups;
    for (std::size_t size = limit; const std::size_t i : order) {
      if (size >= limit) {
        groups.emplace_back();
        size = 0;
      }
      groups.back().push_back(i);
      size += encoder_.rough_size(streams[i]);
    }
    return groups;
  }

  std::vector<std::string> classes_;
  Encoder encoder_;
  Forward forward_;
  bool scores_together_;
};

class ClassifierTrainer {
 public:
  ClassifierTrainer(const Architecture& architecture, const detect::Training& training,
                    Encoder encoder)
      : architecture_(architecture),
        training_(training),
        encoder_(std::move(encoder)),
        parameters_(initial_parameters(
            architecture.layout(encoder_.alphabet_size(), std::ssize(training.classes)),
            Random(training.seed))),
        adam_(parameters_) {}

  Result<model::ModelFile> run() {
    std::vector<std::size_t> order(training_.train.size());
    std::ranges::iota(order, 0);
    const auto batches = order | std::views::chunk(architecture_.batch_size);
    const std::size_t usual_steps = std::max(1UZ, architecture_.max_epochs * batches.size());
    const std::size_t stretch =
        training_.max_epochs != 0 ? 1 : 1 + (architecture_.min_steps / usual_steps);
    const std::size_t epochs =
        training_.max_epochs != 0 ? training_.max_epochs : stretch * architecture_.max_epochs;
    const std::size_t steps = epochs * batches.size();
    Progress progress(std::format("training {}", architecture_.kind), steps);

    model::ModelFile file;
    double best_loss = INFINITY, done = 0;
    unsigned epoch = 0, best_epoch = 0;
    std::string remark;
    while (epoch < epochs && epoch - best_epoch < stretch * architecture_.patience) {
      Random(training_.seed).fork(++epoch).shuffle(order);
      for (const auto batch : batches) {
        step(batch, warm_up_and_decay((done++ + 0.5) / static_cast<double>(steps)));
        progress.advance(1, remark);
      }
      const Result<double> loss = validation_loss();
      if (!loss) break;
      remark = std::format("epoch {}, validation loss {:.4f}", epoch, *loss);
      if (*loss > best_loss) continue;
      best_loss = *loss;
      best_epoch = epoch;
      write_parameters(parameters_, file);
    }
    if (best_epoch == 0) return fail("training diverged", "try another seed");

    file.settings["kind"] = architecture_.kind;
    file.set("classes", training_.classes);
    file.set("epochs", epoch);
    file.set("best_epoch", best_epoch);
    file.set("validation_loss", best_loss);
    encoder_.write(file);
    return file;
  }

 private:
  // Deals the samples out, the longest first, so that the shards take about the same time.
  [[nodiscard]] std::vector<std::vector<const Stream*>> deal(std::span<std::size_t> batch) const {
    std::ranges::stable_sort(batch, std::greater{}, [&](std::size_t i) {
      return encoder_.rough_size(training_.train[i]);
    });
    const std::size_t count = std::min(batch.size(), device().is_cpu() ? architecture_.shards : 1);
    std::vector<std::vector<const Stream*>> shards(count);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const bool backwards = (i / count) % 2 == 1;
      shards[backwards ? count - 1 - (i % count) : i % count].push_back(&training_.train[batch[i]]);
    }
    return shards;
  }

  void step(std::span<std::size_t> batch, double share_of_rate) {
    const auto shards = deal(batch);
    const Forward forward = bind_to(architecture_, parameters_);
    const Gradient gradient = sharded_gradient(parameters_, shards.size(), [&](std::size_t shard) {
      std::vector<Symbols> samples;
      std::vector<std::int64_t> labels;
      for (const Stream* stream : shards[shard]) {
        samples.push_back(encoder_.encode(*stream));
        labels.push_back(static_cast<std::int64_t>(training_.class_of(*stream)));
      }
      return at::cross_entropy_loss(forward(samples), to_tensor(labels), {}, at::Reduction::Sum)
          .div(std::ssize(batch));
    });
    adam_.step(gradient, share_of_rate * architecture_.rate, architecture_.weight_decay);
  }

  // Without validation streams it is always 0, and the last epoch is kept.
  [[nodiscard]] Result<double> validation_loss() const {
    const Classifier classifier(architecture_, parameters_, training_.classes, encoder_);
    const auto logits = classifier.logits(training_.validation);
    if (!logits) return fail(logits);
    double loss = 0;
    for (const auto& [stream, row] : std::views::zip(training_.validation, *logits)) {
      const double most = std::ranges::max(row);
      double sum = 0;
      for (const double logit : row) sum += std::exp(logit - most);
      loss += most + std::log(sum) - row[training_.class_of(stream)];
    }
    return loss / std::max(1.0, static_cast<double>(logits->size()));
  }

  const Architecture& architecture_;
  const detect::Training& training_;
  Encoder encoder_;
  Parameters parameters_;
  Adam adam_;
};

}  // namespace

Result<model::ModelFile> train_classifier(const Architecture& architecture,
                                          const detect::Training& training) {
  if (training.train.empty() || training.classes.size() < 2)
    return fail("there is nothing to tell apart", "give samples of at least two classes");
  return Encoder::of(training, architecture.reads_bytes).and_then([&](const Encoder& encoder) {
    return ClassifierTrainer(architecture, training, encoder).run();
  });
}

Result<std::unique_ptr<detect::Detector>> load_classifier(const Architecture& architecture,
                                                          const model::ModelFile& file) {
  model::Reader reader(file);
  reader.require(file.kind() == architecture.kind, "kind");
  std::vector<std::string> classes = reader.words("classes");
  reader.require(classes.size() >= 2, "classes");
  Encoder encoder = Encoder::read(reader);
  const Parameters parameters =
      read_parameters(architecture.layout(encoder.alphabet_size(), std::ssize(classes)), reader);
  if (const auto read = reader.finish(); !read) return fail(read);
  return std::make_unique<Classifier>(architecture, parameters, std::move(classes),
                                      std::move(encoder));
}

}  // namespace malrefine::learn
