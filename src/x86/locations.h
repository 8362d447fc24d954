// Sets of registers and flags, fine enough for proofs.
//
// A general register has four parts (al, ah, the rest of eax, the rest of rax), because
// `mov al, 1` keeps three of them and `mov eax, eax` changes only the last. Flags are tracked one
// by one because `inc` keeps CF. A vector register stands for its low 128 bits: nothing that is
// ever removed writes the bits above.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

namespace malrefine::x86 {

// A whole register or one flag. General registers are numbered as in encodings.
using Cell = std::uint8_t;
using Cells = std::uint64_t;  // one bit for each

namespace cell {
inline constexpr Cell rax = 0, rcx = 1, rdx = 2, rbx = 3, rsp = 4, rbp = 5, rsi = 6, rdi = 7;
inline constexpr Cell r8 = 8, r9 = 9, r10 = 10, r11 = 11, xmm0 = 16;
inline constexpr Cell cf = 32, pf = 33, af = 34, zf = 35, sf = 36, of = 37;
inline constexpr Cell system = 38;  // DF and the system flags, which are always live
inline constexpr Cell count = 39, none = 0xff;
}  // namespace cell

[[nodiscard]] constexpr Cells bit(Cell c) { return Cells{1} << c; }

template <class Visit>
constexpr void for_each_cell(Cells cells, Visit visit) {
  for (; cells != 0; cells &= cells - 1) visit(static_cast<Cell>(std::countr_zero(cells)));
}

// Packed because the prover keeps one for each instruction.
struct [[gnu::packed, gnu::aligned(4)]] Locations {
  std::uint64_t parts = 0;  // four bits for each general register
  std::uint32_t rest = 0;   // one bit for each cell from xmm0 on

  [[nodiscard]] static constexpr Locations of(Cell c, unsigned part_bits = 0xf) {
    if (c < cell::xmm0) return {.parts = std::uint64_t{part_bits} << (4 * c)};
    return {.rest = 1U << (c - cell::xmm0)};
  }

  [[nodiscard]] constexpr unsigned parts_of(Cell general) const {
    return (parts >> (4 * general)) & 0xf;
  }

  // The cells of which any part is in the set.
  [[nodiscard]] constexpr Cells cells() const {
    std::uint64_t x = parts | (parts >> 2);
    x = (x | (x >> 1)) & 0x1111'1111'1111'1111;
    x = (x | (x >> 3)) & 0x0303'0303'0303'0303;
    x = (x | (x >> 6)) & 0x000f'000f'000f'000f;
    x = (x | (x >> 12)) & 0x0000'00ff'0000'00ff;
    return ((x | (x >> 24)) & 0xffff) | (Cells{rest} << cell::xmm0);
  }

  constexpr explicit operator bool() const { return (parts | rest) != 0; }
  friend constexpr bool operator==(Locations a, Locations b) {
    return a.parts == b.parts && a.rest == b.rest;
  }
  friend constexpr Locations operator|(Locations a, Locations b) {
    return {a.parts | b.parts, a.rest | b.rest};
  }
  friend constexpr Locations operator&(Locations a, Locations b) {
    return {a.parts & b.parts, a.rest & b.rest};
  }
  friend constexpr Locations operator-(Locations a, Locations b) {
    return {a.parts & ~b.parts, a.rest & ~b.rest};
  }
  constexpr Locations& operator|=(Locations other) { return *this = *this | other; }
  constexpr Locations& operator&=(Locations other) { return *this = *this & other; }
  constexpr Locations& operator-=(Locations other) { return *this = *this - other; }
};

struct BitRange {
  unsigned low = 0;
  unsigned width = 0;
};

// The bits that a write to these parts of a register changes, unless it changes all of them.
[[nodiscard]] constexpr std::optional<BitRange> narrow_bits(unsigned parts) {
  if (parts > 3) return std::nullopt;
  return BitRange{.low = parts == 2 ? 8U : 0U, .width = parts == 3 ? 16U : 8U};
}

inline constexpr Locations everything{~std::uint64_t{0}, (1U << (cell::count - cell::xmm0)) - 1};
inline constexpr Locations status_flags{0, 0x3fU << (cell::cf - cell::xmm0)};
inline constexpr Locations vector_registers{0, 0xffff};
inline constexpr Locations stack_pointer = Locations::of(cell::rsp);
inline constexpr Locations system_flags = Locations::of(cell::system);

}  // namespace malrefine::x86
