// MurmurHash3 (x86, 32 bits, seed 0), fed in pieces, so that the name of a library is hashed once
// and not again for each of its functions.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace malrefine::ember {

class Murmur {
 public:
  [[nodiscard]] Murmur then(std::string_view text) const {
    Murmur next = *this;
    for (std::uint32_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      next.add(word, 4);
    }
    if (text.empty()) return next;
    // One to three bytes, without a branch on how many.
    const auto byte = [&](std::size_t at) {
      return std::uint32_t{static_cast<unsigned char>(text[at])} << (8 * at);
    };
    next.add(byte(0) | byte(text.size() / 2) | byte(text.size() - 1), text.size());
    return next;
  }

  [[nodiscard]] std::int32_t value() const {
    std::uint32_t hash = state_ ^ scramble(pending_) ^ length_;
    hash = (hash ^ (hash >> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >> 13)) * 0xc2b2ae35;
    return static_cast<std::int32_t>(hash ^ (hash >> 16));
  }

 private:
  static std::uint32_t scramble(std::uint32_t word) {
    return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593;
  }

  void add(std::uint32_t bytes, std::size_t count) {
    const std::size_t held = length_ % 4;
    const std::uint64_t joined = pending_ | (std::uint64_t{bytes} << (8 * held));
    const bool is_full = held + count >= 4;
    const std::uint32_t mixed = state_ ^ scramble(static_cast<std::uint32_t>(joined));
    state_ = is_full ? (std::rotl(mixed, 13) * 5) + 0xe6546b64 : state_;
    pending_ = static_cast<std::uint32_t>(is_full ? joined >> 32 : joined);
    length_ += static_cast<std::uint32_t>(count);
  }

  std::uint32_t state_ = 0, length_ = 0;
  std::uint32_t pending_ = 0;  // the bytes after the last whole word
};

}  // namespace malrefine::ember
