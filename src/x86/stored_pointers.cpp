#include "x86/stored_pointers.h"

#include "base/parallel.h"
#include "x86/trace.h"

namespace malrefine::x86 {
namespace {

constexpr std::uint64_t pointer_chunk_size = 1 << 18;

void scan_words(const Image& image, const CodeSpace& space, const Section& section,
                std::vector<StoredPointer>& found) {
  const unsigned size = image.word_size();
  const Address lowest = std::max(space.regions().front().address, lowest_plausible_address);
  const Address extent =
      space.regions().back().address + space.regions().back().bytes.size() - lowest;
  const Bytes bytes = image.file.subspan(section.offset, section.size);
  std::vector<std::vector<StoredPointer>> chunks((bytes.size() / pointer_chunk_size) + 1);
  parallel_each(chunks.size(), 1, [&](std::size_t chunk) {
    const std::uint64_t first = (chunk * pointer_chunk_size) + (-section.address % size);
    for (std::uint64_t at = first; at < first + pointer_chunk_size; at += size) {
      const Address word = size == 8 ? read_le<std::uint64_t>(bytes, at).value_or(0)
                                     : read_le<std::uint32_t>(bytes, at).value_or(0);
      if (word - lowest >= extent || word < lowest) continue;
      const Position target = space.position_of(word);
      if (target != none) chunks[chunk].push_back({section.address + at, target, true});
    }
  });
  for (const auto& chunk : chunks) found.append_range(chunk);
}

}  // namespace

std::vector<StoredPointer> stored_pointers(const Image& image, const CodeSpace& space) {
  std::vector<StoredPointer> found;
  const auto add = [&](Address source, Address target) {
    const Position position = target == 0 ? none : space.position_of(target);
    if (position != none) found.push_back({source, position});
  };
  for (const Entry& entry : image.entries)
    if (entry.kind == Entry::Kind::pointer) add(0, entry.address);
  for (const Relocation& relocation : image.relocations) add(relocation.address, relocation.target);
  if (!image.relocatable && !space.regions().empty())
    for (const Section& section : image.sections) scan_words(image, space, section, found);
  return found;
}

}  // namespace malrefine::x86
