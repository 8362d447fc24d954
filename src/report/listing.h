// The result of a scan for a terminal: junk among its neighbours, like a diff, and then a summary.
#pragma once

#include <string_view>

#include "base/document.h"
#include "prove/analysis.h"

namespace malrefine::report {

struct ListingOptions {
  unsigned context = 2;  // instructions before and after each that is marked
  bool padding = false;  // list it too
  bool summary_only = false;
  bool colour = false;
};

// The analysis must outlive the document.
[[nodiscard]] Document scan_listing(std::string_view name, const prove::Analysis& analysis,
                                    const ListingOptions& options);

}  // namespace malrefine::report
