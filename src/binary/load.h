#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "binary/image.h"

namespace malrefine {

struct LoadOptions {
  std::optional<Arch> raw;       // read bare code instead of a PE or ELF file
  Address base = 0;              // of bare code
  std::vector<Address> entries;  // more entry points; bare code is always entered at its base
};

// The image points into `file`, which must outlive it.
[[nodiscard]] Result<Image> load_image(Bytes file, const LoadOptions& options);

}  // namespace malrefine
