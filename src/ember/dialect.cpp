#include "ember/dialect.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace malrefine::ember {
namespace {

constexpr std::size_t entry_column = 843, entry_width = 50;
constexpr std::size_t machine_column = 627, machine_width = 10;
// Where `.text`, by far the commonest name, lands in each dialect.
constexpr std::size_t whole_text = 884;
constexpr std::array<std::size_t, 4> characters_of_text{846, 852, 882, 886};
// Evenly spread, so that a mapped table is not read in full for this.
constexpr std::size_t most_rows = 4096;

bool is_count(double value) { return std::isfinite(value) && value == std::floor(value); }

double magnitude(std::span<const float> values) {
  return std::ranges::fold_left(values, 0.0,
                                [](double sum, float value) { return sum + std::abs(value); });
}

std::optional<Dialect> dialect_of_splits(std::span<const ColumnUse> columns) {
  const auto used = std::ranges::count_if(
      characters_of_text, [&](std::size_t column) { return columns[column].splits > 0; });
  if (columns[whole_text].splits == 0 && used >= 3) return Dialect::chars;
  if (columns[whole_text].splits >= 3 && used == 0) return Dialect::whole;
  return std::nullopt;
}

}  // namespace

// One text adds or subtracts exactly 1; several characters, or none, hardly ever come to that.
std::optional<Dialect> dialect_of(MatrixView rows) {
  if (rows.width != width_of(Version::v2)) return std::nullopt;
  std::optional<Dialect> found;
  for (std::size_t row = 0; row < rows.rows; row += 1 + (rows.rows / most_rows)) {
    const auto entry = rows[row].subspan(entry_column, entry_width);
    if (!std::ranges::all_of(entry, is_count)) return std::nullopt;
    const double sum = magnitude(entry);
    // Every true vector hashes a machine, if only an empty one. Rows of zeros prove nothing.
    if (sum == 0 && magnitude(rows[row].subspan(machine_column, machine_width)) != 1) continue;
    if (found != Dialect::chars) found = sum == 1 ? Dialect::whole : Dialect::chars;
  }
  return found;
}

bool mixes_dialects(MatrixView rows) {
  if (rows.width != width_of(Version::v2)) return false;
  std::size_t seen = 0, as_whole = 0, as_characters = 0;
  for (std::size_t row = 0; row < rows.rows; row += 1 + (rows.rows / most_rows), ++seen) {
    const double sum = magnitude(rows[row].subspan(entry_column, entry_width));
    as_whole += sum == 1 && rows[row][whole_text] == -1 ? 1 : 0;
    as_characters += sum == 5 && rows[row][characters_of_text[2]] == -2 ? 1 : 0;
  }
  return 20 * std::min(as_whole, as_characters) > seen;
}

std::optional<Dialect> dialect_of(std::span<const ColumnUse> columns) {
  if (columns.size() != width_of(Version::v2)) return std::nullopt;
  double reach = 0;
  for (const ColumnUse& column : columns.subspan(entry_column, entry_width)) {
    if (!is_count(column.low) || !is_count(column.high)) return std::nullopt;
    reach = std::max({reach, -column.low, column.high});
  }
  if (reach == 0) return dialect_of_splits(columns);
  // The two `t` of `.text` give -2 in the same column.
  if (reach > 1) return Dialect::chars;
  if (columns[whole_text].low == -1) return Dialect::whole;
  return std::nullopt;
}

}  // namespace malrefine::ember
