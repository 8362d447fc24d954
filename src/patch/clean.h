// Cleaned copies: the same size and layout, with proved junk overwritten by NOPs.
#pragma once

#include <vector>

#include "patch/undo.h"
#include "prove/analysis.h"

namespace malrefine::patch {

struct Cleaned {
  std::vector<std::byte> bytes;
  std::vector<Extent> changes;  // in file order
  std::size_t instructions = 0;
  bool updates_checksum = false;
  bool voids_signature = false;
};

[[nodiscard]] Cleaned clean(const prove::Analysis& analysis);

}  // namespace malrefine::patch
