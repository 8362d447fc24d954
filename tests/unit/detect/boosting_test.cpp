#include "detect/boosting.h"

#include <LightGBM/c_api.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "detect/forest.h"

namespace malrefine::detect {
namespace {

// Sparse columns decide the class of all but a few equal rows, whose gradients stay large while
// the others vanish.
struct Sample {
  Matrix rows;
  std::vector<std::int32_t> labels;

  Sample(std::size_t count, int classes) : rows(count, 40) {
    Random random(0);
    for (std::size_t i = 0; i < count; ++i) {
      const std::span<float> row = rows[i];
      row[0] = random.uniform();
      for (float& cell : row.subspan(1))
        cell = random.chance(0.15) ? std::ceil(3 * random.uniform()) : 0;
      const float signal = (2 * row[0]) + row[1] + row[2] + row[3];
      labels.push_back(std::min(static_cast<int>(signal / 1.7), classes - 1));
      if (i % 500 >= 2) continue;
      std::ranges::fill(row, 1);
      row[0] = 0.5;
      labels.back() = i % 2 == 0 ? 0 : 1;
    }
  }
};

std::vector<double> lightgbms_scores(const Sample& sample, const char* parameters, int outputs) {
  const auto count = static_cast<int>(sample.rows.rows),
             width = static_cast<int>(sample.rows.width);
  const std::vector<float> labels(sample.labels.begin(), sample.labels.end());
  const float* const cells = sample.rows.values.data();
  DatasetHandle data = nullptr;
  BoosterHandle booster = nullptr;
  LGBM_DatasetCreateFromMat(cells, C_API_DTYPE_FLOAT32, count, width, 1, parameters, nullptr,
                            &data);
  LGBM_DatasetSetField(data, "label", labels.data(), count, C_API_DTYPE_FLOAT32);
  LGBM_BoosterCreate(data, parameters, &booster);
  for (int round = 0, is_finished = 0; round < 10; ++round)
    LGBM_BoosterUpdateOneIter(booster, &is_finished);
  std::vector<double> scores(sample.rows.rows * outputs);
  std::int64_t written = 0;
  LGBM_BoosterPredictForMat(booster, cells, C_API_DTYPE_FLOAT32, count, width, 1,
                            C_API_PREDICT_RAW_SCORE, 0, -1, parameters, &written, scores.data());
  LGBM_BoosterFree(booster);
  LGBM_DatasetFree(data);
  return scores;
}

TEST(Boosting, LearnsWhatLightGbmLearnsWithItsOwnGradients) {
  for (const int classes : {2, 3}) {
    const Sample sample(1000, classes);
    const auto want = lightgbms_scores(
        sample,
        classes == 2 ? "verbosity=-1 num_threads=1 objective=binary"
                     : "verbosity=-1 num_threads=1 objective=multiclass num_class=3",
        classes == 2 ? 1 : classes);
    const auto forest =
        train_boosted(sample.rows, sample.labels, classes, {.trees = 10, .threads = 1}, 0)
            .and_then(Forest::parse);
    ASSERT_TRUE(forest) << forest.error().message();
    std::vector<double> scores(want.size());
    forest->raw_scores(sample.rows, scores);
    for (std::size_t i = 0; i < want.size(); ++i) ASSERT_NEAR(scores[i], want[i], 1e-6) << classes;
  }
}

TEST(Boosting, GivesOneModelWithAnyNumberOfThreads) {
  const Sample sample(20'000, 2);
  const auto with = [&](unsigned threads) {
    const BoostOptions options{.trees = 60, .learning_rate = 0.4, .threads = threads};
    return train_boosted(sample.rows, sample.labels, 2, options, 0).value();
  };
  EXPECT_TRUE(with(1) == with(2));
}

}  // namespace
}  // namespace malrefine::detect
