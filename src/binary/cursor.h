// Reads the fields of a table one after another. A read past the end yields zero and is
// remembered, so a parser can read a whole record and then ask once whether it was there.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "binary/image.h"

namespace malrefine {

inline constexpr std::size_t max_name_size = 1024;

// The NUL-terminated name at `offset`, cut to `max_name_size`; empty if it is outside `bytes`.
[[nodiscard]] inline std::string_view name_in(Bytes bytes, std::uint64_t offset = 0) {
  if (offset >= bytes.size()) return {};
  const auto text = as_text(bytes).substr(offset, max_name_size);
  return text.substr(0, text.find('\0'));
}

class Cursor {
 public:
  explicit Cursor(Bytes bytes, Address address = 0) : rest_(bytes), end_(address + bytes.size()) {}
  Cursor(const Image& image, Address address) : Cursor(image.bytes_at(address), address) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] Bytes rest() const { return rest_; }
  [[nodiscard]] Address address() const { return end_ - rest_.size(); }

  void fail() { rest_ = {}, ok_ = false; }

  Cursor& skip(std::uint64_t size) {
    size <= rest_.size() ? void(rest_ = rest_.subspan(size)) : fail();
    return *this;
  }

  // The next `size` bytes as a table of their own. If they are not all there, both cursors fail.
  Cursor take(std::uint64_t size) {
    Cursor part(slice(rest_, 0, size).value_or(Bytes{}), address());
    part.ok_ = skip(size).ok_;
    return part;
  }

  template <std::integral T>
  T read() {
    const auto value = read_le<T>(rest_, 0).value_or(0);
    skip(sizeof(T));
    return value;
  }
  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }
  std::uint64_t word(unsigned size) { return size == 8 ? u64() : u32(); }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
      const std::uint64_t byte = u8();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return is_signed && (byte & 0x40) ? value | ~0x7fULL << shift : value;
    }
    fail();
    return 0;
  }

 private:
  Bytes rest_;
  Address end_;
  bool ok_ = true;
};

}  // namespace malrefine
