#include "ember/v3/image.h"

#include <algorithm>
#include <bit>

namespace malrefine::ember::v3 {
namespace {

constexpr std::uint64_t budget_per_byte = 16, budget_floor = 16 << 20, cost_of_a_read = 16;
constexpr std::size_t max_sections = 2048, max_name_length = 512;
constexpr std::uint64_t page_size = 0x1000, sector_size = 512, huge = 1 << 28;

std::uint64_t round_down(std::uint64_t value, std::uint64_t multiple) {
  return multiple == 0 ? value : value - (value % multiple);
}

}  // namespace

std::string_view MappedSection::name() const {
  std::string_view text(header.name.data(), header.name.size());
  while (text.starts_with('\0')) text.remove_prefix(1);
  while (text.ends_with('\0')) text.remove_suffix(1);
  return text;
}

Image::Image(Bytes file, pe::Headers headers)
    : file_(file),
      headers_(std::move(headers)),
      budget_(budget_floor + (budget_per_byte * file.size())) {
  read_directories();
  read_sections();
  bound_sections();
  bound_headers();
}

// Only a file that ends exactly between two entries ends the list; any other goes on with zeros.
void Image::read_directories() {
  const auto count = std::min<std::uint64_t>(
      directory_names_v3.size(), headers_.optional.number_of_rvas_and_sizes & 0x7fff'ffff);
  for (auto offset = headers_.directories_offset();
       directories_.size() < count && offset != file_.size(); offset += sizeof(pe::Directory)) {
    const Bytes stored = clip(file_, offset, sizeof(pe::Directory));
    std::ranges::copy(stored, reinterpret_cast<std::byte*>(&directories_.emplace_back()));
  }
}

void Image::read_sections() {
  constexpr std::size_t size = sizeof(pe::SectionHeader);
  for (std::size_t index = 0; index < headers_.coff.section_count; ++index) {
    if (index == max_sections) return warn(Warning::too_many_sections);
    const Bytes stored = clip(file_, headers_.sections_offset() + (index * size), size);
    if (stored.empty()) return warn(Warning::section_header_missing);
    const auto header = pe::read<pe::SectionHeader>(stored, 0);
    if (!header) return reject("the section table is cut short");
    if (std::ranges::count(stored, std::byte{0}) == size) return warn(Warning::section_header_zero);
    const MappedSection section = place(*header);
    if (!keeps(section)) return warn(Warning::section_too_faulty);
    sections_.push_back(section);
  }
}

MappedSection Image::place(const pe::SectionHeader& header) const {
  const std::uint64_t alignment = headers_.optional.section_alignment;
  const bool is_flat = alignment < page_size;
  return {.header = header,
          .begin = round_down(header.address, is_flat ? headers_.file_alignment : alignment),
          .offset = is_flat && header.raw_offset == header.address
                        ? header.raw_offset
                        : round_down(header.raw_offset, sector_size)};
}

// Warns of a section's faults, and allows two.
bool Image::keeps(const MappedSection& section) {
  const pe::SectionHeader& header = section.header;
  const std::uint64_t alignment = headers_.optional.section_alignment;
  const std::uint32_t file_alignment = headers_.file_alignment;
  if (alignment < page_size && alignment != file_alignment) warn(Warning::alignments_differ);
  if (file_alignment > sector_size && !std::has_single_bit(file_alignment))
    warn(Warning::odd_file_alignment);

  int faults = 0;
  const auto fault_if = [&](bool is_fault, Warning warning) {
    if (is_fault) warn(warning);
    faults += is_fault ? 1 : 0;
  };
  fault_if(!slice(file_, header.raw_offset, header.raw_size), Warning::section_ends_past_end);
  fault_if(round_down(header.raw_offset, sector_size) > file_.size(),
           Warning::section_starts_past_end);
  fault_if(header.virtual_size > huge, Warning::huge_section);
  fault_if(section.begin > huge, Warning::huge_section);
  fault_if(round_down(header.raw_offset, file_alignment) != header.raw_offset,
           Warning::section_misaligned);
  if (faults > 2) return false;

  constexpr std::uint32_t writable_code = 0xa000'0000;
  if ((header.characteristics & writable_code) != writable_code) return true;
  warn(Warning::writable_code);
  // pefile means to excuse this in drivers, but looks for their imports before it can map any.
  const bool has_imports = directories_.size() > pe::imports && directories_[pe::imports].address;
  if (has_imports && header.name == std::array<char, 8>{'P', 'A', 'G', 'E'})
    reject("a writable, executable PAGE section, which EMBER takes for no PE");
  return true;
}

void Image::bound_sections() {
  std::ranges::stable_sort(sections_, {}, [](const auto& s) { return s.header.address; });
  std::uint64_t furthest_end = 0;
  for (std::size_t index = 0; index < sections_.size(); ++index) {
    MappedSection& section = sections_[index];
    const pe::SectionHeader& header = section.header;
    const bool fits = slice(file_, section.offset, header.raw_size).has_value();
    section.end = section.begin + std::max(header.virtual_size, fits ? header.raw_size : 0);
    if (index + 1 < sections_.size() && sections_[index + 1].header.address > header.address)
      section.end = std::min<std::uint64_t>(section.end, sections_[index + 1].header.address);
    section.furthest_end = furthest_end = std::max(furthest_end, section.end);
  }
}

// They reach to the first section's data, and at least over the section table.
void Image::bound_headers() {
  std::uint64_t end = headers_.sections_offset();
  if (!sections_.empty()) end += headers_.coff.section_count * sizeof(pe::SectionHeader);
  std::optional<std::uint64_t> lowest;
  for (const auto& section : sections_) {
    if (section.header.raw_offset == 0) continue;
    const std::uint64_t offset = round_down(section.header.raw_offset, sector_size);
    lowest = std::min(offset, lowest.value_or(offset));
  }
  header_bytes_ = clip(file_, 0, std::max(end, lowest.value_or(0)));
}

const MappedSection* Image::section_at(std::uint64_t rva) {
  if (last_used_ != nullptr && last_used_->contains(rva)) return last_used_;
  // Of the sections that end after `rva`, the first also begins first.
  const auto first = std::ranges::upper_bound(sections_, rva, {}, &MappedSection::furthest_end);
  if (first == sections_.end() || !first->contains(rva)) return nullptr;
  return last_used_ = &*first;
}

std::optional<std::uint64_t> Image::offset_of(std::uint64_t rva) {
  if (const auto* section = section_at(rva)) return rva - section->begin + section->offset;
  if (rva < file_.size()) return rva;
  return std::nullopt;
}

Bytes Image::bytes_in(const MappedSection& section, std::uint64_t rva, std::uint64_t size) const {
  const std::uint64_t end = std::uint64_t{section.header.raw_offset} + section.header.raw_size;
  return clip(clip(file_, 0, end), rva - section.begin + section.offset, size);
}

std::optional<Bytes> Image::bytes_at(std::uint64_t rva, std::uint64_t size) {
  if (!afford(cost_of_a_read)) return std::nullopt;
  if (const auto* section = section_at(rva)) return bytes_in(*section, rva, size);
  if (rva >= file_.size()) return std::nullopt;
  return clip(rva < header_bytes_.size() ? header_bytes_ : file_, rva, size);
}

std::string_view Image::name_at(std::uint64_t rva) {
  const auto* section = section_at(rva);
  const std::string_view name =
      until_nul(section != nullptr ? bytes_in(*section, rva, max_name_length)
                                   : clip(file_, rva, max_name_length));
  afford(name.size());
  return name;
}

}  // namespace malrefine::ember::v3
