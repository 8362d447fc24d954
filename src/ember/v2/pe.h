#pragma once

#include "ember/counts.h"
#include "ember/record.h"

namespace malrefine::ember {

// Fills `general` (but for its size), the headers, sections, imports, exports, directories and
// `damage`.
void read_pe_v2(const CountedFile& file, Record& record);

}  // namespace malrefine::ember
