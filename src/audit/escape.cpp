#include "audit/escape.h"

#include <algorithm>
#include <cassert>
#include <cfloat>
#include <cmath>

#include "base/parallel.h"
#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "audit/escape.cpp"
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/contrib/algo/transform-inl.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::audit::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;
constexpr std::size_t lanes = hn::MaxLanes(d);

// Each step of an orbit waits for the one before, so several vectors take turns.
constexpr std::size_t turns = 4, group = turns * lanes;

void place(const float* z, const float* medians, const float* spreads, std::span<float> out) {
  std::copy_n(z, out.size(), out.data());
  hn::Transform2(d, out.data(), out.size(), medians, spreads,
                 [](auto, Vector value, Vector median, Vector spread) HWY_ATTR {
                   const Vector scaled = hn::Div(hn::Sub(value, median), spread);
                   const Vector known = hn::IfThenZeroElse(hn::IsNaN(scaled), scaled);
                   return hn::Mul(hn::Set(d, Escape::reach), hn::Tanh(d, known));
                 });
}

HWY_INLINE void follow_group(const float* points, std::int32_t* steps) {
  const Vector one = hn::Set(d, 1), squared_radius = hn::Set(d, 4);
  Vector real[turns], imaginary[turns], x[turns], y[turns], step[turns];
  for (std::size_t i = 0; i < turns; ++i) {
    hn::LoadInterleaved2(d, points + (2 * i * lanes), real[i], imaginary[i]);
    x[i] = real[i], y[i] = imaginary[i], step[i] = one;
  }
  // An orbit that has left never comes back, and overflow makes the comparison false too.
  for (int n = 0; n < Escape::iterations; ++n) {
    for (std::size_t i = 0; i < turns; ++i) {
      const Vector yy = hn::Mul(y[i], y[i]);
      const auto inside = hn::Le(hn::MulAdd(x[i], x[i], yy), squared_radius);
      step[i] = hn::MaskedAddOr(step[i], inside, step[i], one);
      y[i] = hn::MulAdd(hn::Add(x[i], x[i]), y[i], imaginary[i]);
      x[i] = hn::MulAdd(x[i], x[i], hn::Sub(real[i], yy));
    }
  }
  const hn::RebindToSigned<Floats> integers;
  for (std::size_t i = 0; i < turns; ++i)
    hn::StoreU(hn::ConvertTo(integers, step[i]), integers, steps + (i * lanes));
}

void follow(const float* points, std::span<std::int32_t> steps) {
  for (std::size_t first = 0; first < steps.size(); first += group) {
    const std::size_t count = std::min(group, steps.size() - first);
    float padded[2 * group]{};
    std::int32_t found[group];
    std::copy_n(points + (2 * first), 2 * count, padded);
    follow_group(padded, found);
    std::copy_n(found, count, &steps[first]);
  }
}

void summarise(std::span<const std::int32_t> steps, float* out) {
  constexpr std::int32_t last = Escape::iterations;
  std::int32_t sum = 0, squares = 0, least = last, most = 0, staying = 0;
  for (std::size_t j = 0; j < steps.size(); ++j) {
    const std::int32_t step = std::min(steps[j], last);
    out[j] = static_cast<float>(step) / last;
    sum += step, squares += step * step, staying += steps[j] - step;
    least = std::min(least, step), most = std::max(most, step);
  }
  const auto count = static_cast<double>(steps.size()), total = static_cast<double>(sum);
  const std::array<double, Escape::summary_names.size()> summaries{
      total / count / last, std::sqrt((squares * count) - (total * total)) / count / last,
      1.0 * least / last, 1.0 * most / last, staying / count};
  std::ranges::copy(summaries, out + steps.size());
}

}  // namespace
}  // namespace malrefine::audit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::audit {
namespace {

HWY_EXPORT(place);
HWY_EXPORT(follow);
HWY_EXPORT(summarise);

constexpr std::int64_t max_latents = 1 << 16;

// Interpolates between ranks, as NumPy does. It reorders the values.
double quantile(std::span<float> values, double share) {
  const double rank = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), rank - std::floor(rank));
}

}  // namespace

Escape Escape::fit(MatrixView z) {
  assert(z.width >= 2);
  Escape escape;
  escape.medians_.assign(z.width, 0);
  escape.spreads_.assign(z.width, 1);
  parallel_each(z.width, 1, [&](std::size_t latent) {
    std::vector<float> values;
    for (std::size_t row = 0; row < z.rows; ++row)
      if (std::isfinite(z[row][latent])) values.push_back(z[row][latent]);
    if (values.empty()) return;
    escape.medians_[latent] = static_cast<float>(quantile(values, 0.5));
    if (const double spread = quantile(values, 0.75) - quantile(values, 0.25); spread >= FLT_MIN)
      escape.spreads_[latent] = static_cast<float>(std::min<double>(spread, FLT_MAX));
  });
  return escape;
}

void Escape::write(model::ModelFile& file) const {
  file.set("escape.latents", static_cast<double>(latents()));
  file.tensors["escape.medians"] = {.shape = {std::ssize(medians_)}, .values = medians_};
  file.tensors["escape.spreads"] = {.shape = {std::ssize(spreads_)}, .values = spreads_};
}

Result<Escape> Escape::load(const model::ModelFile& file) {
  model::Reader reader(file);
  const std::int64_t latents = reader.integer("escape.latents", 2, max_latents);
  Escape escape;
  escape.medians_.assign_range(reader.tensor("escape.medians", {latents}));
  escape.spreads_.assign_range(reader.tensor("escape.spreads", {latents}));
  reader.require(std::ranges::all_of(escape.spreads_, [](float spread) { return spread > 0; }),
                 "escape.spreads");
  return reader.finish().transform([&] { return std::move(escape); });
}

Matrix Escape::features(MatrixView z) const {
  assert(z.width == latents());
  const std::size_t count = times();
  std::vector<std::complex<float>> points(z.rows * count);
  for (std::size_t row = 0; row < z.rows; ++row) {
    const std::span coordinates(reinterpret_cast<float*>(&points[row * count]), 2 * count);
    HWY_DYNAMIC_DISPATCH(place)(z[row].data(), medians_.data(), spreads_.data(), coordinates);
  }
  const std::vector<std::int32_t> steps = escape_steps(points);
  Matrix out(z.rows, count + summary_names.size());
  for (std::size_t row = 0; row < z.rows; ++row)
    HWY_DYNAMIC_DISPATCH(summarise)(std::span(steps).subspan(row * count, count), out[row].data());
  return out;
}

std::vector<std::int32_t> escape_steps(std::span<const std::complex<float>> points) {
  std::vector<std::int32_t> steps(points.size());
  HWY_DYNAMIC_DISPATCH(follow)(reinterpret_cast<const float*>(points.data()), steps);
  return steps;
}

double led(std::span<const float> before, std::span<const float> after) {
  double sum = 0;
  for (std::size_t j = 0; j < before.size(); ++j) sum += std::abs(before[j] - after[j]);
  return sum / static_cast<double>(before.size());
}

}  // namespace malrefine::audit
#endif
