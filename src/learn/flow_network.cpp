#include "learn/flow_network.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/flow_network.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/contrib/algo/transform-inl.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::learn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> d;
using Vector = hn::Vec<decltype(d)>;
constexpr std::size_t lanes = hn::MaxLanes(d), depth = FlowNetwork::depth;

// A matrix whose rows of hidden units do not straddle cache lines.
struct Block {
  Block() = default;
  Block(std::size_t rows, std::size_t columns) : values(rows * columns), width(columns) {}

  float* operator[](std::size_t row) { return values.data() + (row * width); }
  operator MatrixView() const {
    return {.data = values.data(), .rows = values.size() / width, .width = width};
  }

  hwy::AlignedVector<float> values;
  std::size_t width = 0;
};

// A block for the input of each layer of a network, and one for the last output.
using Levels = std::array<Block, depth + 1>;

HWY_INLINE float dot(const float* left, const float* right, std::size_t count) {
  Vector sum = hn::Zero(d);
  for (std::size_t i = 0; i < count; i += lanes)
    sum = hn::MulAdd(hn::LoadN(d, left + i, count - i), hn::LoadN(d, right + i, count - i), sum);
  return hn::ReduceSum(d, sum);
}

HWY_INLINE float length(const float* values, std::size_t count) {
  return std::sqrt(dot(values, values, count));
}

HWY_INLINE void copy_bounded(const float* latents, std::size_t count, float* out) {
  const Vector limit = hn::Set(d, FlowNetwork::latent_limit);
  for (std::size_t i = 0; i < count; i += lanes) {
    const Vector z = hn::LoadN(d, latents + i, count - i);
    const Vector known = hn::IfThenZeroElse(hn::IsNaN(z), z);
    hn::StoreN(hn::Clamp(known, hn::Neg(limit), limit), d, out + i, count - i);
  }
}

float sigmoid(float odds) { return 1 / (1 + std::exp(-odds)); }

void apply_tanh(Block& sums) {
  hn::Transform(d, sums[0], sums.values.size(),
                [](auto, Vector sum) HWY_ATTR { return hn::Tanh(d, sum); });
}

void through_tanh(const Block& activations, Block& change) {
  for (std::size_t i = 0; i < change.values.size(); ++i)
    change.values[i] *= 1 - (activations.values[i] * activations.values[i]);
}

void sum_rows(Block& rows, std::span<float> sum) {
  for (std::size_t i = 0; i < sum.size(); i += lanes) {
    Vector part = hn::Zero(d);
    for (std::size_t at = i; at < rows.values.size(); at += rows.width)
      part = hn::Add(part, hn::LoadN(d, &rows.values[at], sum.size() - i));
    hn::StoreN(part, d, &sum[i], sum.size() - i);
  }
}

// Rows beyond those of a call hold old numbers, and get no gradient.
class Pass final : public FlowPass {
 public:
  Pass(const FlowNetwork& network, std::size_t rows)
      : network_(network),
        latents_(network.latents),
        rows_(hwy::RoundUpTo(rows, Factor::group)),
        v_(levels(latents_)),
        u_(levels(1)),
        slopes_(levels(1)),
        tangents_(levels(1)),
        errors_(levels(1)),
        moves_(rows_, latents_) {
    std::ranges::fill(slopes_[depth].values, 1);
  }

  void features(MatrixView z, std::span<float> out) override {
    for (std::size_t row = 0; row < z.rows; ++row) {
      copy_bounded(z[row].data(), latents_, u_[0][row]);
      u_[0][row][latents_] = 0;
    }
    evaluate();
    constexpr std::size_t width = Flow::feature_names.size();
    for (std::size_t row = 0; row < z.rows; ++row) {
      float* feature = &out[row * width];
      feature[Flow::risk] = sigmoid(*u_[depth][row]);
      feature[Flow::residual] = std::abs(residual(row));
      feature[Flow::velocity] = length(v_[depth][row], latents_);
      feature[Flow::gradient] = length(slopes_[0][row], latents_);
      feature[Flow::risk_rate] = slopes_[0][row][latents_];
    }
    integrate();
    for (std::size_t row = 0; row < z.rows; ++row)
      out[(row * width) + Flow::displacement] = length(moves_[row], latents_);
  }

  FlowLoss learn(std::span<const FlowPath> paths, const FlowOptions& options,
                 std::span<float> gradient) override {
    place(paths);
    evaluate();
    FlowLoss loss;
    for (std::size_t row = 0; row < paths.size(); ++row)
      judge(row, paths[row].positive, 1 / static_cast<float>(paths.size()), options, loss);
    for (Block* seed : {&moves_, &errors_.back(), &tangents_.front()})
      std::fill((*seed)[paths.size()], (*seed)[rows_], 0);
    loss.total = loss.transition + loss.bce + (options.residual_weight * loss.residual) +
                 (options.energy_weight * loss.energy);

    learn_velocity(gradient);
    learn_potential(gradient);
    const auto limit = static_cast<float>(options.gradient_limit);
    if (const float size = length(gradient.data(), gradient.size()); size > limit)
      for (float& value : gradient) value *= limit / size;
    return loss;
  }

 private:
  Levels levels(std::size_t outputs) const {
    return {Block(rows_, latents_ + 1), Block(rows_, FlowNetwork::units),
            Block(rows_, FlowNetwork::units), Block(rows_, outputs)};
  }

  // Factors of one shape are shared, so that they stay in the cache.
  Factor& factor(std::size_t lines, std::size_t length, bool second = false) {
    return factors_.try_emplace({lines, length, second}, lines, length, network_.precision)
        .first->second;
  }

  void times(const Block& rows, const Factor& weights, Block& out,
             std::span<const float> bias = {}) {
    Factor& packed = factor(rows_, rows.width);
    packed.set_rows(rows);
    multiply(packed, weights, out.values, bias);
  }

  void run(std::size_t first_layer, Levels& values) {
    for (std::size_t i = 0, layer = first_layer; i < depth; ++i, ++layer) {
      times(values[i], network_.forward[layer], values[i + 1],
            network_.layers[layer].bias(network_.parameters));
      if (i + 1 < depth) apply_tanh(values[i + 1]);
    }
  }

  // From the points in `u_[0]`.
  void evaluate() {
    v_[0].values = u_[0].values;
    run(FlowNetwork::velocity, v_);
    run(FlowNetwork::potential, u_);
    for (std::size_t i = depth; i-- > 0;) {
      times(slopes_[i + 1], network_.backward[FlowNetwork::potential + i], slopes_[i]);
      if (i > 0) through_tanh(u_[i], slopes_[i]);
    }
  }

  float residual(std::size_t row) {
    return slopes_[0][row][latents_] + dot(v_[depth][row], slopes_[0][row], latents_);
  }

  // Euler's method. The moves are summed apart from the latents, which would round small ones away.
  void integrate() {
    constexpr float step = 1.0F / FlowNetwork::euler_steps;
    std::ranges::fill(moves_.values, 0);
    for (std::size_t done = 1;; ++done) {
      for (std::size_t i = 0; i < moves_.values.size(); ++i)
        moves_.values[i] += step * v_[depth].values[i];
      if (done == FlowNetwork::euler_steps) return;
      for (std::size_t row = 0; row < rows_; ++row) {
        const float *start = u_[0][row], *move = moves_[row];
        float* point = v_[0][row];
        for (std::size_t j = 0; j < latents_; ++j) point[j] = start[j] + move[j];
        point[latents_] = step * static_cast<float>(done);
      }
      run(FlowNetwork::velocity, v_);
    }
  }

  void place(std::span<const FlowPath> paths) {
    constexpr std::size_t ahead = 8, cache_line = 16;
    for (std::size_t row = 0; row < paths.size(); ++row) {
      const FlowPath &path = paths[row], &later = paths[std::min(row + ahead, paths.size() - 1)];
      for (std::size_t j = 0; j < latents_; j += cache_line)
        hwy::Prefetch(later.start + j), hwy::Prefetch(later.end + j);
      float *point = u_[0][row], *move = moves_[row];
      copy_bounded(path.start, latents_, point);
      copy_bounded(path.end, latents_, move);
      const float time = path.time;
      for (std::size_t j = 0; j < latents_; ++j) {
        move[j] -= point[j];
        point[j] += time * move[j];
      }
      point[latents_] = time;
    }
  }

  // Adds a row's losses. Their derivatives by v, by u and by the gradient of u, each times `share`,
  // go to `moves_`, `errors_[depth]` and `tangents_[0]`.
  void judge(std::size_t row, bool positive, float share, const FlowOptions& options,
             FlowLoss& loss) {
    const float *v = v_[depth][row], *slope = slopes_[0][row];
    float *error = moves_[row], *tangent = tangents_[0][row];
    const float r = residual(row), wrong = positive ? -*u_[depth][row] : *u_[depth][row];
    const auto latents = static_cast<float>(latents_);
    for (std::size_t j = 0; j < latents_; ++j) error[j] = v[j] - error[j];
    loss.transition += dot(error, error, latents_) / latents;
    loss.bce += std::max(wrong, 0.0F) + std::log1p(std::exp(-std::abs(wrong)));
    loss.residual += r * r;
    loss.energy += dot(v, v, latents_);

    const float by_error = 2 * share / latents,
                by_v = 2 * share * static_cast<float>(options.energy_weight),
                by_residual = 2 * share * static_cast<float>(options.residual_weight) * r;
    for (std::size_t j = 0; j < latents_; ++j) {
      error[j] = (by_error * error[j]) + (by_v * v[j]) + (by_residual * slope[j]);
      tangent[j] = by_residual * v[j];
    }
    tangent[latents_] = by_residual;
    *errors_[depth][row] = (positive ? -share : share) * sigmoid(wrong);
  }

  // The gradient of a layer's weights is the sum of the outer products of rows of such pairs.
  struct Pair {
    const Block &outputs, &inputs;
  };

  void sum_products(std::initializer_list<Pair> pairs, const FlowLayer& layer,
                    std::span<float> gradient) {
    Factor &outputs = factor(layer.outputs, pairs.size() * rows_),
           &inputs = factor(layer.inputs, pairs.size() * rows_, true);
    for (std::size_t first = 0; const Pair& pair : pairs) {
      outputs.set_columns(pair.outputs, 0, first);
      inputs.set_columns(pair.inputs, 0, first);
      first += rows_;
    }
    multiply(outputs, inputs, layer.weights(gradient));
  }

  void learn_velocity(std::span<float> gradient) {
    for (std::size_t i = depth; i-- > 0;) {
      const std::size_t layer = FlowNetwork::velocity + i;
      Block& above = i + 1 == depth ? moves_ : errors_[i + 1];
      sum_products({{above, v_[i]}}, network_.layers[layer], gradient);
      sum_rows(above, network_.layers[layer].bias(gradient));
      if (i == 0) return;
      times(above, network_.backward[layer], errors_[i]);
      through_tanh(v_[i], errors_[i]);
    }
  }

  void learn_potential(std::span<float> gradient) {
    // The velocity is done with its hidden blocks. They take what the curvature of tanh adds to the
    // errors: tanh'' = -2 tanh tanh', and a slope holds tanh' already.
    Levels& bends = v_;
    for (std::size_t i = 1; i < depth; ++i) {
      times(tangents_[i - 1], network_.forward[FlowNetwork::potential + i - 1], tangents_[i]);
      for (std::size_t j = 0; j < bends[i].values.size(); ++j)
        bends[i].values[j] = -2 * u_[i].values[j] * slopes_[i].values[j] * tangents_[i].values[j];
      through_tanh(u_[i], tangents_[i]);
    }
    for (std::size_t i = depth; i-- > 0;) {
      const std::size_t layer = FlowNetwork::potential + i;
      sum_products({{errors_[i + 1], u_[i]}, {slopes_[i + 1], tangents_[i]}},
                   network_.layers[layer], gradient);
      sum_rows(errors_[i + 1], network_.layers[layer].bias(gradient));
      if (i == 0) return;
      times(errors_[i + 1], network_.backward[layer], errors_[i]);
      through_tanh(u_[i], errors_[i]);
      for (std::size_t j = 0; j < bends[i].values.size(); ++j)
        errors_[i].values[j] += bends[i].values[j];
    }
  }

  const FlowNetwork& network_;
  std::size_t latents_, rows_;
  Levels v_, u_;     // after tanh
  Levels slopes_;    // derivatives of u, before tanh
  Levels tangents_;  // changes of `u_` along (v, 1), times the derivative of the loss by R
  Levels errors_;    // derivatives of the loss, before tanh
  Block moves_;
  std::map<std::tuple<std::size_t, std::size_t, bool>, Factor> factors_;
};

std::unique_ptr<FlowPass> make_pass(const FlowNetwork& network, std::size_t rows) {
  return std::make_unique<Pass>(network, rows);
}

}  // namespace
}  // namespace malrefine::learn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::learn {

HWY_EXPORT(make_pass);

std::unique_ptr<FlowPass> FlowPass::make(const FlowNetwork& network, std::size_t rows) {
  return HWY_DYNAMIC_DISPATCH(make_pass)(network, rows);
}

FlowNetwork::FlowNetwork(std::size_t latent_count, Precision chosen)
    : latents(latent_count), precision(chosen) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::size_t level = i % depth, last = i < potential ? latents : 1;
    const FlowLayer& layer =
        layers[i] = {.name = (i < potential ? "velocity." : "potential.") + std::to_string(level),
                     .inputs = level == 0 ? latents + 1 : units,
                     .outputs = level + 1 == depth ? last : units,
                     .first = parameters.size()};
    parameters.resize(layer.end());
    forward[i] = Factor(layer.outputs, layer.inputs, precision);
    backward[i] = Factor(layer.inputs, layer.outputs, precision);
  }
}

void FlowNetwork::pack() {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const MatrixView weights{
        .data = &parameters[layers[i].first], .rows = layers[i].outputs, .width = layers[i].inputs};
    forward[i].set_rows(weights);
    backward[i].set_columns(weights);
  }
}

}  // namespace malrefine::learn
#endif
