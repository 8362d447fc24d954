// The counts that end the listing of a file.
#pragma once

#include <string>

#include "prove/analysis.h"
#include "report/style.h"

namespace malrefine::report {

[[nodiscard]] std::string scan_summary(std::string_view name, const prove::Analysis& analysis,
                                       const Style& style);

}  // namespace malrefine::report
