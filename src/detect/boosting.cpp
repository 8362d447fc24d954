#include "detect/boosting.h"

#include <LightGBM/c_api.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <memory>
#include <mutex>
#include <optional>
#include <ranges>
#include <shared_mutex>

#include "base/host.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/text.h"
#include "detect/ensemble.h"

namespace malrefine::detect {
namespace {

using Handle = std::unique_ptr<void, int (*)(void*)>;

std::unexpected<Error> lightgbm_failure() {
  return fail("LightGBM failed: " + printable(LGBM_GetLastError()), "check the table's values");
}

std::string objective_for(std::size_t classes) {
  return classes == 2 ? "objective=binary"
                      : std::format("objective=multiclass num_class={}", classes);
}

std::string parameters_of(std::size_t rows, std::size_t width, std::size_t classes,
                          const BoostOptions& options, std::uint64_t seed) {
  // Left to itself, LightGBM chooses between columns and rows by timing both.
  std::string text = std::format(
      "verbosity=-1 deterministic=true force_col_wise=true seed={} num_iterations={} num_leaves={} "
      "learning_rate={} ",
      scramble(seed) >> 33, options.trees, options.leaves, options.learning_rate);
  text += objective_for(classes);
  // With the usual 20 rows in a leaf, a few dozen rows would allow one split or none.
  if (rows < 100)
    text += std::format(" min_data_in_leaf={} min_data_in_bin=1", std::max(rows / 10, 1UZ));
  // The rows from which it chooses its bins are copied, at 12 bytes a cell.
  constexpr std::size_t max_sampled_cells = 1 << 27, usual_sample = 200'000;
  if (std::min(rows, usual_sample) * width > max_sampled_cells)
    text += std::format(" bin_construct_sample_cnt={}", max_sampled_cells / width);
  for (const char* before = " categorical_feature="; const std::size_t column : options.categorical)
    text += std::exchange(before, ",") + std::to_string(column);
  return text;
}

Result<Handle> dataset_of(std::span<const MatrixView> parts, std::span<const std::int32_t> labels,
                          std::span<const std::string> columns, const std::string& parameters) {
  std::vector<const void*> starts;
  std::vector<std::int32_t> sizes;
  for (const MatrixView& part : parts) {
    starts.push_back(part.data);
    sizes.push_back(static_cast<std::int32_t>(part.rows));
  }
  std::vector<int> by_rows(parts.size(), 1);
  const auto width = static_cast<int>(parts.front().width);
  DatasetHandle made = nullptr;
  if (LGBM_DatasetCreateFromMats(static_cast<int>(parts.size()), starts.data(), C_API_DTYPE_FLOAT32,
                                 sizes.data(), width, by_rows.data(), parameters.c_str(), nullptr,
                                 &made) != 0)
    return lightgbm_failure();
  Handle dataset(made, LGBM_DatasetFree);
  const std::vector<float> targets(labels.begin(), labels.end());
  const std::vector<std::string> names = escaped_names(columns);
  std::vector<const char*> texts(names.size());
  std::ranges::transform(names, texts.begin(), &std::string::c_str);
  if (LGBM_DatasetSetField(made, "label", targets.data(), static_cast<int>(targets.size()),
                           C_API_DTYPE_FLOAT32) != 0 ||
      (!names.empty() && LGBM_DatasetSetFeatureNames(made, texts.data(), width) != 0))
    return lightgbm_failure();
  return dataset;
}

Result<std::string> text_of(BoosterHandle booster) {
  std::string text;
  for (std::int64_t size = 1 << 20; std::cmp_greater(size, text.size());) {
    text.resize(size);
    if (LGBM_BoosterSaveModelToString(booster, 0, -1, C_API_FEATURE_IMPORTANCE_SPLIT, size, &size,
                                      text.data()) != 0)
      return lightgbm_failure();
  }
  text.resize(text.find('\0'));
  if (const std::size_t line = text.rfind("[num_threads: "); line != std::string::npos)
    text.erase(line, text.find('\n', line) + 1 - line);
  return text;
}

// Even in its deterministic mode, LightGBM divides the sums over sparse columns among its threads,
// whose number then shows in the last digits. So it is given its own gradients, but rounded to a
// grid on which every sum over the rows is exact, in any order.
class Gradients {
 public:
  Gradients(std::span<const std::int32_t> labels, std::size_t classes)
      : labels_(labels),
        outputs_(classes == 2 ? 1 : classes),
        rounder_(3 * static_cast<double>(std::bit_ceil(labels.size()))),
        scores_(labels.size() * outputs_),
        slopes_(scores_.size()),
        curvatures_(scores_.size()) {}

  // One round. As in LightGBM, the result is 0 if it succeeds.
  int boost(BoosterHandle booster, int* is_finished) {
    std::int64_t count = 0;
    if (LGBM_BoosterGetPredict(booster, 0, &count, scores_.data()) != 0) return -1;
    for (std::size_t row = 0; row < labels_.size(); ++row)
      outputs_ == 1 ? of_logistic(row) : of_softmax(row);
    return LGBM_BoosterUpdateOneIterCustom(booster, slopes_.data(), curvatures_.data(),
                                           is_finished);
  }

 private:
  void set(std::size_t at, double slope, double curvature) {
    slopes_[at] = static_cast<float>((slope + rounder_) - rounder_);
    curvatures_[at] = static_cast<float>((curvature + rounder_) - rounder_);
  }

  void of_logistic(std::size_t row) {
    const double sign = (2 * labels_[row]) - 1, error = 1 / (1 + std::exp(sign * scores_[row]));
    set(row, -sign * error, error * (1 - error));
  }

  // The scores are stored class by class.
  void of_softmax(std::size_t row) {
    const auto scores = scores_ | std::views::drop(row) | std::views::stride(labels_.size());
    const double most = std::ranges::max(scores), classes = static_cast<double>(outputs_);
    double total = 0;
    for (double& score : scores) total += score = std::exp(score - most);
    for (std::size_t k = 0, at = row; k < outputs_; ++k, at += labels_.size()) {
      const double p = scores_[at] / total;
      set(at, std::cmp_equal(k, labels_[row]) ? p - 1 : p, classes / (classes - 1) * p * (1 - p));
    }
  }

  std::span<const std::int32_t> labels_;
  std::size_t outputs_;
  double rounder_;  // its last digit is the grid's step
  std::vector<double> scores_;
  std::vector<float> slopes_, curvatures_;
};

Result<std::string> boost(const Handle& dataset, std::span<const std::int32_t> labels,
                          std::size_t classes, const BoostOptions& options,
                          const std::string& parameters) {
  BoosterHandle made = nullptr;
  if (LGBM_BoosterCreate(dataset.get(), parameters.c_str(), &made) != 0) return lightgbm_failure();
  const Handle booster(made, LGBM_BoosterFree);
  std::optional<Progress> progress;
  if (options.shows_progress) progress.emplace("lightgbm", options.trees - 1);
  // The first round sets the base score. Its gradients have only two values, so its sums are exact.
  int is_finished = 0;
  if (LGBM_BoosterUpdateOneIter(made, &is_finished) != 0 ||
      LGBM_BoosterResetParameter(made, "objective=none") != 0)
    return lightgbm_failure();
  Gradients gradients(labels, classes);
  for (unsigned round = 1; round < options.trees && is_finished == 0; ++round) {
    if (gradients.boost(made, &is_finished) != 0) return lightgbm_failure();
    if (progress) progress->advance();
    stop_if_asked();
  }
  if (LGBM_BoosterResetParameter(made, objective_for(classes).c_str()) != 0)
    return lightgbm_failure();
  return text_of(made);
}

}  // namespace

Result<std::string> train_boosted(std::span<const MatrixView> parts,
                                  std::span<const std::int32_t> labels, std::size_t classes,
                                  const BoostOptions& options, std::uint64_t seed) {
  if (labels.empty() || parts.front().width == 0 || classes < 2)
    return fail("there are no rows, no columns or no two classes to learn from", "add samples");
  const std::size_t width = parts.front().width;
  if (labels.size() > INT32_MAX || width > max_model_width || classes > max_model_classes)
    return fail(std::format("the table is over the limit of {} rows, {} columns or {} classes",
                            INT32_MAX, max_model_width, max_model_classes),
                "check the column of labels, or take a part of the table");
  const unsigned threads =
      options.threads != 0 ? options.threads : tbb::this_task_arena::max_concurrency();
  // LightGBM keeps one number of threads for the whole process, and sizes its buffers by it.
  static std::shared_mutex thread_count;
  std::shared_lock beside_others(thread_count, std::defer_lock);
  std::unique_lock alone(thread_count, std::defer_lock);
  threads == 1 ? beside_others.lock() : alone.lock();

  const std::string parameters = std::format(
      "{} num_threads={}", parameters_of(labels.size(), width, classes, options, seed), threads);
  return dataset_of(parts, labels, options.columns, parameters).and_then([&](const Handle& data) {
    return boost(data, labels, classes, options, parameters);
  });
}

}  // namespace malrefine::detect
