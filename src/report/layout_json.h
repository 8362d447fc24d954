// The keys of a scan's JSON that tell where its findings lie. docs/formats.md describes them.
#pragma once

#include <string>

#include "prove/analysis.h"

namespace malrefine::report {

// `size`, `sections` and `functions`, each after a comma.
[[nodiscard]] std::string layout_json(const prove::Analysis& analysis);

// `listing`, after a comma: the junk, with `context` instructions on either side.
[[nodiscard]] std::string listing_json(const prove::Analysis& analysis, unsigned context);

}  // namespace malrefine::report
