// Small tables of results. Each file is written whole or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace malrefine::table {

struct Column {
  std::string name;
  std::variant<std::vector<std::string>, std::vector<double>, std::vector<std::int64_t>> cells;

  [[nodiscard]] std::size_t size() const {
    return std::visit([](const auto& values) { return values.size(); }, cells);
  }
};

// All columns have one length. NaN is null in Parquet, and an empty cell in CSV.
[[nodiscard]] Result<> write_parquet(const std::string& path, const std::vector<Column>& columns);
[[nodiscard]] Result<> write_csv(const std::string& path, const std::vector<Column>& columns);

// A cell of text in CSV. One that a spreadsheet would run as a formula gets a `'` before it, which
// `without_guard` takes off again.
void append_cell(std::string& out, std::string_view text);
[[nodiscard]] std::string_view without_guard(std::string_view cell);

}  // namespace malrefine::table
