#include "table/frame.h"

#include <cmath>
#include <format>
#include <ranges>
#include <unordered_map>

#include "base/fields.h"
#include "base/lines.h"
#include "base/parallel.h"
#include "data/table_header.h"
#include "ember/columns.h"
#include "table/write.h"

namespace malrefine::table {
namespace {

using enum Number::Form;

// Fewer than in a label table: `type` and `signature` are fields of PE headers too.
constexpr std::string_view surely_labels =
    "label labels class classname target verdict malware ismalware malicious ismalicious y";
constexpr std::string_view other_identifiers = "index idx indexlevel0 level0 rowid damage error";
constexpr std::string_view perhaps_labels = "benign isbenign legitimate islegitimate category";
constexpr std::string_view ember_metadata =
    "appeared avclass subset tlsh firstsubmissiondate lastanalysisdate detectionratio filetype "
    "family familyconfidence weekid";

bool is_no_feature(std::string_view title) {
  const std::string name = column_name(title);
  return title.empty() || name.starts_with("unnamed") ||
         std::ranges::any_of(std::array{hash_columns, name_columns, surely_labels, perhaps_labels,
                                        other_identifiers, ember_metadata},
                             [&](std::string_view names) { return is_one_of(names, name); });
}

std::string text_in(const Cells& cells, std::size_t row) {
  if (cells.numbers.empty()) return std::string(without_guard(unquoted(trimmed(cells.texts[row]))));
  return std::isnan(cells.numbers[row]) ? "" : std::format("{:.17g}", cells.numbers[row]);
}

// A column of other hashes than SHA-256 can still name the rows.
void sort_out_hashes(std::vector<About>& rows) {
  for (About& row : rows) {
    if (row.hash.size() == 64 && data::is_hash(row.hash)) {
      row.hash = lower_case(row.hash);
    } else if (std::string other = std::exchange(row.hash, ""); row.name.empty()) {
      row.name = std::move(other);
    }
  }
}

// Where each of `wanted` is among `names`; none unless all are there.
std::vector<std::size_t> places_of(const std::vector<std::string>& wanted,
                                   const std::vector<std::string>& names) {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < names.size(); ++i) places[lower_case(names[i])] = i;
  std::vector<std::size_t> order;
  for (const std::string& name : wanted) {
    const auto found = places.find(lower_case(name));
    if (found == places.end()) return {};
    order.push_back(found->second);
  }
  return order;
}

template <class T>
std::vector<T> picked(const std::vector<T>& all, std::span<const std::size_t> places) {
  return places | std::views::transform([&](std::size_t i) { return all[i]; }) |
         std::ranges::to<std::vector>();
}

}  // namespace

std::string column_at(std::size_t place) { return std::format("column_{}", place); }

Rows rows_in(const Content& floats, std::size_t width) {
  Rows rows;
  rows.append({.data = reinterpret_cast<const float*>(floats.bytes.data()),
               .rows = floats.bytes.size() / sizeof(float) / width,
               .width = width},
              floats.owner);
  return rows;
}

void append(Rows& rows, const Rows& more) {
  const auto owner = std::make_shared<const Rows>(more);
  for (const MatrixView part : more.parts()) rows.append(part, owner);
}

Result<Frame> Frame::start(Shape shape, const LoadOptions& options) {
  if (shape.titles.empty() || shape.titles.size() > max_columns) {
    return fail(std::format("it has {} columns, and not 1 to {}", shape.titles.size(), max_columns),
                "give each sample a row, and each feature a column");
  }
  Frame frame;
  frame.shape_ = std::move(shape);
  if (const auto found = frame.find_label(options); !found) return fail(found);
  const auto& titles = frame.shape_.titles;
  const std::vector<std::string_view> fields(titles.begin(), titles.end());
  frame.name_ = best_column(name_columns, fields);
  frame.hash_ = best_column(hash_columns, fields);
  frame.damage_ = best_column("damage", fields);
  for (std::size_t i = 0; i < titles.size() && frame.shape_.wants == Wants::features; ++i) {
    if (i == frame.label_) continue;
    if (is_no_feature(titles[i])) {
      frame.left_out_.push_back(titles[i].empty() ? column_at(i) : titles[i]);
    } else {
      frame.candidates_.push_back({i});
    }
  }
  return frame;
}

Result<> Frame::find_label(const LoadOptions& options) {
  const auto& titles = shape_.titles;
  const auto columns_that = [&](const auto& fit) {
    return std::views::iota(0UZ, titles.size()) |
           std::views::filter([&](std::size_t i) { return fit(titles[i]); }) |
           std::ranges::to<std::vector>();
  };
  const auto among = [&](std::string_view names) {
    return columns_that([&](const auto& title) { return is_one_of(names, column_name(title)); });
  };
  const bool is_labelled_elsewhere =
      !options.label_table.empty() && shape_.wants == Wants::features;
  if (is_labelled_elsewhere) return {};
  std::vector<std::size_t> found;
  if (const std::string& wanted = options.label_column; !wanted.empty()) {
    found = columns_that([&](const auto& title) { return title == wanted; });
    if (found.empty())
      found =
          columns_that([&](const auto& title) { return lower_case(title) == lower_case(wanted); });
    if (found.empty()) {
      return fail(std::format("it has no column {:?}", wanted),
                  "give --label one of " + listed(titles, 80));
    }
  }
  for (const std::string_view names : {std::string_view("label"), surely_labels, {"family"}})
    if (found.empty()) found = among(names);
  if (found.empty() && shape_.wants == Wants::about) {
    found = columns_that([](const auto& title) { return !is_no_feature(title); });
    if (found.size() > 1) found = among(label_columns);
  }
  if (found.size() == 1) label_ = found.front();
  if (found.size() < 2 || !options.needs_labels) return {};
  return fail(std::format("each of {} could be the labels", listed(picked(titles, found))),
              "name the right column with --label");
}

void Frame::add(std::span<const std::size_t> lines,
                const std::function<Cells(std::size_t)>& cells_of) {
  Matrix block(lines.size(), candidates_.size());
  parallel_each(candidates_.size(), 16, [&](std::size_t place) {
    Candidate& candidate = candidates_[place];
    const Cells cells = cells_of(candidate.column);
    for (std::size_t row = 0; row < cells.numbers.size(); ++row)
      block[row][place] = static_cast<float>(cells.numbers[row]);
    for (std::size_t row = 0; row < cells.texts.size(); ++row) {
      const auto [form, value] = number_in(cells.texts[row]);
      block[row][place] = form == missing ? NAN : static_cast<float>(value);
      if (Seen& seen = candidate.forms[std::to_underlying(form)]; seen.count++ == 0)
        seen = {1, lines[row], std::string(cells.texts[row].substr(0, 60))};
    }
  });
  floats_.append(std::as_bytes(std::span(block.values)));

  about_.resize(about_.size() + lines.size());
  const auto rows = std::span(about_).last(lines.size());
  for (const auto& [column, field] : {std::pair{name_, &About::name},
                                      {hash_, &About::hash},
                                      {label_, &About::label},
                                      {damage_, &About::damage}}) {
    if (!column) continue;
    const Cells cells = cells_of(*column);
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].*field = text_in(cells, row);
  }
  for (About& row : rows) row.label = label_from(row.label);
}

bool Frame::Candidate::is_text() const {
  std::size_t numbers = 0;
  for (const auto form : {plain, point, comma, three_after, formatted})
    numbers += (*this)[form].count;
  return (*this)[text].count > numbers;
}

std::string Frame::place_of(const Candidate& candidate, Number::Form form) const {
  return std::format("column {:?} has {:?} {} {}", shape_.titles[candidate.column],
                     candidate[form].cell, shape_.separator == '\0' ? "in row" : "on line",
                     candidate[form].line);
}

Result<> Frame::check_numbers(std::span<const std::size_t> kept) const {
  const auto first = [&](Number::Form form) -> std::string {
    for (const std::size_t place : kept)
      if (candidates_[place][form].count > 0) return place_of(candidates_[place], form);
    return "";
  };
  constexpr auto save_plainly = "save the numbers without separators of thousands or other signs";
  if (const auto where = first(text); !where.empty()) {
    return fail(where + ", among numbers",
                "correct or empty the cell, or remove the column if it is no feature");
  }
  if (const auto where = first(formatted); !where.empty())
    return fail(where + ", which is a formatted number", save_plainly);
  const std::string sure = first(comma), unsure = first(three_after), pointed = first(point);
  if (!pointed.empty() && !(sure + unsure).empty()) {
    return fail(std::format("{}, but {}", sure.empty() ? unsure : sure, pointed),
                std::format("use one decimal mark, and {}", save_plainly));
  }
  if (sure.empty() && !unsure.empty() && shape_.separator != ';') {
    return fail(unsure + ", whose comma may mark thousands or decimals",
                std::format("use decimal points, and {}", save_plainly));
  }
  return {};
}

Rows Frame::only(std::span<const std::size_t> kept) {
  const Content floats = floats_.content();
  Rows all = rows_in(floats, candidates_.size());
  if (std::ranges::equal(kept, std::views::iota(0UZ, candidates_.size()))) return all;
  Spool fewer;
  Pass pass(floats);
  std::vector<float> row(kept.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto from = all[i];
    std::ranges::transform(kept, row.begin(), [&](std::size_t place) { return from[place]; });
    fewer.append(std::as_bytes(std::span(row)));
    pass.advance(from.size_bytes());
  }
  return rows_in(fewer.content(), kept.size());
}

Result<Part> Frame::finish() {
  if (about_.empty()) return fail("it has no rows", "add one for each sample");
  sort_out_hashes(about_);
  Part part{.about = std::move(about_)};
  if (shape_.wants == Wants::about) return part;

  std::vector<std::size_t> kept;
  for (const auto& [place, candidate] : candidates_ | std::views::enumerate) {
    (candidate.is_text() ? left_out_ : part.columns).push_back(shape_.titles[candidate.column]);
    if (!candidate.is_text()) kept.push_back(place);
  }
  if (kept.empty()) {
    return fail("it has no column of numbers, only " + listed(shape_.titles),
                "give a table of features, or name this one with --labels");
  }
  if (const auto checked = check_numbers(kept); !checked) return fail(checked);
  if (!left_out_.empty())
    part.notes.push_back("columns left out as text or identifiers: " + listed(left_out_, 40));
  const auto is_unnamed = [&](std::size_t place) {
    return shape_.titles[candidates_[place].column].starts_with("column_");
  };
  const auto version = ember::version_of_width(kept.size());
  auto usual = version ? ember::column_names(*version) : std::vector<std::string>{};
  if (const auto order = places_of(usual, part.columns); !order.empty()) {
    kept = picked(kept, order);
    part.columns = std::move(usual);
  } else if (std::ranges::all_of(kept, is_unnamed)) {
    part.columns.clear();
  }
  part.rows = only(kept);
  return part;
}

}  // namespace malrefine::table
