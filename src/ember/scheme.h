// Which of EMBER's feature sets a vector belongs to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace malrefine::ember {

enum class Version : std::uint8_t { v2 = 2, v3 = 3 };

// How version 2 hashes the name of the entry section: a character at a time, as in the published
// data and models, or whole, as the reference does once it is patched for current scikit-learn.
enum class Dialect : std::uint8_t { chars, whole };

[[nodiscard]] constexpr std::size_t width_of(Version version) {
  return version == Version::v2 ? 2381 : 2568;
}

[[nodiscard]] std::optional<Version> version_of_width(std::size_t width);

}  // namespace malrefine::ember
