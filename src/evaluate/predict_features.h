// A feature model's scores for executables and for the rows of tables, and what they come from.
#pragma once

#include "detect/feature_model.h"
#include "evaluate/predict.h"

namespace malrefine::evaluate {

// A block's or a column's part in a log-odds.
struct Share {
  std::string name;
  double amount = 0;
  std::optional<float> value;      // of a single column
  std::size_t column = 0;          // its place in the input
  std::vector<std::string> texts;  // of the sample, that were hashed into the column
};

struct Reasons {
  double base = 0;
  std::vector<Share> blocks;   // all, in order
  std::vector<Share> columns;  // the weightiest few, if they are known and are not the blocks
};

struct Scored {
  Prediction prediction;
  std::optional<Reasons> reasons;  // of the score before refinement
};

// The model as it is applied to the columns of one table, or to EMBER's.
class FeaturePredictor {
 public:
  // Of `settings`, all but the detector counts. The model must outlive this.
  [[nodiscard]] static Result<FeaturePredictor> for_table(const detect::FeatureModel& model,
                                                          const Predictor& settings, bool explains,
                                                          const table::Table& table);

  // Without a version, the one is taken whose columns the model reads.
  [[nodiscard]] static Result<FeaturePredictor> for_files(const detect::FeatureModel& model,
                                                          const Predictor& settings, bool explains,
                                                          std::optional<ember::Version> version,
                                                          ember::Dialect dialect);

  [[nodiscard]] ember::Version version() const { return version_; }  // for files

  // The rows are in the table's order of columns.
  [[nodiscard]] std::vector<Result<Scored>> predict(MatrixView rows) const;

  // `damage` is given what is wrong with the file, if it is a damaged PE.
  [[nodiscard]] Result<Scored> predict(const std::string& name, const Content& file,
                                       std::string& damage) const;

 private:
  [[nodiscard]] Result<Scored> scored(std::span<const float> row,
                                      std::span<const double> log_odds) const;
  [[nodiscard]] Result<Reasons> reasons_for(std::span<const float> row,
                                            const detect::Positive& side) const;

  const detect::FeatureModel* model_ = nullptr;
  Predictor settings_;
  bool explains_ = false;
  detect::LineUp line_;
  std::vector<std::string> columns_;  // in the model's order
  detect::Blocks blocks_;
  ember::Version version_ = ember::Version::v2;
  ember::Dialect dialect_ = ember::Dialect::chars;
};

}  // namespace malrefine::evaluate
