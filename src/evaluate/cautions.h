// What could make a detector that is trained on a table look better than it is, or run backwards.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "table/table.h"

namespace malrefine::evaluate {

// `rows` are labelled; `positive` and `label_column` are what the user named, if anything. Fails if
// the labels are likely to mean the opposite of what they would be taken for.
[[nodiscard]] Result<std::vector<std::string>> cautions(const table::Table& table,
                                                        std::span<const std::size_t> rows,
                                                        const std::string& positive,
                                                        const std::string& label_column);

}  // namespace malrefine::evaluate
