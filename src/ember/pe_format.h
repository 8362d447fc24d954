// The PE structures that the parsers of both versions read. What each makes of a damaged one
// differs, because their references do, so nothing here judges a value.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "base/bytes.h"

namespace malrefine::ember::pe {

template <class T>
  requires std::has_unique_object_representations_v<T>
[[nodiscard]] std::optional<T> read(Bytes bytes, std::uint64_t offset) {
  const auto stored = slice(bytes, offset, sizeof(T));
  if (!stored) return std::nullopt;
  T value{};
  std::memcpy(&value, stored->data(), sizeof(T));
  return value;
}

template <class T>
[[nodiscard]] bool is_zero(const T& stored) {
  return std::bit_cast<std::array<char, sizeof(T)>>(stored) == std::array<char, sizeof(T)>{};
}

inline constexpr std::uint16_t machine_x86 = 0x14c, machine_x64 = 0x8664, machine_ia64 = 0x200;

struct CoffHeader {
  std::uint16_t machine, section_count;
  std::uint32_t timestamp, symbol_table, symbol_count;
  std::uint16_t optional_header_size, characteristics;
};

struct Directory {
  std::uint32_t address, size;
};

enum DirectoryIndex : std::uint8_t {
  exports = 0,
  imports = 1,
  resources = 2,
  exceptions = 3,
  certificates = 4,
  relocations = 5,
  debug = 6,
  tls = 9,
  load_config = 10,
  bound_imports = 11,
  delay_imports = 13,
};

struct SectionHeader {
  std::array<char, 8> name;
  std::uint32_t virtual_size, address, raw_size, raw_offset, relocations, line_numbers;
  std::uint16_t relocation_count, line_number_count;
  std::uint32_t characteristics;
};

struct ImportDescriptor {
  std::uint32_t lookup_table, timestamp, forwarder_chain, name, address_table;
};

struct ExportDirectory {
  std::uint32_t characteristics, timestamp, version, name, base, function_count, name_count;
  std::uint32_t functions, names, ordinals;
};

struct RelocationBlock {
  std::uint32_t page, size;
};

struct ResourceDirectory {
  std::uint32_t characteristics, timestamp, version;
  std::uint16_t named_count, numbered_count;
};

struct ResourceEntry {
  std::uint32_t name, target;  // The top bits mark a name and a directory.
};

struct ResourceData {
  std::uint32_t address, size, code_page, reserved;
};

}  // namespace malrefine::ember::pe
