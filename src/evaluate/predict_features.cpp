#include "evaluate/predict_features.h"

#include <format>
#include <ranges>

#include "ember/columns.h"
#include "ember/extract.h"
#include "ember/vector.h"
#include "refiner/refine.h"
#include "table/table.h"

namespace malrefine::evaluate {
namespace {

constexpr std::size_t columns_shown = 5;

// Cutting bytes out of a file shifts all that its headers point to, so they are read from the
// original, and only what is counted over all bytes from the cut one.
Result<ember::Record> refined(ember::Record record, const std::string& name, const Content& file,
                              const Predictor& settings) {
  const auto samples = stream::read_samples(
      name, file, {settings.load, {.without_proved = true, .keep_file = true}});
  if (!samples) return fail(samples);
  const Result<stream::Stream>& proved = samples->front().stream;
  if (!proved) return fail(proved);
  if (proved->file.bytes.size() != file.bytes.size())
    return fail("junk can only be cut out of an executable", "score it without --refine");
  // The detector saw a compiler's padding in training.
  const auto rest = refine(*proved, *settings.refiner, {.keep_padding = true});
  if (!rest) return fail(rest);
  const auto cut = extract(as_bytes(file_bytes(rest->stream, SIZE_MAX)), record.version);
  if (!cut) return fail(cut);
  record.histogram = cut->histogram;
  record.byteentropy = cut->byteentropy;
  record.strings = cut->strings;
  return record;
}

}  // namespace

Result<FeaturePredictor> FeaturePredictor::for_table(const detect::FeatureModel& model,
                                                     const Predictor& settings, bool explains,
                                                     const table::Table& table) {
  auto line = line_up(model.schema(), table);
  if (!line) return fail(line);
  FeaturePredictor predictor;
  predictor.model_ = &model;
  predictor.settings_ = settings;
  predictor.explains_ = explains;
  predictor.line_ = std::move(*line);
  predictor.columns_ = model.schema().columns;
  if (table.version || predictor.columns_.empty())
    predictor.columns_.assign_range(predictor.line_.places | std::views::transform([&](auto place) {
                                      return table.columns[place];
                                    }));
  predictor.blocks_ = detect::blocks_of(predictor.columns_);
  return predictor;
}

Result<FeaturePredictor> FeaturePredictor::for_files(const detect::FeatureModel& model,
                                                     const Predictor& settings, bool explains,
                                                     std::optional<ember::Version> version,
                                                     ember::Dialect dialect) {
  using enum ember::Version;
  const auto as = [&](ember::Version chosen) {
    table::Table table{.columns = column_names(chosen), .version = chosen};
    if (chosen == v2) table.dialect = dialect;
    auto predictor = for_table(model, settings, explains, table);
    if (predictor) std::tie(predictor->version_, predictor->dialect_) = std::pair(chosen, dialect);
    return predictor;
  };
  if (!version) version = model.schema().version;
  if (!version && model.width() == 0) version = v2;  // it takes any columns
  if (version) return as(*version);
  auto as_v2 = as(v2), as_v3 = as(v3);
  if (as_v2 && as_v3)
    return fail("both of EMBER's versions have the model's columns", "pass --version 2 or 3");
  if (as_v2 || as_v3) return std::move(as_v2 ? as_v2 : as_v3);
  return fail(std::format("the model takes {} columns that are not EMBER's {} or {}, so it cannot "
                          "score files",
                          model.width(), width_of(v2), width_of(v3)),
              "give a table of its columns, or for an ONNX model of mnemonics pass --vocabulary");
}

std::vector<Result<Scored>> FeaturePredictor::predict(MatrixView rows) const {
  Matrix picked(line_.is_identity ? 0 : rows.rows, model_->width());
  for (std::size_t i = 0; i < picked.rows; ++i) line_.apply(rows[i], picked[i]);
  if (!line_.is_identity) rows = picked;
  const std::size_t classes = model_->classes().size();
  std::vector<double> log_odds(rows.rows * classes);
  const Result<> all = model_->class_log_odds(rows, log_odds);
  std::vector<Result<Scored>> results;
  results.reserve(rows.rows);
  for (std::size_t i = 0; i < rows.rows; ++i) {
    const auto own = std::span(log_odds).subspan(i * classes, classes);
    // One bad row must not spoil the others.
    const Result<> one = all ? all : model_->class_log_odds(rows.between(i, i + 1), own);
    results.push_back(one.and_then([&] { return scored(rows[i], own); }));
  }
  return results;
}

Result<Scored> FeaturePredictor::predict(const std::string& name, const Content& file,
                                         std::string& damage) const {
  const auto score = [](const FeaturePredictor& predictor, const ember::Record& record) {
    Matrix row(1, width_of(record.version));
    vectorise(record, predictor.dialect_, row[0]);
    return std::move(predictor.predict(row).front());
  };
  auto record = ember::extract(file.bytes, version_);
  if (!record) return fail(record);
  damage = record->damage;
  // Version 3 describes any file, so a table in an unknown format would get a score without a sign.
  if (damage.empty() && !as_text(file.bytes).starts_with("MZ")) damage = "not a PE file";
  auto result = score(*this, *record);
  if (result && result->reasons)
    for (Share& share : result->reasons->columns)
      for (auto& [text, amount] : texts_in_column(*record, dialect_, share.column))
        share.texts.push_back(std::move(text));
  if (!result || settings_.refiner == nullptr) return result;
  const auto after =
      refined(std::move(*record), name, file, settings_).and_then([&](const auto& cut) {
        return score(*this, cut);
      });
  if (!after) return after;
  result->prediction.after = after->prediction.before;
  return result;
}

Result<Scored> FeaturePredictor::scored(std::span<const float> row,
                                        std::span<const double> log_odds) const {
  const auto& positive = settings_.positive;
  const std::size_t best = std::ranges::max_element(log_odds) - log_odds.begin();
  Scored result;
  result.prediction.before =
      positive ? settings_.verdict_at(detect::log_odds_in(log_odds, *positive))
               : Verdict{detect::logistic(log_odds[best]), model_->classes()[best]};
  if (!explains_) return result;
  auto reasons = reasons_for(row, positive.value_or(detect::one_class(model_->classes(), best)));
  if (!reasons) return fail(reasons);
  result.reasons = std::move(*reasons);
  return result;
}

Result<Reasons> FeaturePredictor::reasons_for(std::span<const float> row,
                                              const detect::Positive& side) const {
  const auto explanation = model_->explain(row, side, blocks_);
  if (!explanation) return fail(explanation);
  Reasons reasons{.base = explanation->base};
  const bool are_columns = blocks_.names.size() == columns_.size();
  for (std::size_t i = 0; i < blocks_.names.size(); ++i) {
    reasons.blocks.push_back({are_columns ? columns_[i] : blocks_.names[i], explanation->blocks[i],
                              are_columns ? std::optional(row[i]) : std::nullopt});
  }
  const std::vector<double>& shares = explanation->columns;
  std::vector<std::size_t> top(are_columns ? 0 : std::min(shares.size(), columns_shown));
  const auto weight = [&](std::size_t column) { return -std::abs(shares[column]); };
  std::ranges::partial_sort_copy(std::views::iota(0UZ, shares.size()), top, {}, weight, weight);
  for (const std::size_t i : top)
    if (shares[i] != 0)
      reasons.columns.push_back({columns_[i], shares[i], row[i], line_.places[i]});
  return reasons;
}

}  // namespace malrefine::evaluate
