#include "detect/onnx_features.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "base/random.h"
#include "base/text.h"
#include "detect/ensemble.h"
#include "detect/onnx_model.h"

namespace malrefine::detect {
namespace {

constexpr std::size_t batch_cells = 1 << 18;

// A forest may well give 0 or 1, whose log-odds would be infinite.
constexpr double least_probability = 1e-12;

class OnnxFeatures final : public FeatureModel {
 public:
  OnnxFeatures(OnnxModel model, std::vector<std::string> classes, bool gives_logits)
      : FeatureModel({.width = model.fixed_length(),
                      .version = ember::version_of_width(model.fixed_length())},
                     std::move(classes)),
        model_(std::move(model)),
        gives_logits_(gives_logits) {}

  [[nodiscard]] Result<> class_log_odds(MatrixView rows, std::span<double> out) const override {
    for (std::size_t begin = 0; begin < rows.rows; begin += batch()) {
      const auto outputs = model_.run(rows.between(begin, std::min(begin + batch(), rows.rows)));
      if (!outputs) return fail(outputs);
      for (const std::vector<double>& values : *outputs) {
        if (const auto read = read_row(values, out.first(classes().size())); !read) return read;
        out = out.subspan(classes().size());
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::size_t batch() const {
    return model_.fixed_batch() != 0 ? model_.fixed_batch() : std::max(batch_cells / width(), 1UZ);
  }

  [[nodiscard]] Result<> read_row(const std::vector<double>& values, std::span<double> out) const {
    if (std::max(values.size(), 2UZ) != out.size())
      return fail(std::format("the model had {} classes, but then gave {}", out.size(),
                              counted(values.size(), "number")),
                  "export it with an output shaped [batch, classes]");
    if (!gives_logits_ && !are_probabilities(values))
      return fail(std::format("the model seemed to give probabilities, but then gave {}",
                              std::span(values).first(std::min(values.size(), 8UZ))),
                  "name its output `logits`, or end it with a sigmoid or a softmax");
    out.front() = gives_logits_ ? 0 : 1 - values.front();
    std::ranges::copy_backward(values, out.end());
    for (double& value : out)
      value = gives_logits_ ? std::clamp(value, -1e300, 1e300)
                            : std::log(std::max(value, least_probability));
    against_the_rest(out);
    return {};
  }

  // Shapley values of the blocks, from some of their orders. Starting from zeros, the blocks are
  // filled in one by one, and each is credited with the change. So every order adds up by itself.
  [[nodiscard]] Result<Explanation> explain_class(std::span<const float> row, std::size_t index,
                                                  const Blocks& blocks) const override {
    std::vector<std::vector<std::size_t>> columns(blocks.names.size());
    for (std::size_t column = 0; column < width(); ++column)
      if (row[column] != 0) columns[blocks.of_column[column]].push_back(column);
    std::vector<std::size_t> order;
    for (std::size_t block = 0; block < columns.size(); ++block)
      if (!columns[block].empty()) order.push_back(block);

    const std::size_t orders = 2 * std::clamp(512 / (order.size() + 1), 1UZ, 32UZ);
    Explanation explanation{.blocks = std::vector<double>(columns.size())};
    Random random(0);
    for (std::size_t i = 0; i < orders; ++i) {
      // With its reverse, an order divides what any two blocks do together exactly.
      i % 2 == 0 ? random.shuffle(order) : std::reverse(order.begin(), order.end());
      const auto path = log_odds_along(row, columns, order);
      if (!path) return fail(path);
      const auto after = [&](std::size_t steps) {
        return (*path)[(steps * classes().size()) + index];
      };
      explanation.base = after(0);
      for (std::size_t step = 0; step < order.size(); ++step)
        explanation.blocks[order[step]] +=
            (after(step + 1) - after(step)) / static_cast<double>(orders);
    }
    return explanation;
  }

  // Of all classes, with none of the blocks filled in, then one, and so on.
  [[nodiscard]] Result<std::vector<double>> log_odds_along(
      std::span<const float> row, std::span<const std::vector<std::size_t>> columns,
      std::span<const std::size_t> order) const {
    const std::size_t steps = order.size() + 1;
    std::vector<double> path(steps * classes().size());
    std::vector<float> partial(width());
    for (std::size_t step = 0; step < steps;) {
      Matrix rows(std::min(batch(), steps - step), width());
      const auto out = std::span(path).subspan(step * classes().size());
      for (std::size_t i = 0; i < rows.rows; ++i, ++step) {
        if (step != 0)
          for (const std::size_t column : columns[order[step - 1]]) partial[column] = row[column];
        std::ranges::copy(partial, rows[i].begin());
      }
      if (const auto scored = class_log_odds(rows, out); !scored) return fail(scored);
    }
    return path;
  }

  OnnxModel model_;
  bool gives_logits_;
};

}  // namespace

// The file says neither how many classes there are nor whether it gives probabilities or logits, so
// it is tried on made-up rows: zeros, and then ever larger numbers.
Result<std::unique_ptr<FeatureModel>> load_onnx_features(Bytes bytes) {
  auto model = OnnxModel::parse(bytes);
  if (!model) return fail(model);
  if (!model->takes_fractions() || model->fixed_length() == 0)
    return fail(
        "an ONNX model needs the ids of its mnemonics, unless it takes a fixed number of "
        "floats as features",
        "pass --vocabulary FILE");
  if (model->fixed_length() > max_model_width)
    return fail(std::format("the model is over the limit of {} columns", max_model_width),
                "export a narrower one");
  Matrix probe(1, model->fixed_length());
  std::vector<std::string> classes;
  const auto first = model->run(probe, &classes);
  if (!first) return fail(first);
  const std::size_t count = std::max(first->front().size(), 2UZ);
  if (classes.size() != count) classes.clear();
  while (classes.size() < count) classes.push_back(std::to_string(classes.size()));

  bool gives_logits = model->output_name().contains("logit") || !are_probabilities(first->front());
  Random random(0);
  for (int i = 0; i < 32 && !gives_logits; ++i) {
    for (float& value : probe.values)
      value = std::ldexp(random.uniform() - (i % 2 == 0 ? 0.0F : 0.5F), i);
    const auto outputs = model->run(probe);
    gives_logits = outputs && !are_probabilities(outputs->front());
  }
  return std::make_unique<OnnxFeatures>(std::move(*model), std::move(classes), gives_logits);
}

}  // namespace malrefine::detect
