// Addresses of code that lie in the file as data.
#pragma once

#include <vector>

#include "x86/code_space.h"

namespace malrefine::x86 {

struct StoredPointer {
  Address source = 0;  // 0 for an export or a symbol
  Position target = none;
  bool is_guess = false;  // a word with no relocation, which may be any number
};

// From exports and relocations, or, where there are no relocations, from every aligned word.
[[nodiscard]] std::vector<StoredPointer> stored_pointers(const Image& image,
                                                         const CodeSpace& space);

}  // namespace malrefine::x86
