#include "detect/line_up.h"

#include <algorithm>
#include <format>
#include <map>
#include <numeric>
#include <ranges>

#include "ember/dialect.h"
#include "table/load.h"

namespace malrefine::detect {
namespace {

using table::described;

Result<LineUp> by_position(const Schema& model, const table::Table& table) {
  if (model.width != 0 && model.width != table.columns.size())
    return fail(std::format("the model takes {}, but the input has {}", described(model.width),
                            described(table.columns.size())),
                model.version ? std::format("give it executables, or vectors from `features "
                                            "--version {}`",
                                            static_cast<int>(*model.version))
                              : "give a table of the columns that it was trained on");
  LineUp line{.places = std::vector<std::size_t>(table.columns.size()), .is_identity = true};
  std::ranges::iota(line.places, 0UZ);
  return line;
}

// LightGBM writes a space in a name as an underscore.
std::string loosely(std::string name) {
  std::ranges::replace(name, ' ', '_');
  return name;
}

Result<LineUp> by_name(const Schema& model, const table::Table& table) {
  std::multimap<std::string, std::size_t> unused;
  for (const auto& [place, name] : std::views::enumerate(table.columns))
    unused.emplace(loosely(name), place);
  LineUp line;
  std::vector<std::string_view> missing;
  for (const std::string& name : model.columns) {
    const auto [first, end] = unused.equal_range(loosely(name));
    if (first == end) {
      missing.push_back(name);
      continue;
    }
    const auto second = std::next(first);
    const bool is_second = second != end && table.columns[first->second] != name &&
                           table.columns[second->second] == name;
    line.places.push_back(unused.extract(is_second ? second : first).mapped());
  }
  line.is_identity = unused.empty() && std::ranges::is_sorted(line.places);
  if (missing.empty()) return line;
  // EMBER's order is fixed, whatever names others have given to its columns.
  if (model.version && table.version) return by_position(model, table);
  return fail(
      std::format("the model takes {}, but the input has {}, and lacks {}{}",
                  described(model.width), described(table.columns.size()),
                  missing | std::views::take(5),
                  missing.size() > 5 ? std::format(" and {} more", missing.size() - 5) : ""),
      "give a table with the numeric columns that it was trained on");
}

}  // namespace

Result<LineUp> line_up(const Schema& model, const table::Table& table) {
  if (model.dialect && table.dialect && model.dialect != table.dialect)
    return fail(std::format("the model is of EMBER's dialect `{}`, but the vectors are of `{}`",
                            name_of(*model.dialect), name_of(*table.dialect)),
                std::format("make them again with --dialect {}", name_of(*model.dialect)));
  const bool have_names = !model.columns.empty() && (table.has_own_names || table.version);
  return have_names ? by_name(model, table) : by_position(model, table);
}

Blocks blocks_of(std::span<const std::string> columns) {
  Blocks blocks;
  std::map<std::string_view, std::uint32_t> places;
  for (const std::string_view column : columns) {
    const std::string_view name = column.substr(0, column.find('.', 1));
    const auto [found, is_new] = places.try_emplace(name, blocks.names.size());
    if (is_new) blocks.names.emplace_back(name);
    blocks.of_column.push_back(found->second);
  }
  return blocks;
}

}  // namespace malrefine::detect
