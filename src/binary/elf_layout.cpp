// Where an ELF file's bytes lie in memory, and which of them may be code.
#include <LIEF/ELF/Binary.hpp>
#include <LIEF/ELF/EnumToString.hpp>
#include <LIEF/ELF/Parser.hpp>
#include <LIEF/ELF/Section.hpp>
#include <LIEF/ELF/Segment.hpp>
#include <algorithm>
#include <array>
#include <format>

#include "binary/cursor.h"
#include "binary/elf.h"
#include "binary/elf_constants.h"
#include "binary/header_stream.h"

namespace malrefine {
namespace {

using LiefSection = LIEF::ELF::Section;
using Segment = LIEF::ELF::Segment;

// LIEF's work grows with the product of the two.
constexpr std::uint64_t max_segments = 256;
constexpr std::uint64_t max_elf_sections = 4096;

struct ElfHeaders {
  std::unique_ptr<LIEF::ELF::Binary> binary;
  Bytes section_table;
  std::uint64_t end = 0;  // of the file header, and of the program headers if they follow it
};

// Linux goes by the machine field, and ignores the class and byte order that the file states.
Result<Arch> architecture_of(Bytes file) {
  Cursor header(file);
  const bool big_endian = header.skip(5).u8() == 2;
  const auto type = header.skip(10).u16();
  const auto machine = header.u16();
  if (!header.skip(32).ok()) return truncated("it ends inside the ELF header");
  if (machine != 3 && machine != 62) {
    const auto number = big_endian ? std::byteswap(machine) : machine;
    const std::string name = to_string(static_cast<LIEF::ELF::ARCH>(number));
    return other_architecture(std::format("{} (ELF machine {})", name, number));
  }
  if (type == 1) return fail("it is an object file, not an executable", "link it first");
  if (type == 4)
    return fail("it is a core dump, not an executable", "extract the code and pass --raw");
  if (type != 2 && type != 3) return damaged(std::format("its ELF type is {:#x}", type));
  if (machine == 62 && file[4] == std::byte{1} && read_le<std::uint16_t>(file, 54) != 56)
    return other_architecture("x32 (x64 code with 32-bit pointers)");
  return machine == 62 ? Arch::x64 : Arch::x86;
}

Result<ElfHeaders> parse_elf_headers(ImageBuilder& image) {
  const bool wide = image.arch == Arch::x64;
  const std::uint64_t segment_size = wide ? 56 : 32, section_size = wide ? 64 : 40;
  Cursor fields(image.file);
  const auto segments_at = fields.skip(24 + image.word_size()).word(image.word_size());
  const auto sections_at = fields.word(image.word_size());
  const auto stated_segment_size = fields.skip(6).u16(), segment_count = fields.u16();
  const auto stated_section_size = fields.u16(), section_count = fields.u16();
  if (!fields.skip(2).ok()) return truncated("it ends inside the ELF header");
  if (stated_segment_size != segment_size || segment_count == 0 || segment_count > max_segments) {
    return damaged(std::format("it declares {} program headers of {} bytes", segment_count,
                               stated_segment_size));
  }
  const auto segments = slice(image.file, segments_at, segment_count * segment_size);
  if (!segments) return truncated("the program headers lie past its end");
  auto sections = slice(image.file, sections_at, section_count * section_size).value_or(Bytes{});
  if (sections_at == 0 || stated_section_size != section_size || section_count > max_elf_sections)
    sections = {};
  if (sections.empty() && section_count != 0)
    image.warn("the section headers are cut off or damaged, and are ignored");

  std::array<std::byte, 64> header{};
  std::ranges::copy(image.file.first(fields.address()), header.begin());
  header[4] = static_cast<std::byte>(wide ? 2 : 1);
  header[5] = std::byte{1};
  // With a stated size of 0, no section or segment seems to have content that could be copied.
  auto stream = std::make_unique<HeaderStream>(
      std::vector<HeaderStream::Window>{{0, Bytes(header).first(fields.address())},
                                        {segments_at, *segments, segment_size},
                                        {sections_at, sections, section_size}},
      0);
  auto binary = LIEF::ELF::Parser::parse(std::move(stream), {.parse_relocations = false,
                                                             .parse_dyn_symbols = false,
                                                             .parse_symtab_symbols = false,
                                                             .parse_symbol_versions = false,
                                                             .parse_notes = false,
                                                             .parse_overlay = false});
  if (!binary) return damaged("its ELF headers cannot be read");
  const auto end = fields.address() + (segments_at == fields.address() ? segments->size() : 0);
  return ElfHeaders{std::move(binary), sections, end};
}

Result<> map_segment(ImageBuilder& image, const Segment& segment) {
  const Section section{.name = "LOAD",
                        .address = segment.virtual_address(),
                        .offset = segment.file_offset(),
                        .size = segment.physical_size(),
                        .executable = segment.has(Segment::FLAGS::X),
                        .writable = segment.has(Segment::FLAGS::W)};
  if (section.size == 0) return {};
  if (!slice(image.file, section.offset, section.size)) {
    return truncated(std::format("a segment needs {} bytes at {:#x}, but there are {} in all",
                                 section.size, section.offset, image.file.size()));
  }
  if (section.address > (image.arch == Arch::x64 ? UINT64_MAX : UINT32_MAX) - section.size)
    return damaged(std::format("the segment at {:#x} does not fit in memory", section.address));
  if (!image.afford(section.size)) return damaged("its segments load the same bytes many times");
  if (section.executable)
    image.runnable.push_back({section.address, section.address + section.size});
  image.map(section);
  return {};
}

// Between sections there is only padding, unless someone has put code there.
void demote_padding(ImageBuilder& image, std::uint64_t headers_end) {
  constexpr std::size_t longest_alignment = 64;
  for (Section& gap : image.sections) {
    if (!gap.executable || gap.name != "LOAD") continue;
    const auto start = std::clamp(headers_end, gap.offset, gap.offset + gap.size) - gap.offset;
    const auto bytes = as_text(image.bytes_at(gap.address)).substr(start);
    gap.executable = bytes.size() >= longest_alignment &&
                     bytes.find_first_not_of({"\0\x90\xcc", 3}) != std::string_view::npos;
  }
}

// Divides the segments into sections, unless any loaded section contradicts them.
std::vector<ElfSection> map_sections(ImageBuilder& image, const ElfHeaders& headers) {
  const auto all = headers.binary->sections();
  if (headers.section_table.empty() || all.empty()) return {};
  const auto bytes_of = [&](const LiefSection& section) {
    return slice(image.file, section.file_offset(), section.size()).value_or(Bytes{});
  };
  const auto names_index = headers.binary->header().section_name_table_idx();
  const Bytes names = names_index < all.size() ? bytes_of(all[names_index]) : Bytes{};
  const std::uint64_t record_size = image.arch == Arch::x64 ? 64 : 40;

  std::vector<ElfSection> sections;
  std::vector<Section> loaded;
  for (const LiefSection& section : all) {
    const auto name = read_le<std::uint32_t>(headers.section_table, sections.size() * record_size);
    sections.push_back({.name = name_in(names, name.value_or(0)),
                        .type = static_cast<std::uint32_t>(section.type()),
                        .link = section.link(),
                        .bytes = bytes_of(section)});
    if (!section.has(LiefSection::FLAGS::ALLOC) || section.size() == 0 ||
        sections.back().type == elf::sht_nobits)
      continue;
    const Address address = section.virtual_address();
    const Section* const segment = image.section_at(address);
    const bool executable = section.has(LiefSection::FLAGS::EXECINSTR);
    if (!segment || section.size() > image.bytes_at(address).size() ||
        section.file_offset() - segment->offset != address - segment->address ||
        (executable && !segment->executable)) {
      image.warn("the section headers contradict the program headers, and are ignored");
      return {};
    }
    sections.back().range = {address, address + section.size()};
    loaded.push_back({std::string(sections.back().name), address, section.file_offset(),
                      section.size(), executable, segment->writable});
  }
  if (std::ranges::none_of(loaded, &Section::executable)) return {};
  for (Section& section : loaded) image.map(std::move(section));
  demote_padding(image, headers.end);
  return sections;
}

}  // namespace

Result<ElfLayout> map_elf(ImageBuilder& image) {
  const auto headers = architecture_of(image.file).and_then([&](Arch arch) {
    image.arch = arch;
    return parse_elf_headers(image);
  });
  if (!headers) return std::unexpected(headers.error());
  const auto& header = headers->binary->header();
  image.format = Format::elf;
  image.entry_point = header.entrypoint();
  image.relocatable = header.file_type() == LIEF::ELF::Header::FILE_TYPE::DYN;

  ElfLayout layout;
  AddressRange read_only;
  for (const Segment& segment : headers->binary->segments()) {
    const Address address = segment.virtual_address();
    if (segment.is_load()) {
      if (auto mapped = map_segment(image, segment); !mapped)
        return std::unexpected(mapped.error());
      if (segment.file_offset() == 0) image.add_data(address, headers->end);
    }
    if (segment.type() == Segment::TYPE::DYNAMIC) layout.dynamic = address;
    if (segment.type() == Segment::TYPE::GNU_EH_FRAME) layout.eh_frame_header = address;
    if (segment.type() == Segment::TYPE::GNU_RELRO)
      read_only = {address, address + segment.virtual_size()};
  }
  if (image.sections.empty()) return damaged("no segment is loaded from it");
  image.base = image.sections.front().address & ~Address{0xfff};
  layout.sections = map_sections(image, *headers);

  image.split_at(read_only.begin);
  image.split_at(read_only.end);
  for (Section& section : image.sections) section.writable &= !read_only.contains(section.address);
  return layout;
}

}  // namespace malrefine
