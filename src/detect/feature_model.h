// A detector that reads a row of numbers: a LightGBM model, or an ONNX model of feature vectors.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/inputs.h"
#include "base/matrix.h"
#include "detect/line_up.h"

namespace malrefine::detect {

struct Positive;

// How a log-odds comes about: it is the base plus the shares of all blocks.
struct Explanation {
  double base = 0;
  std::vector<double> blocks;
  std::vector<double> columns;  // empty unless the method tells columns apart
};

// All methods run on the calling thread, and may be called from several. Rows have the model's
// width and order of columns.
class FeatureModel {
 public:
  virtual ~FeatureModel() = default;

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] std::size_t width() const { return schema_.width; }
  // Numbers from 0, unless the model names them.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  // For each row and class, the log-odds of that class against all the others. They are finite.
  [[nodiscard]] virtual Result<> class_log_odds(MatrixView rows, std::span<double> out) const = 0;

  // One for each row. `positive` is from `choose_positive` or `stand_in_for` on `classes()`.
  [[nodiscard]] Result<> log_odds(MatrixView rows, const Positive& positive,
                                  std::span<double> out) const;

  [[nodiscard]] Result<Explanation> explain(std::span<const float> row, const Positive& positive,
                                            const Blocks& blocks) const;

 protected:
  FeatureModel(Schema schema, std::vector<std::string> classes)
      : schema_(std::move(schema)), classes_(std::move(classes)) {}

 private:
  [[nodiscard]] virtual Result<Explanation> explain_class(std::span<const float> row,
                                                          std::size_t index,
                                                          const Blocks& blocks) const = 0;

  Schema schema_;
  std::vector<std::string> classes_;
};

// Turns the logits of a softmax into each class's log-odds against the others.
void against_the_rest(std::span<double> logits);

// The log-odds of the positive side, from one row of `class_log_odds`.
[[nodiscard]] double log_odds_in(std::span<const double> row, const Positive& positive);

// Whether the file is, by its start, one of model/model_file.h.
[[nodiscard]] bool is_stream_model(const Content& content);

// LightGBM's text, ours among it, or ONNX; plain or compressed.
[[nodiscard]] Result<std::unique_ptr<FeatureModel>> open_feature_model(const Content& content);
[[nodiscard]] Result<std::unique_ptr<FeatureModel>> open_feature_model(const std::string& path);

}  // namespace malrefine::detect
