#include "table/scaler_kernels.h"

#include <limits>

#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "table/scaler_kernels.cpp"
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::table::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats d;

// The columns that one vector holds. The last of a row may be short of a whole one.
template <bool IsWhole>
struct Place {
  std::size_t first, count;

  [[nodiscard]] HWY_INLINE Vector load(const float* row) const {
    return IsWhole ? hn::LoadU(d, row + first) : hn::LoadN(d, row + first, count);
  }
  HWY_INLINE void store(Vector values, float* row) const {
    if constexpr (IsWhole)
      hn::StoreU(values, d, row + first);
    else
      hn::StoreN(values, d, row + first, count);
  }
};

HWY_INLINE void each_place(std::size_t width, const auto& visit) {
  std::size_t first = 0;
  for (; first + hn::Lanes(d) <= width; first += hn::Lanes(d)) visit(Place<true>{first, 0});
  if (first < width) visit(Place<false>{first, width - first});
}

// Meaningless where the value is not finite.
HWY_INLINE Vector signed_log(Vector raw) { return hn::CopySign(hn::Log1p(d, hn::Abs(raw)), raw); }

HWY_FLATTEN void add(std::span<const float> raw, Sums& sums) {
  each_place(raw.size(), [&](auto at) HWY_ATTR {
    const auto increase = [&](std::vector<float>& total, Vector by) HWY_ATTR {
      at.store(hn::Add(at.load(total.data()), by), total.data());
    };
    const Vector cell = at.load(raw.data()), one = hn::Set(d, 1), log = signed_log(cell);
    const auto is_finite = hn::IsFinite(cell);
    const auto is_first = hn::And(is_finite, hn::Eq(at.load(sums.finite.data()), hn::Zero(d)));
    const Vector origin = hn::IfThenElse(is_first, log, at.load(sums.origins.data()));
    const Vector offset = hn::IfThenElseZero(is_finite, hn::Sub(log, origin));
    const Vector least = at.load(sums.least.data()), most = at.load(sums.most.data());
    at.store(origin, sums.origins.data());
    at.store(hn::MaskedMinOr(least, is_finite, least, log), sums.least.data());
    at.store(hn::MaskedMaxOr(most, is_finite, most, log), sums.most.data());
    increase(sums.finite, hn::IfThenElseZero(is_finite, one));
    increase(sums.empty, hn::IfThenElseZero(hn::IsNaN(cell), one));
    increase(sums.sums, offset);
    increase(sums.squares, hn::Mul(offset, offset));
  });
}

HWY_FLATTEN void scale(std::span<const float> raw, std::span<float> out, Factors factors) {
  each_place(raw.size(), [&](auto at) HWY_ATTR {
    const Vector cell = at.load(raw.data()), bound = hn::Set(d, factors.bound);
    const Vector extreme =
        hn::IfNegativeThenElse(cell, at.load(factors.least), at.load(factors.most));
    const Vector log = hn::IfThenElse(hn::IsFinite(cell), signed_log(cell), extreme);
    const Vector scaled =
        hn::Mul(hn::Sub(log, at.load(factors.means)), at.load(factors.inverse_units));
    at.store(hn::IfThenZeroElse(hn::IsNaN(cell), hn::Clamp(scaled, hn::Neg(bound), bound)),
             out.data());
  });
}

HWY_FLATTEN void unscale(std::span<const float> scaled, std::span<float> out, Factors factors) {
  each_place(scaled.size(), [&](auto at) HWY_ATTR {
    constexpr float largest_log = 88.72F;  // just below that of the largest float
    const Vector log =
        hn::MulAdd(at.load(scaled.data()), at.load(factors.units), at.load(factors.means));
    const Vector size = hn::Expm1(d, hn::Min(hn::Abs(log), hn::Set(d, largest_log)));
    at.store(hn::CopySign(size, log), out.data());
  });
}

}  // namespace
}  // namespace malrefine::table::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::table::kernels {

HWY_EXPORT(add);
HWY_EXPORT(scale);
HWY_EXPORT(unscale);

Sums::Sums(std::size_t width)
    : finite(width),
      empty(width),
      origins(width),
      sums(width),
      squares(width),
      least(width, std::numeric_limits<float>::infinity()),
      most(width, -std::numeric_limits<float>::infinity()) {}

void add(std::span<const float> raw, Sums& sums) { HWY_DYNAMIC_DISPATCH(add)(raw, sums); }

void scale(std::span<const float> raw, std::span<float> out, const Factors& factors) {
  HWY_DYNAMIC_DISPATCH(scale)(raw, out, factors);
}

void unscale(std::span<const float> scaled, std::span<float> out, const Factors& factors) {
  HWY_DYNAMIC_DISPATCH(unscale)(scaled, out, factors);
}

}  // namespace malrefine::table::kernels
#endif
