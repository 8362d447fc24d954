// The small pieces of text that every output is made of.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace malrefine {

inline void append_hex(std::string& out, Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  out.resize(out.size() + (2 * bytes.size()));
  char* next = out.data() + out.size() - (2 * bytes.size());
  for (const std::byte byte : bytes) {
    *next++ = digits[std::to_integer<unsigned>(byte) / 16];
    *next++ = digits[std::to_integer<unsigned>(byte) % 16];
  }
}

inline void append_number(std::string& out, std::uint64_t number, int base = 10) {
  std::array<char, 20> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr);
}

inline void append_address(std::string& out, std::uint64_t address) {
  out += "0x";
  append_number(out, address, 16);
}

// "1 finding", "2 findings".
[[nodiscard]] inline std::string counted(std::uint64_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// A name from an input, with control characters and invalid UTF-8 written as escapes, so that it
// can neither drive a terminal nor break a line or a column.
[[nodiscard]] inline std::string printable(std::string_view name) {
  const std::string quoted = std::format("{:?}", name);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace malrefine
