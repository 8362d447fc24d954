// A PE file as pefile sees it, which is not always as Windows does: where an address lies, how much
// a read there returns, and which warnings have been raised. The features count those warnings,
// so a read has three outcomes that must stay apart: whole, short, and unmapped.
//
// Tables can point at each other and sections can share bytes, so a small file can describe
// endless work. Every read is paid for from a budget. Once that is spent, all addresses are
// unmapped, which ends every walk, and no more warnings are taken.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "ember/names.h"
#include "ember/pe_format.h"
#include "ember/pe_headers.h"
#include "ember/v3/warnings.h"

namespace malrefine::ember::v3 {

// At most `size` bytes at `offset`; none if that is past the end.
[[nodiscard]] inline Bytes clip(Bytes bytes, std::uint64_t offset,
                                std::uint64_t size = UINT64_MAX) {
  if (offset >= bytes.size()) return {};
  return bytes.subspan(offset, size < bytes.size() - offset ? size : bytes.size() - offset);
}

[[nodiscard]] inline std::string_view until_nul(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  return text.substr(0, text.find('\0'));
}

struct MappedSection {
  pe::SectionHeader header;
  std::uint64_t begin = 0, end = 0;  // the addresses that it contains
  std::uint64_t offset = 0;          // of `begin`
  std::uint64_t furthest_end = 0;    // among it and the sections before it

  [[nodiscard]] bool contains(std::uint64_t rva) const { return begin <= rva && rva < end; }
  // Without the NULs at either end.
  [[nodiscard]] std::string_view name() const;
};

class Image {
 public:
  Image(Bytes file, pe::Headers headers);

  [[nodiscard]] Bytes file() const { return file_; }
  [[nodiscard]] const pe::Headers& headers() const { return headers_; }
  [[nodiscard]] std::span<const pe::Directory> directories() const { return directories_; }
  [[nodiscard]] std::span<const MappedSection> sections() const { return sections_; }
  [[nodiscard]] Bytes contents(const MappedSection& section) const {
    return clip(file_, section.offset, section.header.raw_size);
  }

  // Where sections overlap, the one that answered last answers again.
  const MappedSection* section_at(std::uint64_t rva);
  std::optional<std::uint64_t> offset_of(std::uint64_t rva);
  // Nothing if `rva` is unmapped, and fewer bytes than asked for if its section's data ends.
  std::optional<Bytes> bytes_at(std::uint64_t rva, std::uint64_t size);
  // Empty if `rva` is unmapped.
  std::string_view name_at(std::uint64_t rva);

  // Whether `bytes` hold a structure of `size`. Warns if not.
  bool holds(Bytes bytes, std::uint64_t size) {
    if (bytes.size() < size) warn(Warning::short_structure);
    return bytes.size() >= size;
  }
  template <class T>
  std::optional<T> unpack(Bytes bytes) {
    return holds(bytes, sizeof(T)) ? pe::read<T>(bytes, 0) : std::nullopt;
  }
  template <class T>
  std::optional<T> read(std::uint64_t rva, Warning if_unmapped,
                        Warning if_short = Warning::short_structure) {
    const auto bytes = bytes_at(rva, sizeof(T));
    const auto value = bytes ? unpack<T>(*bytes) : std::nullopt;
    if (!value) warn(bytes ? if_short : if_unmapped);
    return value;
  }

  // Pays for work beyond a read's own small cost. False once the budget is spent.
  bool afford(std::uint64_t bytes) {
    budget_ -= bytes < budget_ ? bytes : budget_;
    return budget_ > 0;
  }
  [[nodiscard]] bool is_spent() const { return budget_ == 0; }

  void warn(Warning warning) {
    if (!is_spent()) warnings_.set(std::to_underlying(warning));
  }
  [[nodiscard]] bool warned(Warning warning) const {
    return warnings_.test(std::to_underlying(warning));
  }

  // For damage that no warning tells of. The first report is kept.
  void mark(std::string_view damage) {
    if (damage_.empty()) damage_ = damage;
  }
  // The reference fails here, and describes the file as if it were not a PE.
  void reject(std::string_view why) {
    if (!is_rejected_) damage_ = why;
    is_rejected_ = true;
  }
  [[nodiscard]] bool is_rejected() const { return is_rejected_; }
  [[nodiscard]] std::string_view damage() const { return damage_; }

  std::size_t thunks_read = 0;  // in ordinary and delay imports together

 private:
  void read_directories();
  void read_sections();
  [[nodiscard]] bool keeps(const MappedSection& section);
  [[nodiscard]] MappedSection place(const pe::SectionHeader& header) const;
  void bound_sections();
  void bound_headers();
  [[nodiscard]] Bytes bytes_in(const MappedSection& section, std::uint64_t rva,
                               std::uint64_t size) const;

  Bytes file_, header_bytes_;
  pe::Headers headers_;
  std::vector<pe::Directory> directories_;
  std::vector<MappedSection> sections_;  // by address
  const MappedSection* last_used_ = nullptr;
  std::uint64_t budget_;
  std::bitset<warning_keys.size()> warnings_;
  std::string_view damage_;
  bool is_rejected_ = false;
};

}  // namespace malrefine::ember::v3
