// How far the samples of pairs lie apart, and how much of that refinement undoes.
#pragma once

#include "audit/pairs.h"
#include "audit/records.h"
#include "table/write.h"

namespace malrefine::audit {

// Fills the record, and gives the table with a row for each pair.
[[nodiscard]] std::vector<table::Column> measure_pairs(const Lens& lens,
                                                       const Neighbourhood& neighbourhood,
                                                       const Pairs& pairs, Json& record);

}  // namespace malrefine::audit
