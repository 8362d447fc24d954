// All that one instruction can read or change, on a machine with one page of code and one of data.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "x86/form.h"
#include "x86/samples.h"

namespace malrefine::x86 {

using Wide = Samples::Value;

inline constexpr std::size_t page_size = 4096;
inline constexpr Address data_page = 0x2345'6000, code_page = 0x3456'7000;
inline constexpr Address code_address = code_page + (page_size / 2);

inline constexpr std::array<unsigned, 6> status_bits{0, 2, 4, 6, 7, 11};
inline constexpr std::uint64_t status_mask = 0x8d5, direction_flag = 0x400;
// TF, NT and AC, which would stop the test itself.
inline constexpr std::uint64_t trapping_flags = 0x4'4100;
// Reserved bit 1 and IF.
inline constexpr std::uint64_t fixed_flags = 0x202;

using Page = std::array<std::uint8_t, page_size>;

// The registers that have no cell.
struct Untracked {
  std::array<Wide, 16> ymm_high{};
  std::array<Wide, 8> x87{};
  std::uint16_t x87_control = 0x37f, x87_status = 0;
  std::uint8_t x87_tags = 0;
  std::uint32_t mxcsr = 0x1f80;

  bool operator==(const Untracked&) const = default;
};

struct State {
  std::array<std::uint64_t, 16> general{};
  std::array<Wide, 16> xmm{};
  std::uint64_t flags = fixed_flags;
  Untracked untracked;
  Page memory{};
  Address next = code_address;  // the instruction to run; a fault leaves it unchanged

  [[nodiscard]] bool faulted() const { return next == code_address; }
  [[nodiscard]] Wide get(Cell c) const;
  void set(Cell c, Wide value);
};

// The cells that exist in a mode.
[[nodiscard]] constexpr Cells cells_of(Arch arch) {
  return arch == Arch::x64 ? everything.cells() : everything.cells() & ~Cells{0xff00'ff00};
}

// The bits of a cell that are in the set.
[[nodiscard]] Wide bits_of(Locations set, Cell c);

[[nodiscard]] Locations differences(Arch arch, const State& a, const State& b);
[[nodiscard]] std::string names(Locations set);

}  // namespace malrefine::x86
