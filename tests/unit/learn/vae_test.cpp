// The VAE, PCA, nearest neighbours and the product under them. All data here is synthetic.
#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <functional>
#include <numeric>
#include <ranges>
#include <thread>

#include "../base/scratch.h"
#include "learn/neighbours.h"
#include "learn/pca.h"
#include "learn/vae_learner.h"
#include "perturb/noise.h"

namespace malrefine::learn {
namespace {

Matrix normal(std::size_t rows, std::size_t width, std::uint64_t seed) {
  Matrix matrix(rows, width);
  perturb::fill_normal(matrix.values, Random(seed));
  return matrix;
}

// Columns of variance about 1 that follow three hidden causes.
Matrix correlated(std::size_t rows, std::size_t width) {
  Matrix matrix = affine(normal(rows, 3, 1), Factor::of_rows(normal(width, 3, 2)));
  for (auto&& [value, noise] : std::views::zip(matrix.values, normal(rows, width, 3).values))
    value = (0.55F * value) + (0.2F * noise);
  return matrix;
}

double dot(std::span<const float> left, std::span<const float> right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0, std::plus(),
                            std::multiplies<double>());
}

double relative_error(std::span<const float> got, std::span<const float> want) {
  double squares = 0;
  for (const auto [one, other] : std::views::zip(got, want)) squares += std::pow(one - other, 2);
  return got.size() == want.size() ? std::sqrt(squares / dot(want, want)) : INFINITY;
}

bool all_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

auto with_threads(int threads, const auto& work) { return tbb::task_arena(threads).execute(work); }

void on_every_instruction_set(const std::function<void()>& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Each part in turn goes missing, loses its shape, or holds a number that is far too large.
template <class Model>
void expect_damage_refused(const model::ModelFile& file, const std::string& weights) {
  ASSERT_TRUE(Model::load(file));
  const auto refused = [&](const std::function<void(model::ModelFile&)>& damage) {
    model::ModelFile copy = file;
    damage(copy);
    return !Model::load(copy);
  };
  for (const std::string& key : file.settings | std::views::keys)
    for (const char* text : {"", "0", "-1", "1e18"})
      EXPECT_TRUE(refused([&](auto& copy) { copy.settings[key] = text; })) << key << text;
  for (const std::string& name : file.tensors | std::views::keys) {
    EXPECT_TRUE(refused([&](auto& copy) { copy.tensors.erase(name); })) << name;
    EXPECT_TRUE(refused([&](auto& copy) { copy.tensors[name] = {{1}, {0}}; })) << name;
  }
  EXPECT_TRUE(refused([&](auto& copy) { copy.tensors.at(weights).values[0] = 1e30F; }));
}

void expect_right_product(std::size_t rows, std::size_t columns, std::size_t depth,
                          Precision precision) {
  const Matrix left = normal(rows, depth, 1), right = normal(columns, depth, 2),
               bias = normal(1, columns, 3);
  Matrix transposed(depth, columns), want(rows, columns), got(rows, columns);
  for (std::size_t j = 0; j < columns; ++j) {
    for (std::size_t k = 0; k < depth; ++k) transposed[k][j] = right[j][k];
    for (std::size_t i = 0; i < rows; ++i)
      want[i][j] = static_cast<float>(dot(left[i], right[j])) + bias.values[j];
  }
  Factor packed(columns, depth, precision);
  for (std::size_t k = 0; k < depth; k += 32)
    packed.set_columns(transposed.view().between(k, std::min(k + 32, depth)), 0, k);
  multiply(Factor::of_rows(left, precision), packed, got.values, bias.values);
  EXPECT_LT(relative_error(got.values, want.values), precision == Precision::single ? 1e-6 : 1e-2)
      << rows << " by " << columns << " by " << depth;
}

TEST(Dense, MultipliesOnBothSidesOfEveryTile) {
  on_every_instruction_set([] {
    for (const Precision precision : {Precision::single, Precision::fastest})
      for (const auto [rows, columns, depth] :
           {std::array{1, 5, 1}, {7, 17, 33}, {16, 48, 32}, {33, 49, 15}, {9, 81, 1031}})
        expect_right_product(rows, columns, depth, precision);
  });
}

// After one step, Adam's means are a tenth of the gradient.
TEST(Vae, StepsAgreeWithAutogradOnEveryInstructionSet) {
  constexpr VaeShape shape{.width = 211, .latents = 6};
  const Matrix data = correlated(50, shape.width);
  const auto rows = std::views::iota(10UZ, 50UZ) | std::ranges::to<std::vector>();
  const VaeBatch batch{data, rows, Random(4), 0.3F, 0.004F, 5, 0.7F};
  const auto reference = autograd_learner(shape, Random(5));
  model::ModelFile start, after_one, after_two;
  reference->write(start);
  // One variance lies beyond each clamp.
  start.tensors["posterior.bias"].values[shape.latents] = 3;
  start.tensors["posterior.bias"].values[shape.latents + 1] = -17;
  model::Reader reader(start);
  reference->read(reader);
  const VaeTerms want = reference->measure(batch);
  ASSERT_GT(want.penalty, want.kl + 0.01) << "free bits play no part";
  reference->step(batch, 1e-3);
  reference->write(after_one);
  reference->step(batch, 1e-3);
  reference->write(after_two);

  on_every_instruction_set([&] {
    for (const Precision precision : {Precision::single, Precision::fastest}) {
      const auto fused = fused_learner(shape, rows.size(), precision);
      fused->read(reader);
      const bool exact = precision == Precision::single;
      const VaeTerms got = fused->step(batch, 1e-3);
      for (const auto term : {&VaeTerms::reconstruction, &VaeTerms::kl, &VaeTerms::penalty})
        EXPECT_NEAR(got.*term / want.*term, 1, exact ? 1e-5 : 1e-3);
      if (exact) fused->step(batch, 1e-3);
      model::ModelFile state;
      fused->write(state);
      for (const auto& [name, tensor] : (exact ? after_two : after_one).tensors) {
        // Rounding opens or shuts the few ReLUs that are nearly at zero.
        EXPECT_LT(relative_error(state.tensors.at(name).values, tensor.values), exact ? 1e-4 : 0.15)
            << name;
      }
    }
  });
  EXPECT_TRUE(reader.finish());
}

TEST(Vae, LearnsHiddenCausesOnItsSchedule) {
  const Matrix data = correlated(600, 20);
  const Vae vae = Vae::load(train_vae(data, {.epochs = 8}, Random(1), "").value()).value();
  const VaeDiagnostics& found = vae.diagnostics();
  ASSERT_EQ(found.epochs.size(), 8);
  EXPECT_EQ(found.epochs[0].beta, 0);
  EXPECT_EQ(found.epochs[3].beta, 0.5);
  EXPECT_NEAR(found.weight, 20 / (2 * found.epochs[2].validation.reconstruction), 1e-4);
  EXPECT_LT(found.epochs.back().validation.reconstruction, 0.1 * 20);
  EXPECT_FALSE(found.collapsed);

  const Matrix latents = vae.encode(data);
  ASSERT_EQ(latents.width, 10);
  double sum = 0, squares = 0;
  for (const double mean : latents.values | std::views::stride(10)) {
    sum += mean / 600;
    squares += mean * mean / 600;
  }
  EXPECT_NEAR(found.variance[0], squares - (sum * sum), 1e-5);
  EXPECT_TRUE(std::ranges::equal(vae.encode(data.view().between(77, 78)).values, latents[77]));
}

TEST(Vae, FlagsACollapse) {
  const auto file = train_vae(Matrix(40, 4), {.epochs = 4}, Random(1), "");
  EXPECT_TRUE(Vae::load(file.value())->diagnostics().collapsed);
}

TEST(Vae, StaysFiniteOnFewRowsAndOnWildValues) {
  Matrix wild = correlated(100, 40);
  std::ranges::fill(wild[3], 1e4F);
  for (std::size_t row = 4; row < 40; ++row) wild[row][row] = -500;
  for (const Matrix& data : {correlated(4, 1), correlated(12, 4), wild}) {
    const model::ModelFile file = train_vae(data, {.epochs = 6}, Random(1), "").value();
    for (const auto& [name, tensor] : file.tensors) EXPECT_TRUE(all_finite(tensor.values)) << name;
    EXPECT_TRUE(all_finite(Vae::load(file)->encode(data).values));
  }
}

TEST(Vae, RefusesBadInputAndDamagedFiles) {
  Matrix data = correlated(12, 4);
  expect_damage_refused<Vae>(train_vae(data, {.epochs = 1}, Random(1), "").value(),
                             "encoder2.weight");
  EXPECT_FALSE(train_vae(data.view().between(0, 3), {}, Random(1), ""));
  EXPECT_FALSE(train_vae(data, {.epochs = 0}, Random(1), ""));
  data[5][2] = NAN;
  EXPECT_TRUE(train_vae(data, {}, Random(1), "").error().cause.starts_with("column 3 "));
  EXPECT_TRUE(fit_pca(data, 2).error().cause.starts_with("column 3 "));
}

TEST(Vae, ThreadsDoNotShowInItOrInPca) {
  const Matrix data = correlated(1200, 200);
  const auto models = [&] {
    return serialise(train_vae(data, {.epochs = 1}, Random(1), "").value()) +
           serialise(fit_pca(data, 8).value());
  };
  EXPECT_TRUE(with_threads(1, models) == with_threads(4, models));
}

using VaeCheckpoint = Scratch;

TEST_F(VaeCheckpoint, ResumesToTheSameModel) {
  const Matrix data = correlated(80, 8);
  const std::string live = path("live"), kept = path("kept");
  VaeOptions options{.epochs = 8, .checkpoint_seconds = 0};
  const auto train = [&](std::uint64_t seed) {
    return serialise(train_vae(data, options, Random(seed), live).value());
  };
  // A link keeps what a kill would have left behind.
  std::jthread watcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && ::link(live.c_str(), kept.c_str()) != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  const std::string whole = train(1);
  watcher = {};
  EXPECT_FALSE(std::filesystem::exists(live));

  options.checkpoint_seconds = 1e9;
  model::ModelFile checkpoint = model::load(kept).value();
  const auto resumed = [&](std::uint64_t seed) {
    EXPECT_TRUE(model::save(checkpoint, live));
    return train(seed);
  };
  EXPECT_TRUE(resumed(1) == whole);
  EXPECT_TRUE(resumed(2) == train(2)) << "that of another run is ignored";
  checkpoint.tensors.at("encoder1.bias").values[0] += 1;
  EXPECT_FALSE(resumed(1) == whole) << "it is used";
  checkpoint.tensors.erase("square.output.bias");
  EXPECT_TRUE(resumed(1) == whole) << "a damaged one is ignored";
}

TEST(Pca, FindsKnownAxesAndZerosBeyondTheRank) {
  // Around (1, 2, 7): 10 each way along (0.6, -0.8, 0), and 5 each way along (0.8, 0.6, 0).
  Matrix data(4, 3);
  data.values = {7, -6, 7, -5, 10, 7, 5, 5, 7, -3, -1, 7};
  const model::ModelFile file = fit_pca(data, 4).value();
  const Pca pca = Pca::load(file).value();
  const std::vector<float> want{-10, 0, 0, 0, 10, 0, 0, 0, 0, 5, 0, 0, 0, -5, 0, 0};
  EXPECT_LT(relative_error(pca.project(data).values, want), 1e-6);
  EXPECT_NEAR(pca.explained_variance()[0], 200.0 / 3, 1e-4);
  EXPECT_NEAR(pca.explained_share()[1], 0.2, 1e-6);
  EXPECT_EQ(pca.explained_variance()[2], 0);
  EXPECT_EQ(Pca::load(fit_pca(Matrix(5, 3), 2).value())->project(data).values,
            std::vector<float>(8));
  expect_damage_refused<Pca>(file, "components");
}

// Each column is ± its size in two rows of its own, so the columns are the axes.
TEST(Pca, FindsEveryCopyOfARepeatedVariance) {
  constexpr std::size_t width = 600, count = 12;
  Matrix data(2 * width, width);
  std::vector<double> variances;
  for (std::size_t j = 0; j < width; ++j) {
    const float size = j % 100 == 0 ? 10.5F : static_cast<float>(j) / 60;
    data[j][j] = size;
    data[width + j][j] = -size;
    variances.push_back(2.0 * size * size / ((2 * width) - 1));
  }
  std::ranges::sort(variances, std::greater());
  const model::ModelFile file = fit_pca(data, count).value();
  const Pca pca = Pca::load(file).value();
  const MatrixView axes{file.tensors.at("components").values.data(), count, width};
  for (std::size_t i = 0; i < count; ++i) {
    EXPECT_NEAR(pca.explained_variance()[i] / variances[i], 1, 1e-6) << i;
    for (std::size_t j = 0; j <= i; ++j) EXPECT_NEAR(dot(axes[i], axes[j]), i == j, 1e-6);
  }
  EXPECT_NEAR(axes[6][width - 1], 1, 1e-6);
}

std::vector<std::uint32_t> by_brute_force(MatrixView queries, MatrixView rows, std::size_t k) {
  std::vector<std::uint32_t> found;
  for (std::size_t query = 0; query < queries.rows; ++query) {
    std::vector<std::pair<double, std::uint32_t>> all;
    for (std::uint32_t row = 0; row < rows.rows; ++row) {
      double sum = 0;
      for (std::size_t j = 0; j < rows.width; ++j)
        sum += std::pow(static_cast<double>(queries[query][j]) - rows[row][j], 2);
      all.emplace_back(sum, row);
    }
    std::ranges::sort(all);
    found.append_range(all | std::views::values | std::views::take(k));
  }
  return found;
}

TEST(Nearest, EqualsBruteForce) {
  struct Case {
    std::string_view why;
    std::size_t rows, width;
    float (*shape)(float);
  };
  const Case cases[] = {
      {"several bands", 900, 37, [](float x) { return x; }},
      {"ties and duplicates", 900, 3, [](float x) { return std::round(x); }},
      {"an offset that drowns the dot products", 500, 20, [](float x) { return x + 1e4F; }},
      {"dot products overflow", 100, 5, [](float x) { return x * 1e25F; }},
      {"dot products underflow", 100, 5, [](float x) { return x * 1e-25F; }},
      {"fewer rows than k", 4, 2, [](float x) { return x; }},
  };
  for (const auto& [why, rows, width, shape] : cases) {
    Matrix data = normal(rows + 70, width, 1);
    std::ranges::transform(data.values, data.values.begin(), shape);
    const MatrixView queries = data.view().between(rows, data.rows),
                     neighbours = data.view().between(0, rows);
    EXPECT_TRUE(nearest(queries, neighbours, 10) == by_brute_force(queries, neighbours, 10)) << why;
  }
}

}  // namespace
}  // namespace malrefine::learn
