// The DOS, COFF and optional headers, which both versions copy into the record. They differ in
// how much of the optional header they insist on, so that is left to the caller.
#pragma once

#include <cstdint>
#include <optional>

#include "base/bytes.h"
#include "ember/pe_format.h"
#include "ember/record.h"

namespace malrefine::ember::pe {

inline constexpr std::uint16_t magic_32 = 0x10b, magic_64 = 0x20b;

struct Headers {
  CoffHeader coff{};
  DosHeader dos;
  OptionalHeader optional;  // without its texts
  std::uint16_t subsystem = 0, dll_characteristics = 0;
  std::uint32_t file_alignment = 0;
  std::uint64_t optional_offset = 0;

  [[nodiscard]] bool is_64() const { return optional.magic == magic_64; }
  [[nodiscard]] bool has_known_magic() const { return is_64() || optional.magic == magic_32; }
  // Where the fixed part of the optional header ends.
  [[nodiscard]] std::uint64_t directories_offset() const {
    return optional_offset + (is_64() ? 112 : 96);
  }
  [[nodiscard]] std::uint64_t sections_offset() const {
    return optional_offset + coff.optional_header_size;
  }
};

// Nothing unless the file has `MZ`, and `PE\0\0` where that points. Whatever it lacks after those
// reads as 0, and any magic but that of PE32+ as PE32.
[[nodiscard]] std::optional<Headers> read_headers(Bytes file);

// Fills `dos`, `coff` and `optional`, with names as the record's version spells them.
void store_headers(const Headers& headers, Record& record);

}  // namespace malrefine::ember::pe
