// Equal rows would inflate a model's scores if they stood on both sides of a split.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "table/table.h"

namespace malrefine::table {

// A hash of a row's bits, which is the same in every release.
[[nodiscard]] std::uint64_t key_of(std::span<const float> row);
[[nodiscard]] std::vector<std::uint64_t> keys_of(const Rows& rows);

// Of equal rows with a label the first is kept, unless their labels differ: then none is.
enum class Standing : std::uint8_t { kept, duplicate, conflict, no_label };

[[nodiscard]] std::vector<Standing> standings(std::span<const std::uint64_t> keys,
                                              std::span<const std::int32_t> labels);

}  // namespace malrefine::table
