// Plain numbers as the values of a `Machine`: one run, on made-up inputs.
//
// It has the interface of `Terms` and is many times faster. Values that differ in one run are
// surely different, so it rules out nearly all code before `Terms` is asked. It proves nothing.
#pragma once

#include <cstdint>
#include <optional>

#include "x86/locations.h"

namespace malrefine::x86 {

class Samples {
 public:
  __extension__ using Value = unsigned __int128;

  enum class Unknowns : std::uint8_t { random, zero };
  explicit Samples(Unknowns unknowns = Unknowns::random) : unknowns_(unknowns) {}

  void restart() { serial_ = 0; }

  [[nodiscard]] static Value constant(std::uint64_t value, unsigned width) {
    return truncate(value, width);
  }
  [[nodiscard]] Value fresh(unsigned width) { return made_up(++serial_ << 8, width); }
  [[nodiscard]] Value input(Cell /*cell*/, unsigned /*generation*/, unsigned width) {
    return fresh(width);
  }
  [[nodiscard]] Value load(Value address, unsigned generation, unsigned width) const {
    return made_up(static_cast<std::uint64_t>(address) + (std::uint64_t{generation} << 32), width);
  }

  [[nodiscard]] static Value truncate(Value a, unsigned width) {
    if (width <= 64) return static_cast<std::uint64_t>(a) & (~std::uint64_t{0} >> (64 - width));
    return a & (~Value{0} >> (128 - width));
  }
  [[nodiscard]] static Value slice(Value a, unsigned low, unsigned width) {
    return truncate(a >> low, width);
  }
  [[nodiscard]] static Value concat(Value low, unsigned low_width, Value high) {
    return low | (high << low_width);
  }
  [[nodiscard]] static Value sign_extend(Value a, unsigned from, unsigned to) {
    const auto top = std::uint64_t{1} << (from - 1);
    return constant((static_cast<std::uint64_t>(a) ^ top) - top, to);
  }
  [[nodiscard]] static Value add(Value a, Value b, std::uint64_t factor, unsigned width) {
    return constant(static_cast<std::uint64_t>(a) + (static_cast<std::uint64_t>(b) * factor),
                    width);
  }
  [[nodiscard]] static Value bit_xor(Value a, Value b) { return a ^ b; }
  [[nodiscard]] static Value rotate(Value a, Value count, unsigned width) {
    const unsigned by = static_cast<unsigned>(count) % width;
    return truncate((a << by) | (a >> (width - by)), width);
  }
  [[nodiscard]] static Value below(Value a, Value b) { return a < b ? 1 : 0; }

  // `a - b`, as a signed number, where it is the same in every run: here, always.
  [[nodiscard]] static std::optional<std::int64_t> distance(Value a, Value b, unsigned width) {
    return static_cast<std::int64_t>(sign_extend(truncate(a - b, width), width, 64));
  }
  [[nodiscard]] static Value combine(Value a, Value b, bool is_or, unsigned /*width*/) {
    return is_or ? a | b : a & b;
  }

 private:
  [[nodiscard]] Value made_up(std::uint64_t x, unsigned width) const {
    if (unknowns_ == Unknowns::zero) return 0;
    const Value product = Value{x ^ 0x2545'f491'4f6c'dd1d} * 0x9e37'79b9'7f4a'7c15;
    return truncate(product ^ (product >> 64), width);
  }

  Unknowns unknowns_;
  std::uint64_t serial_ = 0;
};

}  // namespace malrefine::x86
