#include "ember/v3/pe.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <string>

#include "ember/v3/damage.h"
#include "ember/v3/directories.h"
#include "ember/v3/lower_case.h"

namespace malrefine::ember {
namespace v3 {
namespace {

void check_headers(Image& image) {
  const pe::Headers& headers = image.headers();
  const OptionalHeader& optional = headers.optional;
  if (image.file().size() < headers.optional_offset + (headers.is_64() ? 73 : 69))
    image.reject("the headers are cut short");
  image.holds(image.file(), headers.directories_offset());
  if (!headers.has_known_magic()) image.warn(Warning::unknown_magic);
  if (optional.number_of_rvas_and_sizes > 16) image.warn(Warning::too_many_directories);

  const std::uint64_t entry = optional.address_of_entrypoint;
  if (entry < optional.sizeof_headers) image.warn(Warning::entry_in_headers);
  if (image.section_at(entry) == nullptr) {
    image.warn(Warning::entry_outside_sections);
  } else if (image.offset_of(entry) > image.file().size()) {
    image.warn(Warning::entry_outside_file);
  }
}

void check_byte_shares(Image& image, const ByteCounts& counts) {
  const std::uint64_t size = image.file().size();
  if (2 * counts[0] > size || 20 * std::ranges::max(counts | std::views::drop(1)) > 3 * size)
    image.warn(Warning::dominant_byte);
}

std::vector<std::uint64_t> read_rich_header(Image& image) {
  constexpr std::size_t start = 0x80, first_pair = 0x90, max_values = 1 << 20;
  constexpr std::uint32_t dans = 0x536e6144;
  const Bytes file = image.file();
  const auto word = [&](std::size_t at) { return read_le<std::uint32_t>(file, at).value_or(0); };
  const std::size_t end = as_text(file.first(image.headers().optional_offset)).find("Rich", start);
  if (end == std::string_view::npos || end % 4 != 0) return {};
  const std::uint32_t key = word(end + 4);
  if (word(start) != (dans ^ key) || word(start + 4) != key || word(start + 8) != key ||
      word(start + 12) != key)
    image.warn(Warning::odd_rich_header);
  std::vector<std::uint64_t> values;
  for (std::size_t at = first_pair; at < end; at += 8) {
    if (values.size() == max_values) {
      image.mark("a Rich header over the limit of 4 MiB");
      break;
    }
    values.insert(values.end(), {word(at) ^ key, word(at + 4) ^ key});
  }
  return values;
}

void read_directory(Image& image, pe::DirectoryIndex index, Record& record) {
  const pe::Directory directory = image.directories()[index];
  if (directory.address == 0) return;
  // clang-format off
  switch (index) {
    case pe::imports: record.imports = read_imports(image, directory); break;
    case pe::exports: record.exports = read_exports(image, directory); break;
    case pe::resources: check_resources(image, directory); break;
    case pe::debug: check_debug_entries(image, directory); break;
    case pe::relocations: record.relocations.has_relocs = has_relocations(image, directory); break;
    case pe::tls: check_tls(image, directory); break;
    case pe::load_config:
      record.relocations.has_dynamic_relocs = has_dynamic_relocations(image, directory); break;
    case pe::delay_imports: check_delay_imports(image, directory); break;
    case pe::bound_imports: check_bound_imports(image, directory); break;
    case pe::exceptions: check_unwind_data(image, directory); break;
    default: break;
  }
  // clang-format on
}

// In pefile's order, which ends at the first that the header has no entry for.
void read_directories(Image& image, Record& record) {
  for (const auto index :
       {pe::imports, pe::exports, pe::resources, pe::debug, pe::relocations, pe::tls,
        pe::load_config, pe::delay_imports, pe::bound_imports, pe::exceptions}) {
    if (index >= image.directories().size()) break;
    read_directory(image, index, record);
  }
}

double ratio(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

void store_sections(const Image& image, const CountedFile& file, Record& record) {
  constexpr std::uint32_t executable = 0x2000'0000;
  std::string first_executable;
  for (const MappedSection& section : image.sections()) {
    const pe::SectionHeader& header = section.header;
    const std::string name = lower_case(section.name());
    if (section.contains(image.headers().optional.address_of_entrypoint)) record.entry = name;
    if (first_executable.empty() && (header.characteristics & executable) != 0)
      first_executable = name;
    record.sections.push_back({.name = name,
                               .size = header.raw_size,
                               .vsize = header.virtual_size,
                               .entropy = entropy_v3(file.counts(section.offset, header.raw_size)),
                               .size_ratio = ratio(header.raw_size, image.file().size()),
                               .vsize_ratio = ratio(header.raw_size, header.virtual_size),
                               .props = section_flag_names(Version::v3, header.characteristics)});
  }
  if (record.entry.empty()) record.entry = first_executable;
}

// What follows the last header, section or directory that ends inside the file.
Overlay read_overlay(Image& image, const CountedFile& file) {
  const std::uint64_t file_size = image.file().size();
  std::uint64_t start = 0;
  const auto cover = [&](std::uint64_t offset, std::uint64_t size) {
    if (offset + size <= file_size) start = std::max(start, offset + size);
  };
  cover(0, image.headers().sections_offset());
  for (const auto& section : image.sections())
    cover(section.header.raw_offset, section.header.raw_size);
  for (const auto& [index, directory] : std::views::enumerate(image.directories())) {
    if (index == pe::certificates) continue;
    if (const auto offset = image.offset_of(directory.address)) cover(*offset, directory.size);
  }
  const std::uint64_t size = file_size - start;
  return {size, ratio(size, file_size), entropy_v3(file.counts(start, size))};
}

Texts warning_keys_of(const Image& image) {
  std::vector<std::string_view> keys;
  for (std::size_t index = 0; index < warning_keys.size(); ++index)
    if (image.warned(static_cast<Warning>(index))) keys.push_back(warning_keys[index]);
  std::ranges::sort(keys);
  Texts texts;
  for (const std::string_view key : keys) texts.push_back(key);
  return texts;
}

void read_image(Image& image, const CountedFile& file, Record& record) {
  check_headers(image);
  if (image.is_rejected()) return;
  check_byte_shares(image, file.histogram());
  record.richheader = read_rich_header(image);
  read_directories(image, record);
  if (image.is_rejected()) {
    record.richheader.clear();
    record.imports.clear();
    record.exports.clear();
    record.relocations = {};
    return;
  }
  record.general.is_pe = 1;
  pe::store_headers(image.headers(), record);
  store_sections(image, file, record);
  record.overlay = read_overlay(image, file);
  for (const auto& [name, directory] : std::views::zip(directory_names_v3, image.directories()))
    record.directories.push_back({std::string(name), directory.size, directory.address});
  record.authenticode = read_authenticode(image);
  record.warnings = warning_keys_of(image);
}

}  // namespace
}  // namespace v3

void read_pe_v3(const CountedFile& file, Record& record) {
  auto headers = pe::read_headers(file.bytes());
  if (!headers) {
    if (as_text(file.bytes()).starts_with("MZ")) record.damage = "no PE header";
    return;
  }
  v3::Image image(file.bytes(), std::move(*headers));
  v3::read_image(image, file, record);
  record.damage = v3::damage_of(image);
}

}  // namespace malrefine::ember
