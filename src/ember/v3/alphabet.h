// pefile accepts a name if it has only ASCII letters, digits and certain signs, which differ from
// one kind of name to the next.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace malrefine::ember::v3 {

class Alphabet {
 public:
  explicit constexpr Alphabet(std::string_view signs) {
    for (unsigned letter = 0; letter < 26; ++letter) has_['a' + letter] = has_['A' + letter] = true;
    for (unsigned digit = 0; digit < 10; ++digit) has_['0' + digit] = true;
    for (const char sign : signs) has_[static_cast<unsigned char>(sign)] = true;
  }

  [[nodiscard]] bool spells(std::string_view name) const {
    return std::ranges::all_of(name, [this](unsigned char c) { return has_[c]; });
  }

 private:
  std::array<bool, 256> has_{};
};

}  // namespace malrefine::ember::v3
