#include "audit/matching.h"

#include <format>
#include <ranges>
#include <unordered_map>

#include "base/encoding.h"
#include "base/fields.h"
#include "base/lines.h"
#include "data/csv.h"
#include "data/table_header.h"

namespace malrefine::audit {
namespace {

using Names = std::vector<std::string>;

constexpr std::array<std::string_view, 3> side_names{"clean", "perturbed", "refined"};
constexpr std::array<std::string_view, 3> side_columns{"clean original", "perturbed junk padded",
                                                       "refined cleaned"};

std::string normal(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return data::is_hash(name) ? lower_case(name) : name;
}

// The length of the side's own path, or else of the folders that all of its names start with, as in
// a table that was extracted from a folder.
std::size_t root_length(const Side& side, const Names& names) {
  const auto [first, last] = std::ranges::minmax(names);
  const std::string common(first.begin(), std::ranges::mismatch(first, last).in1);
  const std::size_t folders = common.find_last_of("/!") + 1;
  const std::size_t own = side.path.size() + (side.path.ends_with('/') ? 0 : 1);
  return common.starts_with(side.path) && own <= folders ? own : folders;
}

// Finds the rows of a side by their short names, whole names or hashes.
class Index {
 public:
  explicit Index(const Side& side) {
    for (std::size_t row = 0; row < side.table.rows.size(); ++row)
      names_.push_back(normal(side.table.id_of(row)));
    const std::size_t root = root_length(side, names_);
    for (std::size_t row = 0; row < names_.size(); ++row) {
      // All of this side may lie in one of the other's folders, such as that of the malware.
      for (std::size_t start = 0; start < root; start = names_[row].find_first_of("/!", start) + 1)
        if (start == 0 || root - start < longest_folders) add(names_[row].substr(start), row);
      add(names_[row].erase(0, root), row);
      if (!side.table.hashes.empty()) add(normal(side.table.hashes[row]), row);
    }
  }

  [[nodiscard]] const Names& short_names() const { return names_; }

  // Or what is wrong.
  [[nodiscard]] std::expected<std::size_t, const char*> find(const std::string& name) const {
    const auto found = rows_.find(normal(name));
    if (name.empty() || found == rows_.end()) return std::unexpected("no");
    if (found->second == several) return std::unexpected("more than one");
    return found->second;
  }

 private:
  static constexpr std::size_t several = SIZE_MAX, longest_folders = 40;

  void add(const std::string& key, std::size_t row) {
    if (std::size_t& known = rows_.try_emplace(key, row).first->second; known != row)
      known = several;
  }

  Names names_;
  std::unordered_map<std::string, std::size_t> rows_;
};

// The rows start below a header that names the sides, or else at the first line that starts with a
// clean sample. Without a third column, refined samples have the names of the perturbed ones.
Result<std::vector<Names>> parse_map(std::string_view text, const Index& clean) {
  for (std::size_t tried = 0; tried <= max_title_lines && !text.empty(); ++tried) {
    const std::string_view from_here = text;
    const std::string_view line = take_until(text, text.contains('\n') ? '\n' : '\r');
    for (const char separator : field_separators) {
      const auto fields = fields_of(line, separator);
      std::vector<std::size_t> named;
      for (const std::string_view names : side_columns) {
        const auto column = best_column(names, fields);
        if (!column) break;
        named.push_back(*column);
      }
      if (named.size() >= 2) return data::read_columns(text, separator, fields.size(), named);
      if (fields.size() < 2 || fields.size() > 3 || !clean.find(unquoted(fields[0]))) continue;
      return data::read_columns(from_here, separator, fields.size(),
                                {std::from_range, std::views::iota(0UZ, fields.size())});
    }
  }
  return fail("it names no clean sample in its first column",
              R"(give it the columns "clean" and "perturbed", and perhaps "refined")");
}

// For each side, its name in each pair.
Result<std::vector<Names>> wanted_pairs(const Index& clean, const std::string& map) {
  if (map.empty()) return std::vector<Names>{clean.short_names()};
  return read_file(map)
      .and_then(decoded_text)
      .and_then([&](const Content& text) { return parse_map(as_text(text.bytes), clean); })
      .transform_error([&](Error error) {
        error.cause = std::format("the mapping file {:?}: {}", map, error.cause);
        return error;
      });
}

bool is_nameless(const Side& side) { return side.table.names.empty() && side.table.hashes.empty(); }

Result<Matches> match_in_order(std::span<const Side> sides) {
  const std::size_t size = sides.front().table.rows.size();
  for (const Side& side : sides) {
    if (side.table.rows.size() == size) continue;
    return fail(
        std::format("rows without names pair up in order, but {:?} has {} against {} clean ones",
                    side.path, side.table.rows.size(), size),
        "add a column of names, or give row numbers from 0 with --pair-map");
  }
  return Matches{
      .rows = std::vector(sides.size(), std::vector(std::from_range, std::views::iota(0UZ, size)))};
}

}  // namespace

Result<Matches> match(std::span<const Side> sides, const std::string& map) {
  if (map.empty() && std::ranges::any_of(sides, is_nameless)) return match_in_order(sides);
  const std::vector<Index> indexes(sides.begin(), sides.end());
  auto wanted = wanted_pairs(indexes.front(), map);
  if (!wanted) return fail(wanted);
  wanted->resize(sides.size(), Names(wanted->back()));

  Matches matches{.rows = std::vector<std::vector<std::size_t>>(sides.size())};
  std::vector<std::vector<bool>> is_named;
  for (const Side& side : sides) is_named.emplace_back(side.table.rows.size());
  for (std::size_t pair = 0; pair < wanted->front().size(); ++pair) {
    std::vector<std::size_t> rows;
    std::string why;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const std::string& name = (*wanted)[side][pair];
      const auto row = indexes[side].find(name);
      if (row) {
        rows.push_back(*row);
        is_named[side][*row] = true;
      } else if (why.empty()) {
        why = std::format("{} {} sample is called {:?}", row.error(), side_names[side], name);
      }
    }
    if (!why.empty()) matches.unmatched.emplace_back(wanted->front()[pair], why);
    if (!why.empty()) continue;
    for (const auto [all, row] : std::views::zip(matches.rows, rows)) all.push_back(row);
  }
  for (std::size_t side = map.empty() ? 1 : 0; side < sides.size(); ++side) {
    for (std::size_t row = 0; row < is_named[side].size(); ++row) {
      if (is_named[side][row]) continue;
      matches.unmatched.emplace_back(sides[side].table.id_of(row),
                                     std::format("this {} sample is in no pair", side_names[side]));
    }
  }
  if (!matches.rows.front().empty()) return matches;
  return fail("no pair matches: " + matches.unmatched.front().second,
              "give the samples of a pair one name, or list the pairs with --pair-map");
}

}  // namespace malrefine::audit
