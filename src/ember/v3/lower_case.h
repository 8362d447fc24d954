// Section names as Python decodes and lower-cases them. Packers fill names with random bytes, some
// of which spell capital letters of other scripts, and the result is hashed.
#pragma once

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <string>
#include <string_view>

namespace malrefine::ember::v3 {

// Bytes that are not UTF-8 are dropped.
[[nodiscard]] inline std::u32string decode_utf8(std::string_view text) {
  std::u32string letters;
  while (!text.empty()) {
    utf8proc_int32_t letter = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         std::ssize(text), &letter);
    if (length > 0) letters += static_cast<char32_t>(letter);
    text.remove_prefix(length > 0 ? static_cast<std::size_t>(length) : 1);
  }
  return letters;
}

// Whether the first of `letters` that is not an accent or the like has a case.
[[nodiscard]] bool starts_with_cased(std::ranges::range auto letters) {
  constexpr std::array ignored{UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME, UTF8PROC_CATEGORY_CF,
                               UTF8PROC_CATEGORY_LM, UTF8PROC_CATEGORY_SK};
  constexpr std::array cased{UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LL, UTF8PROC_CATEGORY_LT};
  for (const char32_t letter : letters) {
    const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(letter));
    if (!std::ranges::contains(ignored, category) && !std::u32string_view(U"'.:").contains(letter))
      return std::ranges::contains(cased, category);
  }
  return false;
}

[[nodiscard]] inline std::string lower_case(std::string_view name) {
  const std::u32string letters = decode_utf8(name);
  std::string lower;
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const std::u32string_view all = letters;
    if (all[at] == U'İ') {
      lower += "i\u0307";
    } else if (all[at] == U'Σ' && starts_with_cased(all.substr(0, at) | std::views::reverse) &&
               !starts_with_cased(all.substr(at + 1))) {
      lower += "ς";
    } else {
      std::array<utf8proc_uint8_t, 4> bytes{};
      const auto letter = utf8proc_tolower(static_cast<utf8proc_int32_t>(all[at]));
      lower.append(bytes.data(), bytes.data() + utf8proc_encode_char(letter, bytes.data()));
    }
  }
  return lower;
}

}  // namespace malrefine::ember::v3
