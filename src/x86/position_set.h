// A set of positions that also numbers its members, in constant time.
#pragma once

#include <bit>
#include <cstring>
#include <vector>

#include "base/parallel.h"
#include "x86/code_space.h"

namespace malrefine::x86 {

class PositionSet {
 public:
  // The positions whose byte in `facts` has one of the bits in `any`, and which are in `within`.
  PositionSet(std::span<const std::uint8_t> facts, std::uint8_t any,
              const PositionSet* within = nullptr)
      : words_(facts.size() / 64), before_(words_.size() + 1) {
    constexpr std::uint64_t each = 0x0101'0101'0101'0101;
    parallel_each(words_.size(), 4096, [&](std::size_t word) {
      for (std::size_t byte = 0; byte < 64; byte += 8) {
        std::uint64_t eight = 0;
        std::memcpy(&eight, &facts[(word * 64) + byte], sizeof eight);
        eight &= any * each;
        const std::uint64_t set = ((((eight & (0x7f * each)) + (0x7f * each)) | eight) >> 7) & each;
        words_[word] |= ((set * 0x0102'0408'1020'4080) >> 56) << byte;
      }
      if (within != nullptr) words_[word] &= within->words_[word];
    });
    for (std::size_t word = 0; word < words_.size(); ++word)
      before_[word + 1] = before_[word] + std::popcount(words_[word]);
  }

  [[nodiscard]] std::uint32_t size() const { return before_.back(); }
  [[nodiscard]] bool contains(Position at) const {
    return ((words_[at / 64] >> (at % 64)) & 1) != 0;
  }

  // How many members lie before the position.
  [[nodiscard]] std::uint32_t rank(Position at) const {
    return before_[at / 64] +
           std::popcount(words_[at / 64] & ((std::uint64_t{1} << (at % 64)) - 1));
  }
  [[nodiscard]] std::uint32_t index_of(Position at) const {
    return at != none && contains(at) ? rank(at) : none;
  }

  // Calls `visit(position, index)` for each member, in parallel.
  template <class Visit>
  void for_each(const Visit& visit) const {
    parallel_each(words_.size(), 512, [&](std::size_t word) {
      std::uint32_t index = before_[word];
      for (std::uint64_t left = words_[word]; left != 0; left &= left - 1)
        visit(static_cast<Position>((word * 64) + std::countr_zero(left)), index++);
    });
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> before_;
};

}  // namespace malrefine::x86
