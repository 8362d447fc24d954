#include "ember/v2/pe.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "ember/names.h"
#include "ember/v2/image.h"
#include "ember/v2/linkage.h"

namespace malrefine::ember {
namespace {

using v2::Image;

constexpr std::uint32_t executable_section = 0x2000'0000;
constexpr std::uint32_t subdirectory_bit = 0x8000'0000;
constexpr std::size_t most_resource_entries = 1U << 20;

bool fits(const Image& image, std::uint64_t offset, std::uint64_t size) {
  return slice(image.bytes(), offset, size).has_value();
}

// Nothing if a long name is unterminated, on which the reference gives up the whole file.
std::optional<std::uint64_t> count_symbols(const Image& image) {
  constexpr std::uint32_t record_size = 18;
  const pe::CoffHeader& coff = image.headers().coff;
  const std::uint32_t names = coff.symbol_table + (coff.symbol_count * record_size);
  std::uint64_t count = 0;
  for (std::uint64_t slot = 0; slot < coff.symbol_count; ++count) {
    const auto symbol = slice(image.bytes(), coff.symbol_table + (slot * record_size), record_size);
    if (!symbol) {
      image.mark("the symbol table leaves the file");
      break;
    }
    const bool has_long_name = read_le<std::uint16_t>(*symbol, 0) == 0;
    const std::uint32_t name = names + read_le<std::uint32_t>(*symbol, 4).value_or(0);
    if (has_long_name && image.is_unterminated(name)) return std::nullopt;
    slot += 1 + std::to_integer<unsigned>(symbol->back());
  }
  return count;
}

std::string name_of(const pe::SectionHeader& section) {
  return v2::escaped({section.name.begin(), std::ranges::find(section.name, '\0')});
}

double entropy_of(const pe::SectionHeader& section, const CountedFile& file) {
  const std::uint64_t size = section.virtual_size == 0
                                 ? section.raw_size
                                 : std::min(section.virtual_size, section.raw_size);
  const bool wraps = section.raw_offset + size > UINT32_MAX;
  return entropy_v2(file.counts(section.raw_offset, wraps ? 0 : size));
}

void read_sections(const Image& image, const CountedFile& file, Record& record) {
  std::uint64_t end = image.headers().directories_offset();
  record.sections.reserve(image.sections().size());
  for (const auto& section : image.sections()) {
    record.sections.push_back({.name = name_of(section),
                               .size = section.raw_size,
                               .vsize = section.virtual_size,
                               .entropy = entropy_of(section, file),
                               .props = section_flag_names(Version::v2, section.characteristics)});
    end = std::max(end, std::uint64_t{section.address} + section.virtual_size);
    if (section.raw_size != 0 && !fits(image, section.raw_offset, section.raw_size))
      image.mark("a section leaves the file");
  }
  record.general.vsize = v2::round_up(end, image.headers().optional.section_alignment);
}

// The reference mistakes the entry point's address for an offset, so it seldom finds it.
std::string entry_section(const Image& image) {
  const OptionalHeader& header = image.headers().optional;
  if (const auto* holder = image.holder_of(header.image_base + header.address_of_entrypoint))
    return name_of(*holder);
  for (const auto& section : image.sections())
    if ((section.characteristics & executable_section) != 0) return name_of(section);
  return {};
}

// The offset of a directory that some section holds, if its first `size` bytes are in the file.
std::optional<std::uint32_t> placed(const Image& image, pe::DirectoryIndex index,
                                    std::size_t size) {
  const auto directory = image.directory(index);
  if (!directory) return std::nullopt;
  const std::uint64_t offset = image.offset_of(directory->address);
  if (image.holder_of(offset) == nullptr) return std::nullopt;
  if (size != 0 && !fits(image, offset, size)) return std::nullopt;
  return static_cast<std::uint32_t>(offset);
}

bool has_signature(const Image& image) {
  const auto table = image.directory(pe::certificates);
  if (!table) return false;
  if (fits(image, table->address, table->size)) return true;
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
        !fits(image, offset, block->size / 2 * 2ULL))
      return true;
    offset += block->size;
  }
  return false;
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
    if (offset == path.back().end || !entry || !fits(image, offset + entry_size, entry_size)) {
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
      if (!fits(image, static_cast<std::uint32_t>(image.offset_of(data->address)), data->size))
        path.pop_back();
    } else {
      image.mark("the resource table leaves the file");
      return false;
    }
  }
  return true;
}

void read_directories(const Image& image, Record& record) {
  for (const auto& [name, stored] : std::views::zip(directory_names_v2, image.directories()))
    record.directories.emplace_back(std::string(name), stored.size, stored.address);
  v2::read_imports(image, record);
  v2::read_exports(image, record);
  General& general = record.general;
  general.has_debug = placed(image, pe::debug, 0).has_value();
  general.has_tls = placed(image, pe::tls, image.headers().is_64() ? 40 : 24).has_value();
  general.has_signature = has_signature(image);
  general.has_relocations = has_relocations(image);
  general.has_resources = has_resources(image);
}

std::string_view why_unparsed(Bytes file, const std::optional<pe::Headers>& headers) {
  if (!headers) return as_text(file).starts_with("MZ") ? "no PE header" : "not a PE file";
  if (headers->directories_offset() > file.size()) return "the headers are cut short";
  if (!headers->has_known_magic()) return "neither PE32 nor PE32+";
  return {};
}

}  // namespace

void read_pe_v2(const CountedFile& file, Record& record) {
  const auto headers = pe::read_headers(file.bytes());
  record.damage = why_unparsed(file.bytes(), headers);
  if (!headers || !record.damage.empty()) return;

  const Image image(file.bytes(), *headers, record.damage);
  const auto symbols = count_symbols(image);
  if (!symbols) {
    record.damage = "a symbol's name leaves the file";
    return;
  }
  record.general.symbols = *symbols;
  pe::store_headers(*headers, record);
  read_sections(image, file, record);
  record.entry = entry_section(image);
  read_directories(image, record);
}

}  // namespace malrefine::ember
