// Seeded numbers that are the same on every machine, with the edge cases well represented.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>

namespace malrefine::x86 {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  [[nodiscard]] std::uint64_t bits() {  // SplitMix64
    std::uint64_t x = state_ += 0x9e37'79b9'7f4a'7c15;
    x = (x ^ (x >> 30)) * 0xbf58'476d'1ce4'e5b9;
    x = (x ^ (x >> 27)) * 0x94d0'49bb'1331'11eb;
    return x ^ (x >> 31);
  }

  [[nodiscard]] unsigned below(std::size_t limit) { return ((bits() >> 32) * limit) >> 32; }
  [[nodiscard]] bool one_in(unsigned n) { return below(n) == 0; }
  [[nodiscard]] std::uint8_t byte() { return bits(); }
  [[nodiscard]] const auto& pick(const auto& choices) { return choices[below(std::size(choices))]; }

  // Random bits, or a value at which counts, carries or signs change.
  [[nodiscard]] std::uint64_t number() {
    static constexpr std::array edges{7, 8, 15, 16, 31, 32, 63};
    switch (below(8)) {
      case 0:
        return 0;
      case 1:
        return below(66);
      case 2:
        return ~std::uint64_t{below(2)};
      case 3: {
        const std::uint64_t power = std::uint64_t{1} << pick(edges);
        return power - below(2);
      }
      case 4: {  // zero only in its low part
        const int by = pick(edges);
        return bits() << by;
      }
      default:
        return bits();
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace malrefine::x86
