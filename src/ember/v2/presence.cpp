#include "ember/v2/presence.h"

#include <unordered_set>
#include <utility>

namespace malrefine::ember::v2 {
namespace {

constexpr std::uint32_t subdirectory_bit = 0x8000'0000;
constexpr std::size_t most_resource_entries = 1U << 20;

// The offset of a directory that some section holds, if its first `size` bytes are in the file.
std::optional<std::uint32_t> placed(const Image& image, pe::DirectoryIndex index,
                                    std::size_t size) {
  const auto directory = image.directory(index);
  if (!directory) return std::nullopt;
  const std::uint64_t offset = image.offset_of(directory->address);
  if (image.holder_of(offset) == nullptr) return std::nullopt;
  if (size != 0 && !image.fits(offset, size)) return std::nullopt;
  return static_cast<std::uint32_t>(offset);
}

bool has_tls(const Image& image) {
  return placed(image, pe::tls, (4 * image.word_size()) + 8).has_value();
}

bool has_signature(const Image& image) {
  const auto table = image.directory(pe::certificates);
  if (!table) return false;
  if (image.fits(table->address, table->size)) return true;
  image.mark("the signature leaves the file");
  return false;
}

// The reference reads one block ahead, and so finds none where the last ends the file.
bool has_relocations(const Image& image) {
  const auto start = placed(image, pe::relocations, sizeof(pe::RelocationBlock));
  if (!start) return false;
  const std::uint32_t end = *start + image.directories()[pe::relocations].size;
  std::uint64_t offset = *start;
  while (const auto block = pe::read<pe::RelocationBlock>(image.bytes(), offset)) {
    if (offset >= end || block->page == 0 || block->size < sizeof(*block) ||
        block->size > image.headers().optional.sizeof_image ||
        !image.fits(offset, block->size / 2 * 2ULL))
      return true;
    offset += block->size;
  }
  return false;
}

// Before it reads a resource's data entry, the reference checks for room at the wrong place: where
// an earlier table left it. That is the end of the file after it failed to read ahead in the
// relocations, and else the TLS directory or its callbacks.
bool skips_data_entries(const Image& image) {
  if (placed(image, pe::relocations, sizeof(pe::RelocationBlock)) && !has_relocations(image))
    return true;
  const auto tls = placed(image, pe::tls, 0);
  if (!tls) return false;
  const std::uint64_t base = image.headers().optional.image_base;
  const std::uint64_t callbacks = image.word_at(*tls + (3 * image.word_size())).value_or(0);
  const bool reads_callbacks = has_tls(image) && callbacks > base;
  return !image.fits(reads_callbacks ? image.offset_of(callbacks - base) : *tls,
                     sizeof(pe::ResourceData));
}

// The entries of a resource directory that are still to be visited.
struct Entries {
  std::uint64_t next, end;
};

// Goes depth first. A directory is left at a subdirectory that is missing or was seen before, and
// at a resource that leaves the file, so the data entries after those do not count.
bool has_resources(const Image& image) {
  constexpr std::size_t entry_size = sizeof(pe::ResourceEntry);
  const auto root = placed(image, pe::resources, sizeof(pe::ResourceDirectory) + entry_size);
  if (!root) return false;
  if (skips_data_entries(image)) return true;

  std::vector<Entries> path;
  const auto enter = [&](std::uint64_t offset) {
    const auto directory = pe::read<pe::ResourceDirectory>(image.bytes(), offset);
    if (!directory) return false;
    const std::uint64_t first = offset + sizeof(*directory);
    path.emplace_back(first,
                      first + (entry_size * (directory->named_count + directory->numbered_count)));
    return true;
  };
  enter(*root);
  std::unordered_set<std::uint32_t> seen;
  for (std::size_t visited = 0; !path.empty();) {
    const std::uint64_t offset = std::exchange(path.back().next, path.back().next + entry_size);
    const auto entry = pe::read<pe::ResourceEntry>(image.bytes(), offset);
    // Here too the reference reads one ahead.
    if (offset == path.back().end || !entry || !image.fits(offset + entry_size, entry_size)) {
      path.pop_back();
      continue;
    }
    if (++visited > most_resource_entries) {
      image.mark_limit("resources");
      break;
    }
    const std::uint32_t target = *root + (entry->target & ~subdirectory_bit);
    if ((entry->target & subdirectory_bit) != 0) {
      if (!seen.insert(target).second || !enter(target)) path.pop_back();
    } else if (const auto data = pe::read<pe::ResourceData>(image.bytes(), target)) {
      if (!image.fits(static_cast<std::uint32_t>(image.offset_of(data->address)), data->size))
        path.pop_back();
    } else {
      image.mark("the resource table leaves the file");
      return false;
    }
  }
  return true;
}

}  // namespace

void read_presence(const Image& image, General& general) {
  general.has_debug = placed(image, pe::debug, 0).has_value();
  general.has_tls = has_tls(image);
  general.has_signature = has_signature(image);
  general.has_relocations = has_relocations(image);
  general.has_resources = has_resources(image);
}

}  // namespace malrefine::ember::v2
