// The places that are rewritten when a PE file is loaded: by Windows, and by MinGW's start-up code.
#include <algorithm>
#include <ranges>

#include "binary/cursor.h"
#include "binary/pe.h"

namespace malrefine {
namespace {

enum Type : std::uint8_t {
  padding = 0,
  high = 1,
  low = 2,
  high_low = 3,
  high_adjust = 4,
  dir64 = 10
};

// False if Windows could not apply the table either.
bool read_base_relocations(ImageBuilder& image, PeLayout::Directory directory) {
  const Bytes bytes = image.bytes_at(directory.address);
  Cursor table(bytes.first(std::min<std::size_t>(bytes.size(), directory.size)));
  image.relocations.reserve(std::min(table.rest().size() / 2, image.file.size() / 6));
  bool known = !table.empty();
  while (table.rest().size() >= 8) {
    const Address page = image.base + table.u32();
    const std::uint32_t size = table.u32();
    if (size == 0) return known && page == image.base;
    if (size < 8) return false;
    known &= size - 8 <= table.rest().size();
    for (Cursor block = table.take(std::min<std::size_t>(size - 8, table.rest().size()));
         !block.empty();) {
      const auto record = block.u16();
      const Address address = page + (record & 0xfff);
      const auto type = record >> 12;
      if (type == high_low || type == dir64) {
        const std::uint8_t width = type == dir64 ? 8 : 4;
        image.add_relocation({address, Cursor(image, address).word(width), width});
      } else if (type != padding) {
        image.add_relocation({address, 0, std::uint8_t(type <= high_adjust ? 2 : 8)});
        if (type == high_adjust) block.skip(2);
        known &= type <= high_adjust;
      }
    }
  }
  return known;
}

// Code that uses a DLL's variable without dllimport is patched at start-up, from a list that no
// header points to: the words 0, 0, 1, then records of an import slot, a place and its bits.
void read_pseudo_relocations(ImageBuilder& image) {
  constexpr std::string_view header{"\0\0\0\0\0\0\0\0\1\0\0\0", 12};
  auto slots =
      image.imports | std::views::transform(&Import::slot) | std::ranges::to<std::vector>();
  std::ranges::sort(slots);
  for (const Section& section : image.sections) {
    if (section.name != ".rdata") continue;
    const auto text = as_text(image.bytes_at(section.address));
    for (std::size_t at = 0; at + header.size() < text.size(); at += 4) {
      if (text[at + 8] != 1 || text.substr(at, header.size()) != header) continue;
      for (Cursor list(as_bytes(text.substr(at + header.size())));;) {
        const Address slot = image.base + list.u32(), place = image.base + list.u32();
        const auto bits = list.u32();
        if (bits < 8 || bits > 64 || !std::has_single_bit(bits) || !image.section_at(place) ||
            !std::ranges::binary_search(slots, slot))
          break;
        image.add_relocation({place, 0, static_cast<std::uint8_t>(bits / 8)});
      }
    }
  }
}

}  // namespace

void read_pe_relocations(ImageBuilder& image, const PeLayout& layout) {
  if (const auto table = layout.directories[PeLayout::relocations]; table.size != 0) {
    const bool whole = read_base_relocations(image, table);
    if (!whole) image.warn("the relocations are damaged, so any number may be an address");
    // A file that never moves runs just as well with code that the table does not cover.
    image.relocatable = whole && layout.may_move && !image.relocations.empty();
  }
  read_pseudo_relocations(image);
}

}  // namespace malrefine
