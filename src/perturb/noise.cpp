#include "perturb/noise.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numbers>

#include "refiner/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "perturb/noise.cpp"
#include <hwy/foreach_target.h>
// Only after the line above.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace malrefine::perturb::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t pairs = 16, block = 2 * pairs;
using Floats = hn::CappedTag<float, pairs>;
using Words = hn::RebindToUnsigned<Floats>;
using Vector = hn::Vec<Floats>;
using Bits = hn::Vec<Words>;
constexpr Floats d;
constexpr Words words;

// A hash of each place under a key of 64 bits. The key's second half enters between two
// multiplications, so that two keys do not give one sequence at an offset.
HWY_INLINE Bits bits_at(Bits places, std::uint64_t key) {
  const auto all = [](std::uint64_t word)
                       HWY_ATTR { return hn::Set(words, static_cast<std::uint32_t>(word)); };
  Bits bits = hn::Mul(hn::Add(places, all(key)), all(0x9e37'79b1));
  bits = hn::Xor3(bits, hn::ShiftRight<16>(bits), all(key >> 32));
  bits = hn::Mul(bits, all(0x85eb'ca6b));
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<13>(bits)), all(0xc2b2'ae35));
  return hn::Xor(bits, hn::ShiftRight<16>(bits));
}

// The upper 24 bits, as a number above 0 and up to 1.
HWY_INLINE Vector uniform(Bits bits) {
  const auto whole = hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<8>(bits));
  return hn::MulAdd(hn::ConvertTo(d, whole), hn::Set(d, 0x1p-24F), hn::Set(d, 0x1p-25F));
}

// Taylor's series, which is within 4e-6 up to a right angle.
HWY_INLINE Vector sine(Vector angle) {
  const Vector square = hn::Mul(angle, angle);
  Vector sum = hn::Set(d, 1.0F / 362880);
  for (const float factor : {-1.0F / 5040, 1.0F / 120, -1.0F / 6, 1.0F})
    sum = hn::MulAdd(sum, square, hn::Set(d, factor));
  return hn::Mul(sum, angle);
}

// Box and Muller's method. The angle is drawn in one quadrant, and two spare bits give the signs.
HWY_INLINE void fill_block(float* out, std::size_t first, std::array<std::uint64_t, 2> keys) {
  const Vector right_angle = hn::Set(d, std::numbers::pi_v<float> / 2);
  for (std::size_t i = 0; i < pairs; i += hn::Lanes(d)) {
    const Bits places = hn::Iota(words, static_cast<std::uint32_t>(first + i));
    const Bits length = bits_at(places, keys[0]), turn = bits_at(places, keys[1]);
    const Vector radius = hn::Sqrt(hn::Mul(hn::Set(d, -2), hn::Log(d, uniform(length))));
    const Vector angle = hn::Mul(uniform(turn), right_angle);
    const auto deviate = [&](Vector of, Bits sign) HWY_ATTR {
      return hn::Xor(hn::Mul(radius, sine(of)), hn::BitCast(d, hn::ShiftLeft<31>(sign)));
    };
    hn::StoreU(deviate(angle, length), d, out + i);
    hn::StoreU(deviate(hn::Sub(right_angle, angle), turn), d, out + pairs + i);
  }
}

void fill_normal(std::span<float> out, Random random) {
  const std::array keys{random.next(), random.next()};
  std::size_t done = 0;
  for (; done + block <= out.size(); done += block) fill_block(&out[done], done, keys);
  if (done == out.size()) return;
  std::array<float, block> last{};
  fill_block(last.data(), done, keys);
  std::copy_n(last.begin(), out.size() - done, &out[done]);
}

}  // namespace
}  // namespace malrefine::perturb::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace malrefine::perturb {

HWY_EXPORT(fill_normal);

void fill_normal(std::span<float> out, Random random) {
  HWY_DYNAMIC_DISPATCH(fill_normal)(out, random);
}

}  // namespace malrefine::perturb
#endif
