// The checked reads that every parser uses in place of pointer arithmetic.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

namespace malrefine {

using Bytes = std::span<const std::byte>;

// Offsets come from the file, so compare by subtraction: `offset + size` can wrap.
[[nodiscard]] inline std::optional<Bytes> slice(Bytes bytes, std::uint64_t offset,
                                                std::uint64_t size) {
  if (offset > bytes.size() || bytes.size() - offset < size) return std::nullopt;
  return bytes.subspan(offset, size);
}

template <std::integral T>
[[nodiscard]] std::optional<T> read_le(Bytes bytes, std::uint64_t offset) {
  static_assert(std::endian::native == std::endian::little);
  const auto field = slice(bytes, offset, sizeof(T));
  if (!field) return std::nullopt;
  T value{};
  std::memcpy(&value, field->data(), sizeof(T));
  return value;
}

[[nodiscard]] inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

[[nodiscard]] inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::byte*>(text.data()), text.size()};
}

}  // namespace malrefine
