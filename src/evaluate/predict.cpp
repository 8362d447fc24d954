#include "evaluate/predict.h"

#include <ranges>

#include "base/host.h"
#include "base/parallel.h"
#include "refiner/refine.h"

namespace malrefine::evaluate {
namespace {

using stream::Stream;

Verdict verdict_of(const Predictor& predictor, std::span<const double> logits) {
  const auto& classes = predictor.detector->classes();
  const auto& positive = predictor.positive;
  if (!positive) {
    const auto best = std::ranges::max_element(logits) - logits.begin();
    return {detect::softmax(logits)[best], classes[best]};
  }
  return predictor.verdict_at(positive->log_odds(logits));
}

// Replaces each stream by its refined self, or its prediction by the reason why it cannot be.
void refine_all(const refiner::Refiner& refiner, std::span<Stream> streams,
                std::span<Result<Prediction>> predictions) {
  parallel_each(streams.size(), 1, [&](std::size_t i) {
    stop_if_asked();
    if (!predictions[i]) return;
    // The detector saw a compiler's padding in training.
    auto refined = refine(streams[i], refiner, {.keep_padding = true});
    if (refined) streams[i] = std::move(refined->stream);
    if (!refined) predictions[i] = fail(refined);
  });
}

}  // namespace

Verdict Predictor::verdict_at(double log_odds) const {
  const double score = detect::logistic(log_odds);
  return {score, score >= threshold ? "flagged" : "passed"};
}

Result<Predictor::Samples> Predictor::predict(const std::string& name,
                                              const Content& content) const {
  stream::ReadOptions options{load, {.keep_file = detector->reads_whole_files()}};
  auto samples = read_samples(name, content, options);
  if (!samples) return fail(samples);
  Samples result{std::move(*samples)};
  std::vector<Stream> streams;  // those that can be scored
  std::vector<Result<Prediction>> predictions;
  std::vector<std::size_t> places;
  for (auto& [id, stream] : result.samples) {
    const auto unknown = stream.and_then([&](const Stream& s) { return detector->check(s); });
    result.predictions.push_back(
        unknown.transform([](std::size_t n) { return Prediction{.unknown = n}; }));
    if (!unknown) continue;
    places.push_back(result.predictions.size() - 1);
    predictions.push_back(result.predictions.back());
    streams.push_back(std::move(*stream));
  }
  if (streams.empty()) return result;

  const auto before = detector->logits(streams);
  if (!before) return fail(before);
  for (const auto& [prediction, logits] : std::views::zip(predictions, *before))
    prediction->before = verdict_of(*this, logits);
  if (refiner != nullptr) {
    if (streams.front().has_code()) {  // then the input is one executable
      options.code.without_proved = true;
      auto proved = read_samples(name, content, options).and_then([](auto&& one) {
        return std::move(one[0].stream);
      });
      if (!proved) return fail(proved);
      streams.front() = std::move(*proved);
    }
    refine_all(*refiner, streams, predictions);
    const auto after = detector->logits(streams);
    if (!after) return fail(after);
    for (const auto& [prediction, logits] : std::views::zip(predictions, *after))
      if (prediction) prediction->after = verdict_of(*this, logits);
  }
  for (const auto& [place, prediction] : std::views::zip(places, predictions))
    result.predictions[place] = std::move(prediction);
  return result;
}

}  // namespace malrefine::evaluate
