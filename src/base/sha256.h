#pragma once

#include <string>

#include "base/bytes.h"

namespace malrefine {

// In lower-case hexadecimal.
[[nodiscard]] std::string sha256(Bytes bytes);

}  // namespace malrefine
