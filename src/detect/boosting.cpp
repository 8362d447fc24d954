#include "detect/boosting.h"

#include <LightGBM/c_api.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <format>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>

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

std::string parameters_of(std::size_t rows, std::size_t width, std::size_t classes,
                          const BoostOptions& options, std::uint64_t seed) {
  // Left to itself, LightGBM chooses between columns and rows by timing both.
  std::string text = std::format(
      "verbosity=-1 deterministic=true force_col_wise=true seed={} num_iterations={} num_leaves={} "
      "learning_rate={} ",
      scramble(seed) >> 33, options.trees, options.leaves, options.learning_rate);
  text +=
      classes == 2 ? "objective=binary" : std::format("objective=multiclass num_class={}", classes);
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

Result<std::string> boost(const Handle& dataset, const BoostOptions& options,
                          const std::string& parameters) {
  BoosterHandle made = nullptr;
  if (LGBM_BoosterCreate(dataset.get(), parameters.c_str(), &made) != 0) return lightgbm_failure();
  const Handle booster(made, LGBM_BoosterFree);
  std::optional<Progress> progress;
  if (options.shows_progress) progress.emplace("lightgbm", options.trees);
  int is_finished = 0;
  for (unsigned round = 0; round < options.trees && is_finished == 0; ++round) {
    if (LGBM_BoosterUpdateOneIter(made, &is_finished) != 0) return lightgbm_failure();
    if (progress) progress->advance();
  }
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
    return boost(data, options, parameters);
  });
}

}  // namespace malrefine::detect
