#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <ranges>

namespace malrefine::testing {

// The standard distributions differ between libraries, so a seed would not name one program.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::size_t below(std::size_t limit) { return engine_() % limit; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <std::ranges::random_access_range Range>
  auto pick(const Range& from) {
    return std::ranges::begin(from)[below(std::ranges::size(from))];
  }
  template <class T>
  T pick(std::initializer_list<T> from) {
    return from.begin()[below(from.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace malrefine::testing
