// Calls to imports, for a terminal and as JSON. docs/calls.md describes both.
#pragma once

#include "report/listing.h"

namespace malrefine::report {

// Enough for the arguments of most calls.
inline constexpr unsigned default_call_context = 5;

// The analysis must outlive the documents.
[[nodiscard]] Document calls_listing(std::string_view name, const prove::Analysis& analysis,
                                     const ListingOptions& options);

// The keys that `scan_json` takes as `more`.
[[nodiscard]] Document calls_json(const prove::Analysis& analysis, unsigned context);

}  // namespace malrefine::report
