// Where a PE file's bytes lie in memory, and whether all that matters of them is there.
#include <LIEF/PE/Binary.hpp>
#include <LIEF/PE/Parser.hpp>
#include <LIEF/PE/Section.hpp>
#include <algorithm>
#include <format>
#include <ranges>

#include "binary/cursor.h"
#include "binary/header_stream.h"
#include "binary/pe.h"

namespace malrefine {
namespace {

using Header = LIEF::PE::Header;
using Flag = LIEF::PE::Section::CHARACTERISTICS;

constexpr std::uint64_t max_pe_sections = 1000;  // LIEF reads no more
constexpr std::uint64_t sector_size = 512, page_size = 4096;
constexpr std::uint64_t file_header_size = 24, section_header_size = 40, coff_symbol_size = 18;

struct PeHeaders {
  std::unique_ptr<LIEF::PE::Binary> binary;
  std::uint64_t start = 0;
  std::uint64_t directories = 0;
  std::uint64_t end = 0;
};

std::uint64_t round_up(std::uint64_t size, std::uint64_t unit) {
  return (size + unit - 1) / unit * unit;
}

Result<PeHeaders> parse_pe_headers(ImageBuilder& image) {
  const auto start = read_le<std::uint32_t>(image.file, 0x3c);
  if (!start) return truncated("it ends inside the DOS header");
  Cursor fields(image.file);
  if (fields.skip(*start).u32() != 0x4550) {
    return fail(fields.ok() ? "it has a DOS header but no PE header: a DOS or 16-bit program, or "
                              "a damaged file"
                            : "it ends before its PE header: a truncated file, or a DOS program",
                "get an intact 32- or 64-bit executable, or pass --raw for bare code");
  }
  const auto machine = fields.u16(), section_count = fields.u16();
  const auto optional_size = fields.skip(12).u16(), magic = fields.skip(2).u16();
  if (!fields.skip(62).ok()) return truncated("it ends inside the PE header");
  if (machine != 0x14c && machine != 0x8664) {
    const std::string name = to_string(static_cast<Header::MACHINE_TYPES>(machine));
    return other_architecture(std::format("{} (PE machine {:#x})", name, machine));
  }
  image.arch = machine == 0x8664 ? Arch::x64 : Arch::x86;
  if (magic != (image.arch == Arch::x64 ? 0x20b : 0x10b))
    return damaged(
        std::format("the optional header's magic {:#x} does not fit its machine", magic));
  if (section_count > max_pe_sections)
    return damaged(
        std::format("it has {} sections; the limit is {}", section_count, max_pe_sections));
  const auto table_at = *start + file_header_size + optional_size;
  const auto table = slice(image.file, table_at, section_count * section_header_size);
  if (!table && section_count != 0) return truncated("it ends inside the section table");

  // Windows reads zeros where the smallest files end inside the optional header.
  std::vector<std::byte> header(file_header_size + (image.arch == Arch::x64 ? 112 : 96));
  std::ranges::copy(image.file.subspan(*start) | std::views::take(header.size()), header.begin());
  std::ranges::fill(std::span(header).subspan(12, 8), std::byte{});  // hides the COFF symbols
  auto stream = std::make_unique<HeaderStream>(
      std::vector<HeaderStream::Window>{{*start, header},
                                        {0, image.file.first(64), 64},
                                        {table_at, table.value_or(Bytes{}), section_header_size}},
      image.file.size());
  auto binary = LIEF::PE::Parser::parse(std::move(stream));
  if (!binary || binary->sections().size() != section_count)
    return damaged("its PE headers cannot be read");
  const auto directories = *start + header.size();
  const std::uint64_t count = std::min(binary->optional_header().numberof_rva_and_size(), 16U);
  const auto end = section_count != 0 ? table_at + section_count * section_header_size : 0;
  return PeHeaders{std::move(binary), *start, directories, std::max(directories + 8 * count, end)};
}

// The directories follow the optional header whatever size it claims to have.
void read_directories(ImageBuilder& image, const PeHeaders& headers, PeLayout& layout) {
  const std::size_t count = headers.binary->optional_header().numberof_rva_and_size();
  Cursor cursor = Cursor(image.file).skip(headers.directories);
  for (auto& directory : layout.directories | std::views::take(count)) {
    const auto address = cursor.u32(), size = cursor.u32();
    if (address != 0) directory = {image.base + address, size};
  }
  const auto certificates = std::exchange(layout.directories[PeLayout::certificates], {});
  image.is_signed = certificates.size != 0;
  if (image.is_signed && !slice(image.file, certificates.address - image.base, certificates.size))
    image.warn("the signature is cut off");
}

void find_coff_symbols(Bytes file, const PeHeaders& headers, PeLayout& layout) {
  Cursor fields = Cursor(file).skip(headers.start + 12);
  const auto offset = fields.u32(), count = fields.u32();
  if (offset == 0) return;
  Cursor table = Cursor(file).skip(offset);
  layout.coff_symbols = table.take(count * coff_symbol_size).rest();
  layout.coff_names = table.rest();
}

// Whether proofs can do without the end of `section`, of which the file has only `present` bytes.
bool can_lose_end(const Section& section, const LIEF::PE::Section& header, std::uint64_t present,
                  const PeLayout& layout) {
  const AddressRange lost{section.address + present, section.address + section.size};
  const AddressRange used{lost.begin, section.address + header.virtual_size()};
  for (std::size_t index = 0; const auto& [address, size] : layout.directories)
    if (index++ != PeLayout::resources && address < lost.end && address + size > lost.begin)
      return false;
  const bool size_is_exact =
      header.virtual_size() != 0 && header.virtual_size() < header.sizeof_raw_data();
  if (size_is_exact && used.end <= used.begin) return true;
  const bool only_padding = present != 0 && lost.end - lost.begin < page_size;
  if (section.executable)
    return !size_is_exact && only_padding && lost.end - lost.begin < sector_size;
  return (only_padding && !size_is_exact) || header.has_characteristic(Flag::MEM_DISCARDABLE) ||
         layout.directories[PeLayout::resources].address == section.address;
}

Result<> map_section(ImageBuilder& image, const LIEF::PE::Section& header, std::uint64_t alignment,
                     std::uint64_t file_alignment, const PeLayout& layout) {
  Section section{.name = std::string(name_in(as_bytes(header.fullname()))),
                  .address = image.base + header.virtual_address(),
                  .offset = header.pointerto_raw_data(),
                  .executable = header.has_characteristic(Flag::MEM_EXECUTE) ||
                                header.has_characteristic(Flag::CNT_CODE),
                  .writable = header.has_characteristic(Flag::MEM_WRITE)};
  if (Cursor(as_bytes(section.name)).u8() == '/') {
    const auto name = name_in(layout.coff_names, std::strtoul(&section.name[1], nullptr, 10));
    if (!name.empty()) section.name = name;
  }
  const std::uint64_t raw_size = header.sizeof_raw_data();
  const std::uint64_t virtual_size = header.virtual_size() != 0 ? header.virtual_size() : raw_size;
  if (raw_size == 0 || section.offset == 0) {
    // Incremental linking reserves .textbss for edits made while debugging.
    if (section.executable && section.name != ".textbss") image.empty_code_size += virtual_size;
    return {};
  }
  const auto raw_end = section.offset + raw_size;
  // With an alignment below the page size, memory is a plain copy of the file.
  section.offset =
      alignment < page_size ? header.virtual_address() : section.offset / sector_size * sector_size;
  const auto stated = alignment < page_size ? raw_size : raw_end - section.offset;
  section.size = std::min(stated, round_up(virtual_size, alignment));
  section.executable |= image.holds_entry_point(section.address, section.size);

  const auto present = image.file.size() - std::min(image.file.size(), section.offset);
  if (present < section.size) {
    const auto detail = std::format("section {:?} needs {} bytes at {:#x}, but there are {} in all",
                                    section.name, section.size, section.offset, image.file.size());
    if (!can_lose_end(section, header, present, layout)) return truncated(detail);
    image.warn("the file is shorter than its section headers say");
  } else if (alignment >= page_size) {
    // Windows reads on to the end of the file's alignment unit.
    const auto unit = std::clamp(file_alignment, sector_size, page_size);
    section.size =
        std::min(round_up(section.offset + stated, unit) - section.offset,
                 std::min(round_up(stated, page_size), round_up(virtual_size, alignment)));
  }
  section.size = std::min(section.size, present);
  if (!image.afford(section.size)) return damaged("its sections load the same bytes many times");
  // Zeros after the stated size only fill the unit, but other bytes there are loaded and can run.
  const auto bytes = as_text(slice(image.file, section.offset, section.size).value_or(Bytes{}));
  if (const auto used = std::min(stated, virtual_size);
      bytes.find_first_not_of('\0', used) == std::string_view::npos)
    section.size = std::min(section.size, used);
  image.map(std::move(section));
  return {};
}

// Code may run inside the headers, but a patch to their fields would change what Windows reads.
void protect_headers(ImageBuilder& image, const PeHeaders& headers) {
  const AddressRange fields[] = {{0, 2}, {0x3c, 0x40}, {headers.start, headers.end}};
  for (const Section& section : image.sections) {
    for (const auto& [begin, end] : fields) {
      const auto from = std::max(begin, section.offset);
      const auto to = std::min(end, section.offset + section.size);
      if (from < to) image.add_data(section.address + (from - section.offset), to - from);
    }
  }
}

}  // namespace

Result<PeLayout> map_pe(ImageBuilder& image) {
  const auto headers = parse_pe_headers(image);
  if (!headers) return std::unexpected(headers.error());
  const auto& header = headers->binary->header();
  const auto& optional = headers->binary->optional_header();
  const bool is_dll = header.has_characteristic(Header::CHARACTERISTICS::DLL);
  image.format = Format::pe;
  image.base = optional.imagebase();
  if (image.base > UINT64_MAX - (Address{1} << 34))
    return damaged(std::format("at its base {:#x} it does not fit in memory", image.base));
  if (optional.addressof_entrypoint() != 0 || !is_dll)
    image.entry_point = image.base + optional.addressof_entrypoint();
  if (optional.checksum() != 0) image.checksum_offset = headers->start + file_header_size + 64;

  PeLayout layout;
  layout.may_move =
      !header.has_characteristic(Header::CHARACTERISTICS::RELOCS_STRIPPED) &&
      (is_dll || optional.subsystem() == LIEF::PE::OptionalHeader::SUBSYSTEM::NATIVE ||
       optional.has(LIEF::PE::OptionalHeader::DLL_CHARACTERISTICS::DYNAMIC_BASE));
  read_directories(image, *headers, layout);
  find_coff_symbols(image.file, *headers, layout);

  const std::uint64_t alignment = std::max(optional.section_alignment(), 1U);
  const auto sections = headers->binary->sections();
  std::uint64_t loaded = image.file.size();
  if (alignment >= page_size && !sections.empty()) {
    loaded = std::min({loaded, round_up(std::max(optional.sizeof_headers(), 1U), sector_size),
                       sections[0].virtual_address()});
  }
  image.map({.name = "headers", .address = image.base, .size = loaded});
  for (const auto& section : sections) {
    layout.section_addresses.push_back(image.base + section.virtual_address());
    if (auto mapped = map_section(image, section, alignment, optional.file_alignment(), layout);
        !mapped)
      return std::unexpected(mapped.error());
  }
  // Unless a program opts in to data execution prevention, anything in it can run.
  image.runnable.push_back({image.base, UINT64_MAX});
  if (image.entry_point != 0) image.claim_code(image.entry_point);
  protect_headers(image, *headers);
  if (image.arch == Arch::x86 && !image.sections.empty() &&
      image.sections.back().address + image.sections.back().size > Address{1} << 32)
    return damaged("its sections do not fit in 32-bit memory");
  return layout;
}

}  // namespace malrefine
