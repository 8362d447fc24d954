// The reason for a finding, as one sentence that can be checked against the listing.
#pragma once

#include <string>

#include "prove/proofs.h"

namespace malrefine::prove {

void append_why(std::string& out, const x86::Program& program, const Proofs& proofs,
                const Finding& finding);

}  // namespace malrefine::prove
