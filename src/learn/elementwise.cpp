#include "learn/elementwise.h"

#include <cmath>

#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learn/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::learn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::ScalableTag<float> floats;

// Calls `body(first, count)` for whole vectors, where the count is a constant, and for the rest.
template <std::size_t Lanes, class Body>
HWY_INLINE void each_vector(std::size_t size, const Body& body) {
  std::size_t first = 0;
  for (; first + Lanes <= size; first += Lanes) body(first, Lanes);
  if (first < size) body(first, size - first);
}

void adam_update(std::span<const float> gradient, std::int64_t step, double rate, float* values,
                 float* means, float* squares) {
  constexpr double first_beta = 0.9, second_beta = 0.999, epsilon = 1e-8;
  const auto all = [](double value) HWY_ATTR { return hn::Set(floats, static_cast<float>(value)); };
  const double root = std::sqrt(1 - std::pow(second_beta, step));
  const auto stride = all(rate * root / (1 - std::pow(first_beta, step)));
  const auto floor = all(epsilon * root), negligible = all(1e-30);
  each_vector<hn::MaxLanes(floats)>(
      gradient.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
        const auto slope = hn::LoadN(floats, &gradient[i], count);
        auto mean = hn::LoadN(floats, means + i, count);
        auto square = hn::LoadN(floats, squares + i, count);
        mean = hn::MulAdd(hn::Sub(slope, mean), all(1 - first_beta), mean);
        square = hn::MulAdd(hn::MulSub(slope, slope, square), all(1 - second_beta), square);
        // Those of a dead unit would decay into denormal numbers, which are slow.
        mean = hn::IfThenZeroElse(hn::Lt(hn::Abs(mean), negligible), mean);
        square = hn::Max(square, negligible);
        const auto move = hn::Div(mean, hn::Add(hn::Sqrt(square), floor));
        hn::StoreN(hn::NegMulAdd(stride, move, hn::LoadN(floats, values + i, count)), floats,
                   values + i, count);
        hn::StoreN(mean, floats, means + i, count);
        hn::StoreN(square, floats, squares + i, count);
      });
}

void keep_where_positive(std::span<float> values, const float* gates) {
  each_vector<hn::MaxLanes(floats)>(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const auto open = hn::Gt(hn::LoadN(floats, gates + i, count), hn::Zero(floats));
    hn::StoreN(hn::IfThenElseZero(open, hn::LoadN(floats, &values[i], count)), floats, &values[i],
               count);
  });
}

void scale_and_add(std::span<float> values, float scale, const float* addends) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = (scale * values[i]) + addends[i];
}

float replace_by_errors(std::span<float> values, const float* targets, float scale) {
  auto sum = hn::Zero(floats);
  each_vector<hn::MaxLanes(floats)>(values.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const auto error =
        hn::Sub(hn::LoadN(floats, &values[i], count), hn::LoadN(floats, targets + i, count));
    sum = hn::MulAdd(error, error, sum);
    hn::StoreN(hn::Mul(error, hn::Set(floats, scale)), floats, &values[i], count);
  });
  return hn::ReduceSum(floats, sum);
}

double squared_distance(std::span<const float> left, const float* right) {
  constexpr hn::ScalableTag<double> doubles;
  constexpr hn::Rebind<float, decltype(doubles)> narrow;
  auto sum = hn::Zero(doubles);
  each_vector<hn::MaxLanes(doubles)>(left.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const auto gap = hn::Sub(hn::PromoteTo(doubles, hn::LoadN(narrow, &left[i], count)),
                             hn::PromoteTo(doubles, hn::LoadN(narrow, right + i, count)));
    sum = hn::MulAdd(gap, gap, sum);
  });
  return hn::ReduceSum(doubles, sum);
}

}  // namespace
}  // namespace malrefine::learn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::learn {

HWY_EXPORT(adam_update);
HWY_EXPORT(keep_where_positive);
HWY_EXPORT(scale_and_add);
HWY_EXPORT(replace_by_errors);
HWY_EXPORT(squared_distance);

void adam_update(std::span<const float> gradient, std::int64_t step, double rate,
                 std::span<float> values, std::span<float> means, std::span<float> squares) {
  HWY_DYNAMIC_DISPATCH(adam_update)(gradient, step, rate, values.data(), means.data(),
                                    squares.data());
}

void rectify(std::span<float> values) { keep_where_positive(values, values); }

void keep_where_positive(std::span<float> values, std::span<const float> gates) {
  HWY_DYNAMIC_DISPATCH(keep_where_positive)(values, gates.data());
}

void scale_and_add(std::span<float> values, float scale, std::span<const float> addends) {
  HWY_DYNAMIC_DISPATCH(scale_and_add)(values, scale, addends.data());
}

float replace_by_errors(std::span<float> values, std::span<const float> targets, float scale) {
  return HWY_DYNAMIC_DISPATCH(replace_by_errors)(values, targets.data(), scale);
}

double squared_distance(std::span<const float> left, std::span<const float> right) {
  return HWY_DYNAMIC_DISPATCH(squared_distance)(left, right.data());
}

}  // namespace malrefine::learn
#endif
