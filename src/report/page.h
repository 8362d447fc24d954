// Results as one HTML page that needs no network. docs/reports.md describes the pages.
//
// The page holds the results as they are, and the scripts in page/ draw them in the browser.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace malrefine::report {

// A browser cannot hold a longer string by much.
inline constexpr std::size_t max_page_results = std::size_t{256} << 20;

// `results` is the text of a results.json, or the lines of `scan --json`.
[[nodiscard]] Result<std::string> page(std::string_view results);

// Writes results.json and report.html into a folder that exists.
[[nodiscard]] Result<> save_with_page(std::string_view results, const std::string& folder);

}  // namespace malrefine::report
