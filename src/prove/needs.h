// The registers and flags that some path carries, unchanged, to an instruction that must stay.
//
// A difference in one of them dooms a trial, which can then stop at once. Missing some costs only
// time, so loops are not iterated, and only the two low bytes of each register are kept.
#pragma once

#include "x86/locations.h"

namespace malrefine::prove {

struct Needs {
  std::uint32_t bytes = 0, rest = 0;

  [[nodiscard]] static Needs of(x86::Locations locations) {
    const std::uint64_t low = locations.parts & 0x3333'3333'3333'3333;
    return {static_cast<std::uint32_t>(low | (low >> 30)), locations.rest};
  }

  [[nodiscard]] bool any_of(x86::Locations locations) const {
    const Needs other = of(locations);
    return ((bytes & other.bytes) | (rest & other.rest)) != 0;
  }
  void add(Needs other) {
    bytes |= other.bytes;
    rest |= other.rest;
  }
  void remove(Needs other) {
    bytes &= ~other.bytes;
    rest &= ~other.rest;
  }
};

}  // namespace malrefine::prove
