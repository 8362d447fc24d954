// The audit's statistics, scaler and probes. Expected values are from scikit-learn and SciPy, and
// DeLong's from his definition over all pairs, in NumPy.
#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include "metrics/box_count.h"
#include "metrics/mcnemar.h"
#include "metrics/ranking.h"
#include "perturb/noise.h"
#include "perturb/probes.h"

namespace malrefine {
namespace {

using metrics::Estimate;
using perturb::Probe;
using perturb::Probes;
using table::Scaler;
using Indices = std::vector<std::size_t>;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Truth = std::vector<std::uint8_t>;

// Drawn with NumPy's seed 5, and rounded so that the second has ties, and zeros of both signs.
const Truth truth{0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 0, 0, 0};
const Doubles sharp{-0.1, -1.2, -0.6, 0.7, 0.5, 1.8,  1.1,  0.6,
                    1.6,  0.8,  -1.6, 0.9, 0.2, -0.2, -1.3, 0};
const Doubles blunt{-0.0, -2, -2, 0, -1, 0, 1, -1, 3, 2, -4, 1, -1, -0.0, -1, -2};

template <class T>
T present(const std::optional<T>& value) {
  EXPECT_TRUE(value);
  return value.value_or(T{});
}

void expect_near(const Estimate& got, const Estimate& want) {
  EXPECT_NEAR(got.value, want.value, 1e-6);
  EXPECT_NEAR(got.low, want.low, 1e-6);
  EXPECT_NEAR(got.high, want.high, 1e-6);
}

TEST(Ranking, AgreesWithScikitLearn) {
  const auto plain = present(metrics::ranking(sharp, truth));
  expect_near(plain.auc, {0.9375, 0.8065444, 1});
  EXPECT_NEAR(plain.average_precision, 0.9317956, 1e-6);

  const auto tied = present(metrics::ranking(blunt, truth));
  expect_near(tied.auc, {0.7421875, 0.4845311, 0.9998439});
  EXPECT_DOUBLE_EQ(tied.average_precision, 0.71875);
  const auto along = [](const auto& curve, double metrics::Point::* axis) {
    return curve | std::views::transform(axis) | std::ranges::to<Doubles>();
  };
  const Doubles recalls{0, 0.125, 0.125, 0.375, 0.625, 1, 1, 1};
  EXPECT_EQ(along(tied.roc, &metrics::Point::x),
            (Doubles{0, 0, 0.125, 0.125, 0.375, 0.5, 0.875, 1}));
  EXPECT_EQ(along(tied.roc, &metrics::Point::y), recalls);
  EXPECT_EQ(along(tied.precision_recall, &metrics::Point::x), recalls);
  EXPECT_EQ(along(tied.precision_recall, &metrics::Point::y),
            (Doubles{1, 1, 0.5, 0.75, 0.625, 2.0 / 3, 8.0 / 15, 0.5}));
}

TEST(Ranking, ComparesTwoScoresOfTheSameSamples) {
  const auto pair = present(metrics::auc_difference(sharp, blunt, truth));
  expect_near(pair.difference, {0.1953125, 0.0161810, 0.3744440});
  expect_near(pair.second, {0.7421875, 0.4845311, 0.9998439});
  EXPECT_NEAR(pair.p, 0.0325973, 1e-6);

  const auto same = present(metrics::auc_difference(sharp, sharp, truth));
  expect_near(same.difference, {0, 0, 0});
  EXPECT_EQ(same.p, 1);
}

TEST(Ranking, CopesWithOddSamples) {
  EXPECT_FALSE(metrics::ranking({}, {}));
  EXPECT_FALSE(metrics::ranking(sharp, Truth(sharp.size(), 1)));
  EXPECT_FALSE(metrics::auc_difference(sharp, blunt, Truth(sharp.size(), 0)));
  expect_near(present(metrics::ranking(Doubles(truth.size(), 7), truth)).auc, {0.5, 0.5, 0.5});
  expect_near(present(metrics::ranking(Doubles{NAN, -HUGE_VAL, HUGE_VAL}, Truth{0, 1, 0})).auc,
              {0.5, 0, 1});
}

TEST(Ranking, ThinsCurvesButKeepsTheFirstFalsePositives) {
  constexpr std::size_t each = 20'000;
  Floats noise(2 * each);
  perturb::fill_normal(noise, Random(1));
  Doubles scores(noise.begin(), noise.end());
  Truth labels(2 * each);
  for (std::size_t i = 0; i < each; ++i) scores[i] += 2 * (labels[i] = 1);
  const auto ranked = present(metrics::ranking(scores, labels));
  EXPECT_NEAR(static_cast<double>(ranked.roc.size()), 230, 50);
  for (const double mistakes : {1, 2, 3})
    EXPECT_TRUE(std::ranges::contains(ranked.roc, mistakes / each, &metrics::Point::x));
  double area = 0;
  for (const auto& [from, to] : ranked.roc | std::views::pairwise)
    area += (to.x - from.x) * (from.y + to.y) / 2;
  EXPECT_NEAR(area, ranked.auc.value, 2e-4);
}

TEST(McNemar, AgreesWithSciPy) {
  struct Case {
    std::string_view why;
    std::size_t b, c;
    double statistic, p;
    bool is_exact;
  };
  constexpr Case cases[] = {
      {"no disagreement", 0, 0, 0, 1, true},
      {"binomial", 2, 10, 49.0 / 12, 0.03857421875, true},
      {"the last that is binomial", 17, 7, 81.0 / 24, 0.06391465664, true},
      {"the first that is chi-square", 18, 7, 4, 0.04550026390, false},
      {"far in the tail", 59, 121, 3721.0 / 180, 5.450094825e-6, false},
      {"equal and few", 3, 3, 0, 1, true},
      {"the correction stops at zero", 30, 30, 0, 1, false},
  };
  for (const auto& [why, b, c, statistic, p, is_exact] : cases) {
    const auto test = metrics::mcnemar(b, c);
    EXPECT_DOUBLE_EQ(test.statistic, statistic) << why;
    EXPECT_NEAR(test.p / p, 1, 1e-8) << why;
    EXPECT_EQ(test.is_exact, is_exact) << why;
  }
  const auto counted = metrics::mcnemar(Truth{1, 1, 1, 0, 0}, Truth{1, 0, 0, 1, 0});
  EXPECT_EQ(std::pair(counted.b, counted.c), std::pair(2UZ, 1UZ));
}

TEST(Interval, AgreesWithSciPy) {
  expect_near(present(metrics::proportion(81, 263)), {81.0 / 263, 0.2552885, 0.3662096});
  expect_near(present(metrics::proportion(0, 10)), {0, 0, 0.2775328});
  expect_near(present(metrics::proportion(10, 10)), {1, 0.7224672, 1});
  EXPECT_FALSE(metrics::proportion(0, 0));

  expect_near(present(metrics::mean(sharp)), {0.2, -0.3339270, 0.7339270});
  expect_near(present(metrics::mean(Doubles{-0.1, NAN, -1.2, -0.6})),
              {-0.6333333, -2.0014897, 0.7348230});
  expect_near(present(metrics::mean(Doubles{3})), {3, 3, 3});
  EXPECT_FALSE(metrics::mean(Doubles{INFINITY}));

  const auto box = present(metrics::quantiles(sharp));
  expect_near({box.median, box.p25, box.p75}, {0.35, -0.3, 0.825});
  expect_near({box.median, box.p05, box.p95}, {0.35, -1.375, 1.65});
  expect_near({box.median, box.least, box.most}, {0.35, -1.6, 1.8});
  EXPECT_FALSE(metrics::quantiles({}));
}

TEST(Interval, OfF1HoldsTheTruthNineteenTimesInTwenty) {
  constexpr double true_f1 = 2 * 0.24 / ((2 * 0.24) + 0.06 + 0.07);
  Random random(1);
  int held = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    metrics::Confusion counts;
    for (int i = 0; i < 200; ++i) {
      const bool is_positive = random.chance(0.3);
      counts.add(is_positive, random.chance(is_positive ? 0.8 : 0.1));
    }
    const Estimate f1 = metrics::f1(counts);
    held += static_cast<int>(f1.low <= true_f1 && true_f1 <= f1.high);
  }
  EXPECT_NEAR(held, 1900, 30);
  expect_near(metrics::f1({}), {0, 0, 1});
  expect_near(metrics::f1({.true_positives = 10}), {1, 2 * 0.7224672 / 1.7224672, 1});
  expect_near(metrics::f1({.false_negatives = 10}), {0, 0, 2 * 0.2775328 / 1.2775328});
}

using Flat = std::array<float, 2>;

Flat on_line(Random& random) { return {random.uniform(), 0}; }
Flat in_square(Random& random) { return {random.uniform(), random.uniform()}; }
Flat in_ribbon(Random& random) { return {random.uniform(), random.uniform() * 1e-5F}; }
Flat in_sierpinski(Random& random) {
  constexpr std::array<Flat, 3> corners{{{0, 0}, {1, 0}, {0.5F, std::numbers::sqrt3_v<float> / 2}}};
  Flat point{};
  for (int step = 0; step < 24; ++step) {
    const Flat& corner = random.pick(corners);
    point = {(point[0] + corner[0]) / 2, (point[1] + corner[1]) / 2};
  }
  return point;
}

// In three columns, the shape lies in a plane that no axis does.
Matrix drawn(Flat (*shape)(Random&), std::size_t count, std::size_t width) {
  Random random(1);
  Matrix points(count, width);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [x, y] = shape(random);
    const std::array flat{x, y, 0.0F}, tilted{x + (2 * y), (2 * x) + y, (2 * x) - (2 * y)};
    std::copy_n((width == 3 ? tilted : flat).begin(), width, points[i].begin());
  }
  return points;
}

TEST(BoxCount, FindsKnownDimensions) {
  struct Case {
    std::string_view why;
    Flat (*shape)(Random&);
    double dimension;
  };
  constexpr Case cases[] = {
      {"line", on_line, 1},
      {"plane", in_square, 2},
      {"Sierpinski triangle", in_sierpinski, 1.585},
      {"a thin axis is not stretched", in_ribbon, 1},
  };
  for (const auto& [why, shape, dimension] : cases) {
    for (const std::size_t width : {2, 3}) {
      for (const auto& [count, tolerance] : {std::pair{300UZ, 0.1}, std::pair{10'000UZ, 0.03}}) {
        const auto fit = present(metrics::count_boxes(drawn(shape, count, width)));
        EXPECT_NEAR(fit.dimension, dimension, tolerance) << why << ", " << count << " x " << width;
        EXPECT_GT(fit.r_squared, 0.97) << why;
        for (const auto& [side, boxes] : fit.scales)
          EXPECT_NEAR(fit.intercept - (fit.dimension * std::log(side)), std::log(boxes), 0.35)
              << why;
      }
    }
  }
}

TEST(BoxCount, NeedsEnoughDistinctPoints) {
  EXPECT_FALSE(metrics::count_boxes({}));
  EXPECT_FALSE(metrics::count_boxes(Matrix(500, 3)));
  EXPECT_FALSE(metrics::count_boxes(drawn(in_square, 12, 3)));
  Matrix points = drawn(on_line, 300, 1);
  const double dimension = present(metrics::count_boxes(points)).dimension;
  points.values.append_range(Floats(points.values));
  points.values.append_range(Floats{NAN, INFINITY});
  points.rows = points.values.size();
  EXPECT_EQ(present(metrics::count_boxes(points)).dimension, dimension);
}

Indices first(std::size_t count) {
  return std::views::iota(0UZ, count) | std::ranges::to<Indices>();
}

table::Rows rows_of(std::size_t width, const Floats& values) {
  Matrix matrix(values.size() / width, width);
  matrix.values = values;
  table::Rows rows;
  rows.append(std::move(matrix));
  return rows;
}

// Positive numbers of many sizes, and a third of zeros.
Floats features(std::size_t count) {
  Random random(2);
  Floats values(count);
  for (float& value : values) value = random.chance(1.0 / 3) ? 0 : std::exp(9 * random.uniform());
  return values;
}

bool same_bits(std::span<const float> one, std::span<const float> other) {
  return std::ranges::equal(std::as_bytes(one), std::as_bytes(other));
}

TEST(Scaler, AgreesWithScikitLearnOnTheGivenRowsAlone) {
  const auto rows = rows_of(2, {0, -3, 1, NAN, 250, 0.5F, 4e9F, 40, 1e20F, 1e20F});
  const Scaler scaler = Scaler::fit(rows, first(4));
  Matrix scaled = scaler.scale(rows, first(4));
  const Doubles want{-0.7927597, -1.0874536, -0.7151692, 0,
                     -0.1742435, -0.2392697, 1.6821725,  1.3267233};
  for (std::size_t i = 0; i < want.size(); ++i) EXPECT_NEAR(scaled.values[i], want[i], 1e-6);
  for (const std::size_t row : {0, 2, 3}) {
    scaler.unscale(scaled[row], scaled[row]);
    for (const std::size_t j : {0, 1})
      EXPECT_NEAR(scaled[row][j], rows[row][j], 1e-5 * (1 + std::abs(rows[row][j])));
  }
}

TEST(Scaler, NamesOddColumnsAndStaysFinite) {
  const auto rows = rows_of(5, {7, NAN, 1,         0,       FLT_MAX,   //
                                7, NAN, 5,         1e-12F,  -FLT_MAX,  //
                                7, NAN, INFINITY,  0,       NAN,       //
                                8, 3,   -INFINITY, FLT_MAX, INFINITY});
  const Scaler scaler = Scaler::fit(rows, first(3));
  EXPECT_EQ(scaler.findings().constant, (Indices{0, 1}));
  EXPECT_EQ(scaler.findings().all_empty, (Indices{1}));
  EXPECT_EQ(scaler.findings().with_empty, (Indices{1, 4}));
  EXPECT_EQ(scaler.findings().with_infinite, (Indices{2}));
  const Matrix scaled = scaler.scale(rows, Indices{2, 3});
  const Doubles want{0, 0, 1, -std::sqrt(0.5), 0, std::log(9.0 / 8), std::log(4), -1, Scaler::bound,
                     1};
  for (std::size_t i = 0; i < want.size(); ++i) EXPECT_NEAR(scaled.values[i], want[i], 1e-5) << i;
  Floats far(5, Scaler::bound);
  scaler.unscale(far, far);
  EXPECT_TRUE(std::ranges::all_of(far, [](float x) { return std::isfinite(x); }));
}

TEST(Scaler, StandardisesAlikeOnAnyNumberOfThreads) {
  constexpr std::size_t count = 3000, width = 37;
  const auto rows = rows_of(width, features(count * width));
  const auto scaled_on = [&](int threads) {
    return tbb::task_arena(threads).execute(
        [&] { return Scaler::fit(rows, first(count)).scale(rows, first(count)).values; });
  };
  const Floats scaled = scaled_on(1);
  EXPECT_TRUE(same_bits(scaled, scaled_on(tbb::task_arena::automatic)));
  EXPECT_NEAR(std::reduce(scaled.begin(), scaled.end(), 0.0) / (count * width), 0, 1e-5);
  EXPECT_NEAR(
      std::inner_product(scaled.begin(), scaled.end(), scaled.begin(), 0.0) / (count * width), 1,
      1e-5);
}

TEST(Noise, IsNormalAndALongerDrawExtendsAShorter) {
  constexpr std::size_t count = 200'000;
  Floats noise(count), start(45);
  perturb::fill_normal(noise, Random(3));
  perturb::fill_normal(start, Random(3));
  EXPECT_TRUE(same_bits(start, std::span(noise).first(start.size())));
  for (const std::ptrdiff_t lag : {1, 16, 32})
    EXPECT_NEAR(std::inner_product(noise.begin() + lag, noise.end(), noise.begin(), 0.0) / count, 0,
                0.01);
  for (const double x : {-3.0, -1.0, 0.0, 0.5, 2.0}) {
    const double want = std::erfc(-x / std::numbers::sqrt2) / 2;
    const auto below = std::ranges::count_if(noise, [&](float z) { return z < x; });
    EXPECT_NEAR(static_cast<double>(below) / count, want, 4 * std::sqrt(want * (1 - want) / count));
  }
}

// Probes fitted on 40 rows, of which the first are benign. The table's last column is constant, and
// the two before it are empty and infinite in the first row and in the one that is perturbed.
struct Probed {
  struct Row {
    Floats raw, scaled;
  };

  table::Rows rows;
  Probes probes;
  Row clean;

  explicit Probed(std::size_t width, std::size_t benign = 20,
                  const perturb::ProbeSizes& sizes = {}) {
    constexpr std::size_t count = 40;
    Floats values = features(count * width);
    for (std::size_t row = 1; row <= count; ++row) values[(row * width) - 1] = 7;
    for (const std::size_t end : {width, count * width}) {
      values[end - 2] = NAN;
      values[end - 3] = INFINITY;
    }
    rows = rows_of(width, values);
    probes = Probes::fit(Scaler::fit(rows, first(count)), rows, first(benign),
                         ember::version_of_width(width), sizes, Random(4));
    clean.raw.assign_range(rows[count - 1]);
    clean.scaled = probes.scaler().scale(rows, Indices{count - 1}).values;
  }

  [[nodiscard]] Row after(Probe probe, double t, std::uint64_t seed = 5) const {
    Row out{.raw = Floats(rows.width()), .scaled = Floats(rows.width())};
    probes.apply(probe, t, clean.raw, clean.scaled, Random(seed), out.scaled, out.raw);
    return out;
  }

  [[nodiscard]] Indices changed(const Row& row) const {
    Indices columns = first(rows.width());
    std::erase_if(columns, [&](std::size_t j) {
      return same_bits({&row.raw[j], 1}, {&clean.raw[j], 1}) &&
             same_bits({&row.scaled[j], 1}, {&clean.scaled[j], 1});
    });
    return columns;
  }
};

constexpr std::size_t ember_width = ember::width_of(ember::Version::v2);

TEST(Probes, StartAtTheRowAndKeepBothFormsInStep) {
  const Probed probed(ember_width);
  for (const Probe probe : perturb::all_probes) {
    SCOPED_TRACE(name_of(probe));
    EXPECT_EQ(perturb::probe_named(name_of(probe)), probe);
    EXPECT_EQ(probed.probes.why_not(probe), "");
    EXPECT_EQ(probed.changed(probed.after(probe, 0)), Indices{});
    const auto full = probed.after(probe, 1);
    EXPECT_NE(probed.changed(full), Indices{});
    Floats scaled(ember_width);
    probed.probes.apply(probe, 1, probed.clean.raw, probed.clean.scaled, Random(5), scaled, {});
    EXPECT_TRUE(same_bits(scaled, full.scaled));
    probed.probes.scaler().scale(full.raw, scaled);
    for (std::size_t j = 0; j < ember_width; ++j) ASSERT_NEAR(scaled[j], full.scaled[j], 1e-4) << j;
  }
}

TEST(Probes, NoiseGrowsAlongOneLineAndSparesOddCells) {
  const Probed probed(ember_width);
  const auto half = probed.after(Probe::gaussian, 0.5), full = probed.after(Probe::gaussian, 1);
  EXPECT_EQ(probed.changed(full), first(ember_width - 3));
  double squares = 0;
  for (std::size_t j = 0; j < ember_width; ++j) {
    const double step = full.scaled[j] - probed.clean.scaled[j];
    ASSERT_NEAR(half.scaled[j], probed.clean.scaled[j] + (step / 2), 1e-6);
    squares += step * step;
  }
  EXPECT_NEAR(std::sqrt(squares / ember_width), 0.1, 0.005);
}

TEST(Probes, SparseOnesTakeNestedColumnsInTheRightShare) {
  constexpr std::size_t width = 12, trials = 20'000;
  for (const auto& [probe, share] : {std::pair{Probe::dropout, 0.05}, {Probe::injection, 0.01}}) {
    SCOPED_TRACE(name_of(probe));
    const Probed probed(width), whole(width, 1, {.dropout = 1, .injection = 1}), narrow(width, 1);
    const Indices open = whole.changed(whole.after(probe, 1));
    std::vector<double> times(width);
    for (std::uint64_t seed = 0; seed < trials; ++seed) {
      for (const std::size_t j : narrow.changed(narrow.after(probe, 0.5, seed))) ++times[j];
      const auto half = probed.after(probe, 0.5, seed), full = probed.after(probe, 1, seed);
      for (const std::size_t j : probed.changed(half)) ASSERT_EQ(half.scaled[j], full.scaled[j]);
    }
    for (std::size_t j = 0; j < width; ++j) {
      const double want = std::ranges::contains(open, j) ? trials * share / 2 : 0;
      EXPECT_NEAR(times[j], want, 4 * std::sqrt(want)) << j;
    }
  }
}

TEST(Probes, AtTheirLargestReachZeroADonorAndTheBenignMean) {
  constexpr std::size_t width = 12, benign = 3;
  const Probed probed(width, benign, {.dropout = 1, .injection = 1, .centroid = 1});
  const Floats dropped = probed.after(Probe::dropout, 1).raw;
  EXPECT_EQ(std::ranges::count(dropped, 0), width - 1);
  EXPECT_TRUE(std::isnan(dropped[width - 2]));

  const Floats injected = probed.after(Probe::injection, 1).raw;
  EXPECT_TRUE(std::ranges::any_of(
      first(benign), [&](std::size_t row) { return same_bits(injected, probed.rows[row]); }));

  const Matrix scaled = probed.probes.scaler().scale(probed.rows, first(benign));
  const auto moved = probed.after(Probe::centroid, 0.25);
  for (std::size_t j = 0; j < width - 3; ++j) {
    const double mean = (scaled[0][j] + scaled[1][j] + scaled[2][j]) / benign;
    EXPECT_NEAR(moved.scaled[j], (0.75 * probed.clean.scaled[j]) + (0.25 * mean), 1e-6);
  }
  EXPECT_LT(probed.changed(moved).back(), width - 3);
}

TEST(Probes, SmoothOnlyTheHistogramsOfEitherVersion) {
  for (const auto& [version, start] :
       {std::pair{ember::Version::v2, 0UZ}, {ember::Version::v3, 7UZ}}) {
    Probed probed(ember::width_of(version));
    const Indices both = probed.changed(probed.after(Probe::histogram, 1));
    EXPECT_EQ(std::pair(both.front(), both.back()), std::pair(start, start + 511));

    // One full bin in the first histogram, and nothing in the second.
    std::ranges::fill(std::span(probed.clean.raw).subspan(start, 512), 0);
    probed.clean.raw[start + 100] = 1;
    probed.probes.scaler().scale(probed.clean.raw, probed.clean.scaled);
    const auto smooth = probed.after(Probe::histogram, 1);
    const Indices bins = probed.changed(smooth);
    EXPECT_EQ(bins, (Indices{start + 98, start + 99, start + 100, start + 101, start + 102}));
    for (const std::size_t j : bins) EXPECT_NEAR(smooth.raw[j], j == start + 100 ? 0.6 : 0.1, 1e-6);
  }
}

TEST(Probes, SayWhyTheyDoNotApplyAndThenDoNothing) {
  const Probed probed(12, 0, {.dropout = 0});
  for (const auto& [probe, word] : {std::pair{Probe::histogram, "EMBER"},
                                    {Probe::injection, "benign"},
                                    {Probe::centroid, "benign"},
                                    {Probe::dropout, "size"}}) {
    EXPECT_TRUE(probed.probes.why_not(probe).contains(word)) << word;
    EXPECT_EQ(probed.changed(probed.after(probe, 1)), Indices{}) << word;
  }
}

TEST(Probes, SurviveAFileAndRefuseADamagedOne) {
  const Probed probed(ember_width, 2, {.injection = 0.9});
  const std::string text = model::serialise(probed.probes.save());
  Probed again = probed;
  again.probes = model::parse(std::as_bytes(std::span(text))).and_then(Probes::load).value();
  for (const Probe probe : perturb::all_probes) {
    EXPECT_TRUE(same_bits(again.after(probe, 1).raw, probed.after(probe, 1).raw));
    EXPECT_TRUE(same_bits(again.after(probe, 1).scaled, probed.after(probe, 1).scaled));
  }
  using File = model::ModelFile;
  const std::pair<std::string_view, void (*)(File&)> faults[] = {
      {"kind", [](File& file) { file.settings["kind"] = "vae"; }},
      {"dropout", [](File& file) { file.set("dropout", 2); }},
      {"ember_version", [](File& file) { file.set("ember_version", 3); }},
      {"scaler", [](File& file) { file.tensors["scaler.deviations"].values[0] = 1e-44F; }},
      {"benign_mean", [](File& file) { file.tensors["benign_mean"].values[0] = FLT_MAX; }},
      {"donor_rows", [](File& file) { file.set("donors", 3); }},
  };
  for (const auto& [part, damage] : faults) {
    File file = probed.probes.save();
    damage(file);
    const auto loaded = Probes::load(file);
    EXPECT_TRUE(!loaded && loaded.error().cause.contains(part)) << part;
  }
}

}  // namespace
}  // namespace malrefine
