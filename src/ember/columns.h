// A name for every column, which the references lack.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ember/scheme.h"

namespace malrefine::ember {

// The columns that come from one key of the raw record.
struct Block {
  std::string_view name;
  std::size_t begin = 0, end = 0;
};

[[nodiscard]] std::span<const Block> blocks_of(Version version);

// `block.field` or `block.field.N`.
[[nodiscard]] std::vector<std::string> column_names(Version version);

}  // namespace malrefine::ember
