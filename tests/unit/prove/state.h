// What a program can see and change.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "binary/image.h"
#include "random.h"

namespace malrefine::testing {

// One stretch of memory holds the stack and, above it, other data.
inline constexpr Address memory_base = 0x1000'0000;
inline constexpr std::size_t memory_size = 0x1000;
inline constexpr Address first_stack_pointer = memory_base + 0x800;

// A slot below the stack pointer is dead unless the code itself makes a pointer to it. So pointers
// that it is given stay this far above the first stack pointer, and a run that raises the stack
// pointer to meet them says nothing.
inline constexpr Address max_stack_rise = 0x60;

inline constexpr std::uint64_t status_bits = 0x8d5;

struct State {
  static constexpr std::size_t rsp = 4;

  std::array<std::uint64_t, 16> general{};
  std::array<std::array<std::uint64_t, 2>, 8> vector{};
  std::uint64_t flags = 0;
  Address pc = 0;
  std::array<std::uint8_t, memory_size> memory{};
  bool keeps_undefined_flags = false;  // processors differ; the other choice is to clear them
  bool clears_new_slots = false;       // those that lowering the stack pointer uncovers
};

// Values are random, at the edges of arithmetic, equal to each other, or pointers.
[[nodiscard]] State random_state(Arch arch, Random& random);

// Names something live in which two states differ, or is empty.
[[nodiscard]] std::string difference(const State& want, const State& got, bool status_is_live);

}  // namespace malrefine::testing
