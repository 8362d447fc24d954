// Which dialect of v2 a matrix or a model has. Mixing them raises no error in other tools; it
// only shifts the scores.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "base/matrix.h"
#include "ember/scheme.h"

namespace malrefine::ember {

[[nodiscard]] constexpr std::string_view name_of(Dialect dialect) {
  return dialect == Dialect::chars ? "chars" : "whole";
}

// Nothing if there are no rows, or they are not plain v2 vectors (scaled ones, say).
[[nodiscard]] std::optional<Dialect> dialect_of(MatrixView rows);

// Whether `.text` is hashed each way in a twentieth of the rows at least, of those that are looked
// at.
[[nodiscard]] bool mixes_dialects(MatrixView rows);

// What a model recalls of one column of its training rows.
struct ColumnUse {
  double low = 0, high = 0;  // both 0 where the model records no range
  std::size_t splits = 0;
};

// From all 2381 columns; nothing where they leave it open.
[[nodiscard]] std::optional<Dialect> dialect_of(std::span<const ColumnUse> columns);

}  // namespace malrefine::ember
