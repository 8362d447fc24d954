#include "detect/function.h"

#include <format>
#include <ranges>

#include "base/parallel.h"
#include "base/text.h"
#include "detect/own.h"

namespace malrefine::detect {
namespace {

Result<> check_probabilities(std::span<const double> scores, std::size_t samples) {
  constexpr const char* remedy = "return one score from 0 to 1 for each sample";
  if (scores.size() != samples)
    return fail(std::format("the function gave {} for {}", counted(scores.size(), "score"),
                            counted(samples, "sample")),
                remedy);
  for (const double score : scores)
    if (!(score >= 0 && score <= 1))
      return fail(std::format("the function gave the score {}", score), remedy);
  return {};
}

class FunctionDetector final : public OwnDetector {
 public:
  FunctionDetector(StreamFunction function, std::size_t max_length)
      : function_(std::move(function)), max_length_(max_length) {}

  [[nodiscard]] Result<std::size_t> check(const stream::Stream&) const override { return 0; }

  [[nodiscard]] Result<Logits> logits(std::span<const stream::Stream> streams) const override {
    if (streams.empty()) return {};
    std::vector<std::string> texts(streams.size());
    parallel_each(streams.size(), 16, [&](std::size_t i) {
      for (const stream::Token token : streams[i].tokens | std::views::take(max_length_))
        texts[i].append(texts[i].empty() ? "" : " ").append(stream::name_of(token));
    });
    const std::vector scores = function_(texts);
    return check_probabilities(scores, streams.size()).transform([&] {
      Logits logits;
      for (const double score : scores) logits.push_back(logits_of(1 - score, score));
      return logits;
    });
  }

 private:
  StreamFunction function_;
  std::size_t max_length_;
};

class FunctionModel final : public FeatureModel {
 public:
  explicit FunctionModel(RowFunction function)
      : FeatureModel({}, {"0", "1"}), function_(std::move(function)) {}

  [[nodiscard]] Result<> class_log_odds(MatrixView rows, std::span<double> out) const override {
    if (rows.rows == 0) return {};
    const std::vector scores = function_(rows);
    return check_probabilities(scores, rows.rows).transform([&] {
      for (std::size_t row = 0; row < rows.rows; ++row) {
        const double log_odds = OwnDetector::logits_of(1 - scores[row], scores[row]).back();
        out[2 * row] = -log_odds;
        out[(2 * row) + 1] = log_odds;
      }
    });
  }

 private:
  [[nodiscard]] Result<Explanation> explain_class(std::span<const float>, std::size_t,
                                                  const Blocks&) const override {
    return fail("a function cannot be explained", "give a LightGBM or ONNX model");
  }

  RowFunction function_;
};

}  // namespace

std::unique_ptr<Detector> function_detector(StreamFunction function, std::size_t max_length) {
  return std::make_unique<FunctionDetector>(std::move(function), max_length);
}

std::unique_ptr<FeatureModel> function_model(RowFunction function) {
  return std::make_unique<FunctionModel>(std::move(function));
}

}  // namespace malrefine::detect
