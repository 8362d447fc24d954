// Where imports come from. No proof depends on it, so it is read only for those who ask.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "binary/image.h"

namespace malrefine {

struct Origin {
  Address slot = 0;
  std::string_view library;  // points into the file; empty for an ELF symbol without a version
  std::optional<std::uint16_t> ordinal;
};

// By slot, for the imports that another file provides: not those that an ELF file defines itself.
[[nodiscard]] std::vector<Origin> read_origins(const Image& image);

}  // namespace malrefine
