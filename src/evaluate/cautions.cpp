#include "evaluate/cautions.h"

#include <format>
#include <limits>
#include <ranges>

#include "base/fields.h"
#include "data/class_names.h"
#include "detect/verdict.h"

namespace malrefine::evaluate {
namespace {

// Among fewer rows of a class, a column may well part them from the others by chance.
constexpr std::size_t min_rows_to_tell = 20, max_rows_to_tell = 20'000;

// Those in which all of one side lies below all of the other.
std::vector<std::string> telling_columns(const table::Table& table,
                                         std::span<const std::size_t> rows,
                                         const detect::Positive& positive) {
  struct Range {
    float least = std::numeric_limits<float>::infinity(), most = -least;
  };
  std::vector<std::array<Range, 2>> ranges(table.columns.size());
  std::array<std::size_t, 2> counts{};
  for (const std::size_t row : rows | std::views::stride(1 + (rows.size() / max_rows_to_tell))) {
    const std::size_t side = positive.is_class[table.labels[row]] ? 1 : 0;
    ++counts[side];
    for (const auto [both, value] : std::views::zip(ranges, table.rows[row]))
      both[side] = {std::min(both[side].least, value), std::max(both[side].most, value)};
  }
  std::vector<std::string> names;
  if (std::ranges::min(counts) < min_rows_to_tell) return names;
  for (const auto& [name, both] : std::views::zip(table.columns, ranges)) {
    const auto& [a, b] = both;
    const bool has_values = a.least <= a.most || b.least <= b.most;
    if (has_values && (a.most < b.least || b.most < a.least)) names.push_back(name);
  }
  return names;
}

}  // namespace

Result<std::vector<std::string>> cautions(const table::Table& table,
                                          std::span<const std::size_t> rows,
                                          const std::string& positive,
                                          const std::string& label_column) {
  std::vector<std::string> notes;
  const auto chosen = detect::choose_positive(table.classes, positive);
  if (!chosen) return notes;
  if (positive.empty()) {
    const std::string column = column_name(label_column);
    if (is_one_of("1 true", lower_case(chosen->name)) &&
        data::is_benign_name(column.substr(column.starts_with("is") ? 2 : 0))) {
      return fail(std::format("in a column called {:?}, {:?} would mean benign", label_column,
                              chosen->name),
                  "name the malicious class with --positive");
    }
    if (!data::is_malicious_name(chosen->name) &&
        std::ranges::none_of(table.classes, data::is_benign_name))
      notes.push_back(
          std::format("{:?} is taken for the malicious class only as it sorts last; see --positive",
                      chosen->name));
  }
  if (const auto names = telling_columns(table, rows, *chosen); !names.empty()) {
    notes.push_back(
        std::format("the classes can be told apart by one column alone, which may hold a label or "
                    "an index: {:n}{}",
                    names | std::views::take(5), names.size() > 5 ? " and so on" : ""));
  }
  return notes;
}

}  // namespace malrefine::evaluate
