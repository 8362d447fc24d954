// Samples with and without junk, in place of probes: the user's pairs, or opcode streams into which
// junk is inserted here.
#pragma once

#include "audit/inputs.h"
#include "audit/matching.h"
#include "refiner/refiner.h"

namespace malrefine::audit {

struct Pairs {
  Samples clean;                      // a row for each pair
  std::vector<table::Table> changed;  // perturbed, and perhaps refined; row for row
  decltype(Matches::unmatched) unmatched;
};

// The refiner is for opcode streams that come without refined ones.
[[nodiscard]] Outcome<Pairs> read_pairs(const Settings& settings, const Data& data,
                                        const refiner::Refiner* refiner);

// The held-out streams, the same with random junk, and those once they are refined.
[[nodiscard]] Result<Pairs> junk_pairs(const Data& data, double blocks,
                                       const refiner::Refiner& refiner);

}  // namespace malrefine::audit
