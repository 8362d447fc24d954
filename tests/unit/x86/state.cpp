#include "state.h"

#include <format>

namespace malrefine::x86 {
namespace {

constexpr std::array<std::uint64_t, 4> part_masks{0xff, 0xff00, 0xffff'0000, 0xffff'ffff'0000'0000};

}  // namespace

Wide State::get(Cell c) const {
  if (c < cell::xmm0) return general[c];
  if (c < cell::cf) return xmm[c - cell::xmm0];
  return c == cell::system ? flags & ~status_mask : (flags >> status_bits[c - cell::cf]) & 1;
}

void State::set(Cell c, Wide value) {
  const auto low = static_cast<std::uint64_t>(value);
  if (c < cell::xmm0) {
    general[c] = low;
  } else if (c < cell::cf) {
    xmm[c - cell::xmm0] = value;
  } else if (c == cell::system) {
    flags = (flags & status_mask) | (low & ~status_mask);
  } else {
    const unsigned at = status_bits[c - cell::cf];
    flags = (flags & ~(std::uint64_t{1} << at)) | ((low & 1) << at);
  }
}

Wide bits_of(Locations set, Cell c) {
  if (c >= cell::xmm0) return set & Locations::of(c) ? ~Wide{0} : 0;
  std::uint64_t bits = 0;
  for (unsigned part = 0; part < part_masks.size(); ++part)
    if (((set.parts_of(c) >> part) & 1) != 0) bits |= part_masks[part];
  return bits;
}

Locations differences(Arch arch, const State& a, const State& b) {
  Locations found;
  for_each_cell(cells_of(arch), [&](Cell c) {
    const Wide differing = a.get(c) ^ b.get(c);
    if (differing == 0) return;
    unsigned parts = 0;
    for (unsigned part = 0; part < part_masks.size(); ++part)
      if ((differing & part_masks[part]) != 0) parts |= 1U << part;
    found |= Locations::of(c, parts);
  });
  return found;
}

std::string names(Locations set) {
  constexpr std::array flags{"cf", "pf", "af", "zf", "sf", "of", "system"};
  std::string text;
  for_each_cell(set.cells(), [&](Cell c) {
    text += c < cell::xmm0 ? std::format(" r{}:{:04b}", c, set.parts_of(c))
            : c < cell::cf ? std::format(" xmm{}", c - cell::xmm0)
                           : std::format(" {}", flags[c - cell::cf]);
  });
  return text;
}

}  // namespace malrefine::x86
