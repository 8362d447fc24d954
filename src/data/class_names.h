// What people call the two classes, in any letter case.
#pragma once

#include <string_view>

#include "base/lines.h"

namespace malrefine::data {

[[nodiscard]] inline bool is_benign_name(std::string_view name) {
  return is_one_of("0 benign benignware clean false good goodware legitimate negative safe",
                   lower_case(name));
}

[[nodiscard]] inline bool is_malicious_name(std::string_view name) {
  return is_one_of("1 bad malicious malware positive true", lower_case(name));
}

}  // namespace malrefine::data
