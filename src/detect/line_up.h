// Which of a table's columns a model reads. Columns in the wrong order, or of the wrong dialect,
// raise no error in any library and only shift the scores, so what can be told is checked here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "ember/scheme.h"

namespace malrefine::table {
struct Table;
}

namespace malrefine::detect {

// What a model knows of its input.
struct Schema {
  std::size_t width = 0;
  std::vector<std::string> columns;  // empty if it does not name them
  std::optional<ember::Version> version;
  std::optional<ember::Dialect> dialect;
};

struct LineUp {
  std::vector<std::size_t> places;  // for each column of the model, that of the table
  bool is_identity = false;         // so the table's rows can be given as they are

  void apply(std::span<const float> row, std::span<float> out) const {
    for (std::size_t i = 0; i < places.size(); ++i) out[i] = row[places[i]];
  }
};

// By name where both have names, and otherwise by position. Only the table's description is read,
// so it need have no rows.
[[nodiscard]] Result<LineUp> line_up(const Schema& model, const table::Table& table);

// Columns in named groups, in the order of their first columns.
struct Blocks {
  std::vector<std::string> names;
  std::vector<std::uint32_t> of_column;  // places in `names`
};

// A column's block is its name up to the first dot, or else the column itself.
[[nodiscard]] Blocks blocks_of(std::span<const std::string> columns);

}  // namespace malrefine::detect
