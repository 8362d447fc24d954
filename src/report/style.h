// Colours for terminals.
#pragma once

#include <string_view>

namespace malrefine::report {

struct Style {
  std::string_view heading, context, junk, likely, displaced, reason, reset;
};

inline constexpr Style plain{};
inline constexpr Style coloured{"\x1b[1m",  "\x1b[2m",  "\x1b[31m", "\x1b[33m",
                                "\x1b[36m", "\x1b[32m", "\x1b[0m"};

}  // namespace malrefine::report
