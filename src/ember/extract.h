// From the bytes of a file to its raw record.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ember/record.h"

namespace malrefine::ember {

// Fails only for an empty file, which has no features. A file that is not a PE, or is a damaged
// one, gives what the reference gives for it.
[[nodiscard]] Result<Record> extract(Bytes file, Version version);

}  // namespace malrefine::ember
