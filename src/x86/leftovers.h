// Stack bytes that were written and released, and that the stack has since grown over again.
//
// In `push eax; pop eax; sub esp, 4; pop ebx`, the push is real although nothing is ever read below
// the stack pointer. Addresses count from the stack pointer at the function's entry.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>

namespace malrefine::x86 {

inline constexpr std::int32_t nowhere = INT32_MAX, anywhere = INT32_MIN;

class Leftovers {
 public:
  bool operator==(const Leftovers&) const = default;

  // Whether anything that was written now lies below the stack pointer.
  [[nodiscard]] bool lie_below(std::int32_t height) const { return lowest_written_ < height; }
  [[nodiscard]] bool any() const { return exposed_.any(); }
  [[nodiscard]] bool any_in(std::int32_t height, std::int32_t address, std::int32_t size) const {
    return (exposed_ & range(std::int64_t{address} - height, size)).any();
  }

  void write(std::int32_t height, std::int32_t address, std::int32_t size) {
    lowest_written_ = std::min(lowest_written_, address);
    if (any()) exposed_ &= ~range(std::int64_t{address} - height, size);
  }

  void assume_all_written() { lowest_written_ = anywhere; }
  void assume_overwritten() { exposed_.reset(); }

  // What a call was given is no junk, so it need not be followed once it is released.
  void pass_to_call(std::int32_t height) {
    if (!lie_below(height)) lowest_written_ = nowhere;
  }

  // Returns false if some are now too far from the stack pointer to be followed.
  bool move(std::int32_t from, std::int32_t to) {
    const std::int64_t growth = std::int64_t{from} - to;
    if (growth <= 0) {
      exposed_ >>= -growth;
      return true;
    }
    const std::int64_t lowest = std::max(lowest_written_, to);
    const std::int64_t uncovered = std::max<std::int64_t>(from - lowest, 0);
    const auto expected = static_cast<std::int64_t>(exposed_.count()) + uncovered;
    exposed_ = (exposed_ << growth) | range(lowest - to, uncovered);
    return static_cast<std::int64_t>(exposed_.count()) == expected;
  }

  // Keeps what is left over on either path, or on both.
  void merge(const Leftovers& other, bool either) {
    lowest_written_ = std::min(lowest_written_, other.lowest_written_);
    exposed_ = either ? exposed_ | other.exposed_ : exposed_ & other.exposed_;
  }

 private:
  static constexpr std::int64_t reach = 256;
  using Mask = std::bitset<reach>;

  [[nodiscard]] static Mask range(std::int64_t first, std::int64_t size) {
    return ~(~Mask{} << std::clamp<std::int64_t>(first + size, 0, reach)) &
           (~Mask{} << std::clamp<std::int64_t>(first, 0, reach));
  }

  std::int32_t lowest_written_ = nowhere;
  Mask exposed_;  // bytes from the stack pointer up
};

}  // namespace malrefine::x86
