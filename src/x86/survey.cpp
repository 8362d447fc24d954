#include "x86/survey.h"

namespace malrefine::x86 {
namespace {

std::optional<std::uint64_t> file_offset(const Image& image, Address address) {
  const Section* section = image.section_at(address);
  if (section == nullptr) return std::nullopt;
  return section->offset + (address - section->address);
}

}  // namespace

void Survey::mark_data(AddressRange range) const {
  const Position first = space.position_of(range.begin);
  if (first == none) return;
  const auto size = std::min<Address>(range.end - range.begin, space.bytes_at(first).size());
  for (Position at = first; at < first + size; ++at) set(at, mark::data);
}

bool Survey::is_interior(Position at) const {
  for (unsigned back = 1; back < longest_instruction; ++back)
    if (length(at - back) > back) return true;
  return false;
}

Position Survey::previous(Position at) const {
  for (unsigned back = 1; back <= longest_instruction; ++back)
    if ((span(at - back) & (length_bits | continues | padding)) == (back | continues))
      return at - back;
  return none;
}

std::optional<std::vector<Position>> Survey::jumps_to(Position to, unsigned most) const {
  std::vector<Position> sources;
  for (const Jump* jump = jumps_[to / 64]; jump != nullptr; jump = jump->next) {
    if (most-- == 0) return std::nullopt;
    if (jump->to == to) sources.push_back(jump->from);
  }
  sort_unique(sources);
  return sources;
}

void Survey::add_reference(Address address) const {
  if (const auto offset = file_offset(image, address))
    std::atomic_ref(referenced_[*offset / 8])
        .fetch_or(1U << (*offset % 8), std::memory_order_relaxed);
}

bool Survey::is_referenced(Address address) const {
  const auto offset = file_offset(image, address);
  return offset && ((referenced_[*offset / 8] >> (*offset % 8)) & 1) != 0;
}

}  // namespace malrefine::x86
