// Numbers the executable bytes of an image densely, in address order, so that facts about them fit
// in plain arrays whatever the addresses are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "binary/image.h"
#include "x86/form.h"

namespace malrefine::x86 {

using Position = std::uint32_t;

// No position, block or other index.
inline constexpr std::uint32_t none = ~std::uint32_t{0};

inline void sort_unique(std::vector<Position>& positions) {
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
}

class CodeSpace {
 public:
  struct Region {
    Position begin = 0;
    Address address = 0;
    Bytes bytes;

    [[nodiscard]] Position end() const { return begin + static_cast<Position>(bytes.size()); }
  };

  // Unused positions around each region, so that looking an instruction's length either way is
  // safe.
  static constexpr Position margin = 16;

  explicit CodeSpace(const Image& image)
      : address_mask_(~Address{0} >> (64 - (8 * image.word_size()))) {
    for (const Section& section : image.sections) {
      if (!section.executable || section.size == 0) continue;
      regions_.push_back(
          {size_, section.address, image.file.subspan(section.offset, section.size)});
      size_ = regions_.back().end() + margin;
      if (section.size > largest_.bytes.size()) largest_ = regions_.back();
    }
  }

  [[nodiscard]] Position size() const { return size_; }
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  [[nodiscard]] Address wrap(Address address) const { return address & address_mask_; }

  [[nodiscard]] Position position_of(Address address) const {
    address = wrap(address);
    if (address - largest_.address < largest_.bytes.size())
      return largest_.begin + static_cast<Position>(address - largest_.address);
    const auto after = std::ranges::upper_bound(regions_, address, {}, &Region::address);
    if (after == regions_.begin()) return none;
    const Region& region = after[-1];
    const Address offset = address - region.address;
    return offset < region.bytes.size() ? region.begin + static_cast<Position>(offset) : none;
  }

  [[nodiscard]] const Region& region_at(Position position) const {
    if (position - largest_.begin < largest_.bytes.size()) return largest_;
    return std::ranges::upper_bound(regions_, position, {}, &Region::begin)[-1];
  }

  // Empty at the end of a region.
  [[nodiscard]] Bytes bytes_at(Position position) const {
    const Region& region = region_at(position);
    return region.bytes.subspan(std::min(position, region.end()) - region.begin);
  }

  [[nodiscard]] Decoded at(Position position, const Form* form = nullptr) const {
    const Region& region = region_at(position);
    const Position offset = position - region.begin;
    return {form, region.bytes.data() + offset, region.address + offset};
  }

 private:
  std::vector<Region> regions_;
  Region largest_;  // nearly every look-up ends here
  Position size_ = margin;
  Address address_mask_;
};

}  // namespace malrefine::x86
