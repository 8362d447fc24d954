#include "ember/v2/pe.h"

#include <algorithm>
#include <ranges>

#include "ember/names.h"
#include "ember/v2/image.h"
#include "ember/v2/linkage.h"
#include "ember/v2/presence.h"

namespace malrefine::ember {
namespace {

using v2::Image;

constexpr std::uint32_t executable_section = 0x2000'0000;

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

std::string section_name(const pe::SectionHeader& section) {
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
    record.sections.push_back({.name = section_name(section),
                               .size = section.raw_size,
                               .vsize = section.virtual_size,
                               .entropy = entropy_of(section, file),
                               .props = section_flag_names(Version::v2, section.characteristics)});
    end = std::max(end, std::uint64_t{section.address} + section.virtual_size);
    if (section.raw_size != 0 && !image.fits(section.raw_offset, section.raw_size))
      image.mark("a section leaves the file");
  }
  record.general.vsize = v2::round_up(end, image.headers().optional.section_alignment);
}

// The reference mistakes the entry point's address for an offset, so it seldom finds it.
std::string entry_section(const Image& image) {
  const OptionalHeader& header = image.headers().optional;
  if (const auto* holder = image.holder_of(header.image_base + header.address_of_entrypoint))
    return section_name(*holder);
  for (const auto& section : image.sections())
    if ((section.characteristics & executable_section) != 0) return section_name(section);
  return {};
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
  for (const auto& [name, stored] : std::views::zip(directory_names_v2, image.directories()))
    record.directories.emplace_back(std::string(name), stored.size, stored.address);
  v2::read_imports(image, record);
  v2::read_exports(image, record);
  v2::read_presence(image, record.general);
}

}  // namespace malrefine::ember
