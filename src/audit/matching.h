// Which perturbed sample, and which refined one, belongs to which clean one. A wrong pair would be
// measured as a large movement, so whatever is in doubt is left unmatched.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "table/table.h"

namespace malrefine::audit {

struct Side {
  std::string path;
  table::Table table;
};

struct Matches {
  std::vector<std::vector<std::size_t>> rows;  // for each side, its row in each pair
  std::vector<std::pair<std::string, std::string>> unmatched;  // a name, and why
};

// By the mapping file if there is one. Otherwise by the names below each side's folder, or by
// hashes where there are no names, or in order if some side has neither.
[[nodiscard]] Result<Matches> match(std::span<const Side> sides, const std::string& map);

}  // namespace malrefine::audit
