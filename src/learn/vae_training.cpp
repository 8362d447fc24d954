// The VAE's schedule, the choice of its weight, and checkpoints.
#include <algorithm>
#include <bit>
#include <cmath>
#include <filesystem>
#include <format>
#include <numeric>

#include "base/progress.h"
#include "base/sha256.h"
#include "base/stopwatch.h"
#include "learn/vae_learner.h"

namespace malrefine::learn {
namespace {

constexpr std::size_t min_rows = 4, max_validation_rows = 4096, max_measured_rows = 8192;
constexpr std::size_t least_batch = 2, most_batch = 512, least_steps = 16;
constexpr double peak_rate = 1e-3, warm_share = 15.0 / 40;

// The least is that of a decoder which only predicts the means of standardised columns. A larger
// error comes from outliers among the validation rows, and following it would collapse the latent.
constexpr double least_weight = 0.5, most_weight = 50;

// A standardised column of n rows stays within the root of n.
constexpr float max_value = 1e4;

enum RandomUse : std::uint64_t { split, parameters, order, training_noise, validation_noise };

Result<> check_vae_training(MatrixView scaled, VaeShape shape, const VaeOptions& options) {
  if (scaled.rows < min_rows) {
    return fail(std::format("the VAE has only {} rows to train on", scaled.rows),
                std::format("give it at least {}", min_rows));
  }
  if (shape.width == 0 || shape.width > VaeShape::max_width) {
    return fail(std::format("the VAE cannot take {} columns", shape.width),
                std::format("give it 1 to {}", VaeShape::max_width));
  }
  const auto is_size = [](double value) { return value >= 0 && value <= 100; };
  if (shape.latents > VaeShape::max_latents || options.epochs == 0 ||
      options.epochs > VaeShape::max_epochs ||
      !std::ranges::all_of(std::array{options.beta, options.free_bits, options.noise}, is_size)) {
    return fail("a setting of the VAE is out of range",
                std::format("give up to {} latents, 1 to {} epochs, and a beta, free bits and "
                            "noise from 0 to 100",
                            VaeShape::max_latents, VaeShape::max_epochs));
  }
  const auto values = scaled.values();
  const auto wild =
      std::ranges::find_if(values, [](float value) { return !(std::abs(value) <= max_value); });
  if (wild == values.end()) return {};
  return fail(std::format("column {} holds {}, which is too large for the VAE",
                          ((wild - values.begin()) % scaled.width) + 1, *wild),
              "standardise the columns first");
}

class Training {
 public:
  Training(MatrixView scaled, VaeShape shape, const VaeOptions& options, Random random)
      : scaled_(scaled), shape_(shape), options_(options), random_(random), rows_(scaled.rows) {
    std::ranges::iota(rows_, 0);
    random.fork(split).shuffle(rows_);
    record_.validation_rows = std::clamp<std::size_t>(scaled.rows / 10, 2, max_validation_rows);
    record_.training_rows = scaled.rows - record_.validation_rows;
    record_.batch =
        std::clamp(std::bit_floor(record_.training_rows / least_steps), least_batch, most_batch);
    restart();
  }

  [[nodiscard]] std::size_t epochs_left() const { return options_.epochs - record_.epochs.size(); }
  [[nodiscard]] std::size_t epoch_steps() const { return record_.training_rows / record_.batch; }

  // Tells apart runs that would differ.
  [[nodiscard]] std::string fingerprint() const {
    return std::format("{} {} {} {} {} {} {} {}", sha256(std::as_bytes(scaled_.values())),
                       shape_.width, shape_.latents, options_.epochs, options_.beta,
                       options_.free_bits, options_.noise, Random(random_).next());
  }

  [[nodiscard]] model::ModelFile checkpoint(const std::string& run) const {
    model::ModelFile file{.settings = {{"kind", "vae-checkpoint"}, {"run", run}}};
    learner_->write(file);
    write_epochs(record_.epochs, file);
    return file;
  }

  // A checkpoint of another run, or a damaged one, is ignored.
  void resume(const model::ModelFile& file, const std::string& run) {
    model::Reader reader(file);
    if (reader.text("run") != run) return;
    learner_->read(reader);
    record_.epochs = read_epochs(reader);
    if (!reader.finish() || record_.epochs.size() > options_.epochs) restart();
  }

  void run_epoch(Progress& progress) {
    const std::size_t done = record_.epochs.size(), steps = epoch_steps();
    const double warmth = std::min(1.0, static_cast<double>(done) / warm_epochs());
    VaeBatch batch{.data = scaled_,
                   .noise = static_cast<float>(options_.noise),
                   .free_bits = static_cast<float>(options_.free_bits),
                   .beta = static_cast<float>(options_.beta * warmth),
                   .weight = static_cast<float>(next_weight())};
    auto rows = std::span(rows_).subspan(record_.validation_rows) | std::ranges::to<std::vector>();
    random_.fork(order).fork(done).shuffle(rows);
    const std::string remark = std::format("epoch {} of {}", done + 1, options_.epochs);
    VaeTerms terms;
    for (std::size_t i = 0, step = done * steps; i < steps; ++i, ++step) {
      batch.rows = std::span(rows).subspan(i * record_.batch, record_.batch);
      batch.random = random_.fork(training_noise).fork(step);
      terms += learner_->step(batch, rate_at(step));
      progress.advance(1, remark);
    }
    record_.epochs.push_back({.beta = batch.beta,
                              .weight = batch.weight,
                              .training = losses(terms, batch, steps * record_.batch),
                              .validation = validate(batch)});
  }

  [[nodiscard]] Result<model::ModelFile> finish() const {
    Matrix measured(std::min(rows_.size(), max_measured_rows), shape_.width);
    for (std::size_t i = 0; i < measured.rows; ++i)
      std::ranges::copy(scaled_[rows_[i]], measured[i].begin());
    return vae_file(checkpoint(""), shape_, record_, measured);
  }

 private:
  void restart() {
    record_.epochs.clear();
    learner_ = make_learner(shape_, record_.batch, random_.fork(parameters));
  }

  [[nodiscard]] double warm_epochs() const {
    return warm_share * static_cast<double>(options_.epochs);
  }

  // Level while β rises, and then falling to nothing.
  [[nodiscard]] double rate_at(std::size_t step) const {
    const double left =
        1 - (static_cast<double>(step) / static_cast<double>(options_.epochs * epoch_steps()));
    return peak_rate * std::min(1.0, left / (1 - warm_share));
  }

  [[nodiscard]] double next_weight() const {
    if (record_.epochs.empty()) return least_weight;
    const VaeEpoch& last = record_.epochs.back();
    if (static_cast<double>(record_.epochs.size()) > std::ceil(warm_epochs())) return last.weight;
    const double error = last.validation.reconstruction / static_cast<double>(shape_.width);
    return std::clamp(1 / (2 * error), least_weight, most_weight);
  }

  // With the same noise in every epoch.
  [[nodiscard]] VaeLosses validate(VaeBatch batch) {
    const std::size_t count = record_.validation_rows;
    VaeTerms terms;
    for (std::size_t first = 0; first < count; first += record_.batch) {
      batch.rows = std::span(rows_).subspan(first, std::min(record_.batch, count - first));
      batch.random = random_.fork(validation_noise).fork(first);
      terms += learner_->measure(batch);
    }
    return losses(terms, batch, count);
  }

  // Rounded as a checkpoint rounds them, since the next weight depends on them.
  static VaeLosses losses(const VaeTerms& terms, const VaeBatch& batch, std::size_t rows) {
    const auto mean = [&](double sum) {
      return static_cast<float>(sum / static_cast<double>(rows));
    };
    return {.loss = mean((batch.weight * terms.reconstruction) + (batch.beta * terms.penalty)),
            .reconstruction = mean(terms.reconstruction),
            .kl = mean(terms.kl)};
  }

  MatrixView scaled_;
  VaeShape shape_;
  VaeOptions options_;
  Random random_;
  std::vector<std::size_t> rows_;  // those for validation first
  VaeDiagnostics record_;
  std::unique_ptr<VaeLearner> learner_;
};

}  // namespace

Result<model::ModelFile> train_vae(MatrixView scaled, const VaeOptions& options, Random random,
                                   const std::string& checkpoint) {
  const VaeShape shape{
      .width = scaled.width,
      .latents = options.latents > 0 ? options.latents : default_latents(scaled.width)};
  if (const auto valid = check_vae_training(scaled, shape, options); !valid) return fail(valid);
  Training training(scaled, shape, options, random);
  const bool saves = !checkpoint.empty();
  const std::string run = saves ? training.fingerprint() : "";
  if (saves)
    if (const auto file = model::load(checkpoint)) training.resume(*file, run);

  Progress progress("training the VAE", training.epochs_left() * training.epoch_steps());
  for (Stopwatch unsaved; training.epochs_left() > 0;) {
    training.run_epoch(progress);
    if (!saves || unsaved.seconds() < options.checkpoint_seconds) continue;
    if (const auto saved = model::save(training.checkpoint(run), checkpoint); !saved) {
      return fail(std::format("checkpoint {:?}: {}", checkpoint, saved.error().cause),
                  saved.error().remedy);
    }
    unsaved = {};
  }
  std::error_code absent;
  if (saves) std::filesystem::remove(checkpoint, absent);
  return training.finish();
}

}  // namespace malrefine::learn
