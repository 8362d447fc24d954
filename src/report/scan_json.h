// The result of a scan as one line of JSON. docs/formats.md describes it.
#pragma once

#include <string>

#include "base/document.h"
#include "prove/analysis.h"

namespace malrefine::report {

// The analysis must outlive the document. `more` has further keys, each after a comma.
[[nodiscard]] Document scan_json(std::string_view name, const prove::Analysis& analysis,
                                 const Document& more = {});

[[nodiscard]] std::string error_json(std::string_view name, const Error& error);

}  // namespace malrefine::report
