#pragma once

#include "binary/load.h"

namespace malrefine::fuzz {

// Does all that `scan`, `opcodes`, `clean` and `restore` would, and aborts on a wrong result.
void exercise(Bytes file, const LoadOptions& options);

}  // namespace malrefine::fuzz
