#include "detect/feature_model.h"

#include <algorithm>

#include "base/unpacker.h"
#include "detect/forest.h"
#include "detect/onnx_features.h"
#include "detect/tree_shap.h"
#include "detect/verdict.h"

namespace malrefine::detect {
namespace {

// The positive side is always one class, or all but one.
struct Side {
  std::size_t index;
  double sign;
};

Side side_of(const Positive& positive) {
  const auto& flags = positive.is_class;
  const bool is_one = std::ranges::count(flags, true) == 1;
  return {static_cast<std::size_t>(std::ranges::find(flags, is_one) - flags.begin()),
          is_one ? 1.0 : -1.0};
}

// A softmax's log-odds are not linear in its logits. These are their mean slopes on the straight
// way from `from` to `to`, which make up the whole change.
std::vector<double> mean_slopes(std::span<const double> from, std::span<const double> to,
                                std::size_t index) {
  static const Quadrature rule(128);
  std::vector<double> slopes(from.size()), logits(from.size());
  for (std::size_t i = 0; i < rule.points.size(); ++i) {
    for (std::size_t k = 0; k < logits.size(); ++k)
      logits[k] = k == index ? -HUGE_VAL : std::lerp(from[k], to[k], rule.points[i]);
    const std::vector<double> rivals = softmax(logits);
    for (std::size_t k = 0; k < logits.size(); ++k) slopes[k] -= rule.weights[i] * rivals[k];
  }
  slopes[index] = 1;
  return slopes;
}

class ForestModel final : public FeatureModel {
 public:
  explicit ForestModel(Forest forest)
      : FeatureModel(forest.ensemble().schema, forest.ensemble().classes),
        forest_(std::move(forest)),
        shap_(forest_.ensemble()) {}

  [[nodiscard]] Result<> class_log_odds(MatrixView rows, std::span<double> out) const override {
    const std::size_t outputs = forest_.outputs(), count = classes().size();
    std::vector<double> raw(rows.rows * outputs);
    forest_.raw_scores(rows, raw);
    for (std::size_t row = 0; row < rows.rows; ++row)
      from_raw(std::span(raw).subspan(row * outputs, outputs), out.subspan(row * count, count));
    return {};
  }

 private:
  void from_raw(std::span<const double> raw, std::span<double> out) const {
    const Ensemble& model = forest_.ensemble();
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = model.slope * raw[i % raw.size()];
    if (raw.size() == 1) out.front() = -out.front();
    if (model.is_softmax) against_the_rest(out);
  }

  [[nodiscard]] Result<Explanation> explain_class(std::span<const float> row, std::size_t index,
                                                  const Blocks& blocks) const override {
    const Ensemble& model = forest_.ensemble();
    std::vector<double> weights(model.outputs), bases(classes().size());
    if (model.is_softmax) {
      std::vector<double> raw(model.outputs);
      forest_.raw_scores({.data = row.data(), .rows = 1, .width = width()}, raw);
      weights = mean_slopes(shap_.means(), raw, index);
    } else {
      weights[index % model.outputs] = model.outputs == 1 && index == 0 ? -1 : 1;
    }
    from_raw(shap_.means(), bases);
    Explanation explanation{.base = bases[index],
                            .blocks = std::vector<double>(blocks.names.size()),
                            .columns = std::vector<double>(width())};
    for (std::size_t output = 0; output < model.outputs; ++output)
      if (weights[output] != 0)
        shap_.add(row, output, model.slope * weights[output], explanation.columns);
    for (std::size_t column = 0; column < width(); ++column)
      explanation.blocks[blocks.of_column[column]] += explanation.columns[column];
    return explanation;
  }

  Forest forest_;
  TreeShap shap_;
};

}  // namespace

Result<> FeatureModel::log_odds(MatrixView rows, const Positive& positive,
                                std::span<double> out) const {
  const auto [index, sign] = side_of(positive);
  std::vector<double> all(rows.rows * classes_.size());
  return class_log_odds(rows, all).transform([&] {
    for (std::size_t row = 0; row < rows.rows; ++row)
      out[row] = sign * all[(row * classes_.size()) + index];
  });
}

Result<Explanation> FeatureModel::explain(std::span<const float> row, const Positive& positive,
                                          const Blocks& blocks) const {
  const auto [index, sign] = side_of(positive);
  auto explanation = explain_class(row, index, blocks);
  if (!explanation) return explanation;
  explanation->base *= sign;
  for (auto* shares : {&explanation->blocks, &explanation->columns})
    for (double& share : *shares) share = (sign * share) + 0.0;  // never -0
  return explanation;
}

// The likeliest class is kept out of the sum, in which the others could drown.
void against_the_rest(std::span<double> logits) {
  double& best = *std::ranges::max_element(logits);
  const double most = std::exchange(best, -HUGE_VAL), second = std::ranges::max(logits);
  double rest = 0;
  for (const double logit : logits) rest += std::exp(logit - second);
  const double total = 1 + (rest * std::exp(second - most));
  for (double& logit : logits) logit -= most + std::log(total - std::exp(logit - most));
  best = most - second - std::log(rest);
}

double log_odds_in(std::span<const double> row, const Positive& positive) {
  const auto [index, sign] = side_of(positive);
  return sign * row[index];
}

bool is_stream_model(const Content& content) {
  // The length of its header, which is far below 2^32, and then the header.
  return read_le<std::uint32_t>(content.bytes, 4) == 0U && read_le<char>(content.bytes, 8) == '{';
}

Result<std::unique_ptr<FeatureModel>> open_feature_model(const Content& content) {
  constexpr const char* remedy =
      "give a file from `train detector --arch lightgbm`, `Booster.save_model` or an ONNX exporter";
  if (is_stream_model(content)) return fail("it is not a model of feature vectors", remedy);
  const auto plain = unpacked(content);
  if (!plain) return fail(plain);
  // ONNX has no mark, but starts with the field of its version.
  if (as_text(plain->bytes).starts_with('\x08')) return load_onnx_features(plain->bytes);
  if (!is_lightgbm_text(as_text(plain->bytes)))
    return fail("it is not a malrefine model, a LightGBM model in text form or an ONNX model",
                remedy);
  auto forest = Forest::parse(as_text(plain->bytes));
  if (!forest) return fail(forest);
  return std::make_unique<ForestModel>(std::move(*forest));
}

Result<std::unique_ptr<FeatureModel>> open_feature_model(const std::string& path) {
  return read_file(path).and_then(
      [](const Content& content) { return open_feature_model(content); });
}

}  // namespace malrefine::detect
