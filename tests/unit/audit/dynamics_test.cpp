// PINNFlow and the escape times, each against an answer that shares no code with it.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "audit/escape.h"
#include "learn/flow_network.h"

namespace malrefine::learn {
namespace {

using Numbers = std::vector<double>;

Matrix uniform_rows(std::size_t rows, std::size_t width, Random random, float bound = 1) {
  Matrix matrix(rows, width);
  for (float& value : matrix.values) value = bound * ((2 * random.uniform()) - 1);
  return matrix;
}

bool all_finite(const Matrix& matrix) {
  return std::ranges::all_of(matrix.values, [](float value) { return std::isfinite(value); });
}

double dot(const Numbers& left, const Numbers& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

Numbers moved(Numbers point, double factor, const Numbers& direction) {
  for (std::size_t j = 0; j < direction.size(); ++j) point[j] += factor * direction[j];
  return point;
}

// The definitions in double precision, with finite differences for the derivatives. A point is the
// latents and then the time.
struct Reference {
  const FlowNetwork& network;
  Numbers parameters{std::from_range, network.parameters};

  Numbers run(std::size_t first, Numbers values) const {
    for (std::size_t i = 0; i < FlowNetwork::depth; ++i) {
      const FlowLayer& layer = network.layers[first + i];
      Numbers sums(std::from_range, layer.bias(parameters));
      for (const double* weight = &parameters[layer.first]; double& sum : sums) {
        for (const double value : values) sum += *weight++ * value;
        if (i + 1 < FlowNetwork::depth) sum = std::tanh(sum);
      }
      values = sums;
    }
    return values;
  }
  Numbers v(const Numbers& point) const { return run(FlowNetwork::velocity, point); }
  double u(const Numbers& point) const { return run(FlowNetwork::potential, point)[0]; }

  double slope(const Numbers& point, const Numbers& direction) const {
    constexpr double step = 1e-4;
    return (u(moved(point, step, direction)) - u(moved(point, -step, direction))) / (2 * step);
  }

  double residual(const Numbers& point) const {
    Numbers direction = v(point);
    direction.push_back(1);
    return slope(point, direction);
  }

  FlowLoss loss(std::span<const FlowPath> paths, const FlowOptions& options) const {
    const std::size_t latents = network.latents;
    FlowLoss sum;
    for (const auto& [start, end, time, positive] : paths) {
      const Numbers from(start, start + latents), move = moved({end, end + latents}, -1, from);
      Numbers point = moved(from, time, move);
      point.push_back(time);
      const Numbers velocity = v(point), error = moved(velocity, -1, move);
      sum.transition += dot(error, error) / static_cast<double>(latents);
      sum.bce += std::log1p(std::exp(positive ? -u(point) : u(point)));
      sum.residual += std::pow(residual(point), 2);
      sum.energy += dot(velocity, velocity);
    }
    sum.total = sum.transition + sum.bce + (options.residual_weight * sum.residual) +
                (options.energy_weight * sum.energy);
    return sum;
  }

  Numbers features(std::span<const float> z) const {
    Numbers start(std::from_range, z), gradient;
    start.push_back(0);
    for (std::size_t j = 0; j < start.size(); ++j) {
      Numbers axis(start.size());
      axis[j] = 1;
      gradient.push_back(slope(start, axis));
    }
    const double by_time = gradient.back();
    gradient.pop_back();
    Numbers point = start;
    for (std::size_t step = 0; step < FlowNetwork::euler_steps; ++step) {
      point = moved(point, 1.0 / FlowNetwork::euler_steps, v(point));
      point.back() += 1.0 / FlowNetwork::euler_steps;
    }
    Numbers move = moved(point, -1, start);
    move.pop_back();
    const auto length = [](const Numbers& values) { return std::sqrt(dot(values, values)); };
    return {1 / (1 + std::exp(-u(start))),
            std::abs(residual(start)),
            length(v(start)),
            length(gradient),
            length(move),
            by_time};
  }
};

FlowNetwork random_network(std::size_t latents) {
  FlowNetwork network(latents, Precision::single);
  network.parameters = uniform_rows(1, network.parameters.size(), Random(latents), 0.3F).values;
  network.pack();
  return network;
}

Matrix features_of(const FlowNetwork& network, const Matrix& z) {
  Matrix features(z.rows, Flow::feature_names.size());
  FlowPass::make(network, z.rows)->features(z, features.values);
  return features;
}

TEST(Flow, FeaturesMatchFiniteDifferences) {
  for (const std::size_t latents : {2, 34, 63, 64}) {
    const FlowNetwork network = random_network(latents);
    const Matrix z = uniform_rows(19, latents, Random(1)), features = features_of(network, z);
    for (std::size_t row = 0; row < z.rows; ++row) {
      const Numbers wanted = Reference{network}.features(z[row]);
      for (std::size_t i = 0; i < wanted.size(); ++i)
        EXPECT_NEAR(features[row][i], wanted[i], 2e-5) << latents << ' ' << Flow::feature_names[i];
    }
  }
}

TEST(Flow, LossesAndGradientsMatchFiniteDifferences) {
  const FlowOptions options{.gradient_limit = 1e9, .energy_weight = 0.01};
  for (const std::size_t latents : {2, 34, 64}) {
    const FlowNetwork network = random_network(latents);
    const Matrix z = uniform_rows(40, latents, Random(2));
    std::vector<FlowPath> all;
    all.reserve(z.rows / 2);
    for (std::size_t row = 0; row < z.rows; row += 2)
      all.push_back({z[row].data(), z[row + 1].data(), Random(row).uniform(), row % 3 == 0});
    const auto pass = FlowPass::make(network, all.size());
    std::vector<float> gradient(network.parameters.size());
    pass->learn(all, options, gradient);  // leaves rows behind, which must not count

    const auto paths = std::span(all).last(3);
    const FlowLoss found = pass->learn(paths, options, gradient),
                   wanted = Reference{network}.loss(paths, options);
    for (const auto term : {&FlowLoss::total, &FlowLoss::transition, &FlowLoss::bce,
                            &FlowLoss::residual, &FlowLoss::energy})
      EXPECT_NEAR(found.*term / wanted.*term, 1, 1e-4);

    Random random(3);
    for (const FlowLayer& layer : network.layers) {
      std::vector<std::size_t> chosen{layer.first, layer.middle() - 1, layer.middle(),
                                      layer.end() - 1};
      while (chosen.size() < 24)
        chosen.push_back(layer.first + random.below(layer.end() - layer.first));
      for (const std::size_t at : chosen) {
        const auto mean_after = [&](double change) {
          Reference reference{network};
          reference.parameters[at] += change;
          return reference.loss(paths, options).total / static_cast<double>(paths.size());
        };
        const double slope = (mean_after(1e-4) - mean_after(-1e-4)) / 2e-4;
        EXPECT_NEAR(gradient[at], slope, 1e-5 + (1e-4 * std::abs(slope))) << layer.name;
      }
    }
  }
}

TEST(Flow, ResidualVanishesOnATravellingWave) {
  constexpr std::array<float, 3> c{0.5, -1, 0.25};
  FlowNetwork network = random_network(c.size());
  const FlowLayer &last = network.layers[FlowNetwork::depth - 1],
                  &first = network.layers[FlowNetwork::potential];
  std::ranges::fill(last.weights(network.parameters), 0);
  std::ranges::copy(c, last.bias(network.parameters).begin());
  // Each unit of u sees w . (z - c t).
  for (std::size_t unit = 0; unit < first.outputs; ++unit) {
    float* weights = &first.weights(network.parameters)[unit * first.inputs];
    weights[c.size()] = -std::inner_product(c.begin(), c.end(), weights, 0.0F);
  }
  network.pack();
  const Matrix features = features_of(network, uniform_rows(50, c.size(), Random(4)));
  float fastest = 0;
  for (std::size_t row = 0; row < features.rows; ++row) {
    EXPECT_LT(features[row][Flow::residual], 1e-6);
    EXPECT_FLOAT_EQ(features[row][Flow::velocity], std::hypot(c[0], c[1], c[2]));
    EXPECT_FLOAT_EQ(features[row][Flow::displacement], features[row][Flow::velocity]);
    fastest = std::max(fastest, std::abs(features[row][Flow::risk_rate]));
  }
  EXPECT_GT(fastest, 0.1);
}

// Rows are positive where the first latent is above a threshold. The probe adds 0.5 to the second.
struct Task {
  Task(std::size_t count, std::size_t latents, float threshold = 0)
      : start(uniform_rows(count, latents, Random(5), 2)), end(start), rows(count) {
    std::ranges::iota(rows, 0);
    for (const std::size_t row : rows) {
      positive.push_back(start[row][0] > threshold);
      end[row][1] += 0.5;
    }
  }

  Result<model::ModelFile> file(const FlowOptions& options = {}) const {
    return train_flow({.start = start, .ends = {end}, .positive = positive, .rows = rows}, options,
                      Random(6));
  }
  Flow train() const { return Flow::load(file().value()).value(); }

  Matrix start, end;
  std::vector<std::size_t> rows;
  std::vector<std::uint8_t> positive;
};

// Judges the rows after the first 1,000, which no test trains on.
void expect_learned(const Task& task, const Flow& flow, double threshold = 0.5) {
  const Matrix features = flow.features(task.start);
  std::array<double, 2> right{}, all{};
  double error = 0;
  for (std::size_t row = 1000; row < features.rows; ++row) {
    ++all[task.positive[row]];
    right[task.positive[row]] +=
        (features[row][Flow::risk] > threshold) == (task.positive[row] != 0);
    error += std::abs(features[row][Flow::displacement] - 0.5);
  }
  EXPECT_GT(right[0] / all[0], 0.9);
  EXPECT_GT(right[1] / all[1], 0.9);
  EXPECT_LT(error / (all[0] + all[1]), 0.05);
}

TEST(Flow, LearnsATranslationAndTheLabels) {
  Task task(2000, 34);
  task.rows.resize(1000);
  const Flow flow = task.train();
  expect_learned(task, flow);
  ASSERT_EQ(flow.curves().size(), 25);
  const FlowLoss &first = flow.curves().front(), &last = flow.curves().back();
  EXPECT_LT(last.bce, first.bce / 5);
  EXPECT_LT(last.transition, first.transition / 5);
  EXPECT_NEAR(last.energy, 0.25, 0.02);
  EXPECT_NEAR(last.total, last.transition + last.bce + (0.5 * last.residual) + (1e-4 * last.energy),
              1e-6);
}

TEST(Flow, LearnsARareClass) {
  Task task(5000, 2, 1.92F);  // 2% of the rows
  task.rows.resize(1000);
  expect_learned(task, task.train(), 0.1);
}

TEST(Flow, LearnsDespiteOutliers) {
  Task task(2000, 8);
  task.rows.resize(1000);
  std::ranges::fill(task.start[0], 3e38F);
  std::ranges::fill(task.end[0], -INFINITY);
  std::ranges::fill(task.start[1], NAN);
  const Flow flow = task.train();
  expect_learned(task, flow);
  EXPECT_TRUE(all_finite(flow.features(task.start)));
  EXPECT_TRUE(all_finite(flow.features(task.end)));
}

TEST(Flow, WorksWithAHandfulOfRowsOfOneClass) {
  for (const std::size_t rows : {1, 5}) {
    const Task task(rows, 2, 9);
    const Matrix features = task.train().features(task.start);
    EXPECT_TRUE(all_finite(features));
    EXPECT_LT(features[0][Flow::risk], 0.2);
  }
  EXPECT_FALSE(Task(0, 2).file());
  EXPECT_FALSE(Task(5, 2).file({.epochs = 0}));
  EXPECT_FALSE(Task(5, 2).file({.rate = 1e9}));
}

TEST(Flow, DependsOnTheSeedAndTheChosenRowsAlone) {
  Task task(100, 4);
  task.rows.resize(60);
  const std::string before = model::serialise(task.file().value());
  task.start[70][0] = 9, task.positive[80] ^= 1;
  EXPECT_EQ(model::serialise(task.file().value()), before);

  const Flow flow = Flow::load(model::parse(as_bytes(before)).value()).value();
  const Matrix all = flow.features(task.start),
               one = flow.features(task.start.view().between(77, 78));
  EXPECT_TRUE(std::ranges::equal(all[77], one[0]));
}

TEST(Flow, RefusesDamagedFiles) {
  const model::ModelFile whole = Task(5, 2).file().value();
  using File = model::ModelFile;
  void (*const harms[])(File&) = {
      [](File& file) { file.settings["kind"] = "cnn"; },
      [](File& file) { file.set("latents", 3); },
      [](File& file) { file.set("latents", 1e12); },
      [](File& file) { file.set("epochs", 26); },
      [](File& file) { file.tensors.erase("velocity.1.bias"); },
      [](File& file) { file.tensors["potential.0.weight"].values[7] = 1e30F; }};
  for (const auto harm : harms) {
    File file = whole;
    harm(file);
    const Result<Flow> flow = Flow::load(file);
    ASSERT_FALSE(flow);
    EXPECT_TRUE(flow.error().cause.contains("damaged"));
  }
}

using audit::Escape;

TEST(Escape, KnownOrbits) {
  struct Case {
    std::string_view why;
    std::complex<float> c;
    int step;
  };
  constexpr int never = Escape::iterations + 1;
  constexpr Case cases[] = {
      {"a fixed point", 0, never},
      {"a cycle of two", -1, never},
      {"falls into a cycle", {0, 1}, never},
      {"stays on the circle", -2, never},
      {"the cusp", 0.25, never},
      {"creeps past the cusp", 0.26F, 30},
      {"1, 2, 5", 1, 3},
      {"0.5, 0.75, 1.06, 1.63, 3.15", 0.5, 5},
      {"1 + i, 1 + 3i", {1, 1}, 2},
      {"starts outside", {-1.5, 1.5}, 1},
  };
  // Repeated, to fill whole vectors and part of one.
  std::vector<std::complex<float>> points(150);
  for (std::size_t i = 0; i < points.size(); ++i) points[i] = cases[i % std::size(cases)].c;
  const std::vector<std::int32_t> steps = audit::escape_steps(points);
  for (std::size_t i = 0; i < points.size(); ++i)
    EXPECT_EQ(steps[i], cases[i % std::size(cases)].step) << cases[i % std::size(cases)].why;
}

TEST(Escape, ScalesByQuartilesAndSummarises) {
  // Each latent has the median 25 and the quartiles 17.5 and 32.5.
  Matrix training(4, 8);
  for (std::size_t row = 0; row < training.rows; ++row)
    std::ranges::fill(training[row], std::array<float, 4>{40, 10, 30, 20}[row]);
  Matrix z(1, 8);
  z.values = {0, 0, 0.5, 0, 0.9F, 0.9F, 0.26F, 0};
  for (float& value : z.values) value = 25 + (15 * std::atanh(value / 1.5F));
  const Matrix features = Escape::fit(training).features(z);
  const Numbers steps{64, 5, 2, 30, 25.25, std::sqrt(618.6875), 2, 64, 0.25 * 64};
  ASSERT_EQ(features.width, steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) EXPECT_NEAR(features[0][i] * 64, steps[i], 1e-4);
}

TEST(Escape, CopesWithConstantsAndNonNumbers) {
  Matrix z(5, 3);
  z[4][0] = std::atanh(0.5F / 1.5F);
  const Escape escape = Escape::fit(z);
  z[1][0] = NAN, z[2][0] = z[2][1] = -INFINITY;
  const Matrix features = escape.features(z);
  EXPECT_TRUE(all_finite(features));
  for (const auto& [row, step] : {std::pair{0, 64}, {1, 64}, {2, 1}, {4, 5}})
    EXPECT_EQ(features[row][0] * 64, step);
  EXPECT_TRUE(all_finite(Escape::fit(z).features(z)));
}

TEST(Escape, SurvivesAFileUnlessDamaged) {
  const Matrix z = uniform_rows(70, 34, Random(7));
  const Escape escape = Escape::fit(z);
  model::ModelFile file;
  escape.write(file);
  EXPECT_EQ(Escape::load(file).value().features(z).values, escape.features(z).values);
  file.tensors["escape.spreads"].values[3] = 0;
  EXPECT_FALSE(Escape::load(file));
  escape.write(file);
  file.set("escape.latents", 36);
  EXPECT_FALSE(Escape::load(file));
  EXPECT_FALSE(Escape::load({}));
}

TEST(Escape, LedIsTheMeanAbsoluteDifference) {
  constexpr std::array<float, 4> before{1, 0.5, 0.25, 1}, after{0.5, 0.75, 0.25, 1};
  EXPECT_EQ(audit::led(before, after), 0.1875);
  EXPECT_EQ(audit::led(before, before), 0);
}

}  // namespace
}  // namespace malrefine::learn
