// For each sample, the least intensity at which a probe flips the audited detector's verdict.
//
// The first of the audit's intensities that flips it is found, and the gap below that is halved
// four times. Trees need not answer monotonically, so a flip between two intensities that both hold
// is not seen.
#pragma once

#include "audit/records.h"
#include "table/write.h"

namespace malrefine::audit {

// Adds `fragility` to the results, and gives the table with a row for each sample.
[[nodiscard]] std::vector<table::Column> measure_fragility(const Lens& lens, const Samples& samples,
                                                           std::span<const double> intensities,
                                                           Json& results);

}  // namespace malrefine::audit
