// The `strings` block. A string is a run of five or more bytes from 0x20 to 0x7f.
#pragma once

#include "base/bytes.h"
#include "ember/record.h"

namespace malrefine::ember {

// Keeps no string, so its memory does not depend on the file.
[[nodiscard]] Strings read_strings(Bytes file, Version version);

}  // namespace malrefine::ember
