#pragma once

#include "ember/counts.h"
#include "ember/record.h"

namespace malrefine::ember {

// Fills `general.is_pe`, `damage` and every block from the headers on.
void read_pe_v3(const CountedFile& file, Record& record);

}  // namespace malrefine::ember
