#include "ember/scheme.h"

namespace malrefine::ember {

std::optional<Version> version_of_width(std::size_t width) {
  for (const Version version : {Version::v2, Version::v3})
    if (width_of(version) == width) return version;
  return std::nullopt;
}

}  // namespace malrefine::ember
