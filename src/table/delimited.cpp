// CSV and its like. Arrow splits the cells; the separator and the header are judged by the start.
#include <arrow/csv/parser.h>

#include <format>
#include <numeric>
#include <ranges>

#include "base/fields.h"
#include "base/lines.h"
#include "base/text.h"
#include "stream/chunks.h"
#include "stream/list_layout.h"
#include "table/frame.h"

namespace malrefine::table {
namespace {

namespace csv = arrow::csv;
using Form = Number::Form;
using Line = std::vector<std::string>;

constexpr std::size_t lines_to_judge = 3 * max_title_lines;
constexpr std::size_t max_row_size = 16 << 20;
constexpr std::size_t max_cells_at_once = 1 << 20;

std::vector<std::string_view> column_of(const csv::BlockParser& parser, std::size_t column) {
  std::vector<std::string_view> cells;
  cells.reserve(parser.num_rows());
  const auto add = [&](const std::uint8_t* data, std::uint32_t size, bool) {
    cells.emplace_back(reinterpret_cast<const char*>(data), size);
    return arrow::Status::OK();
  };
  std::ignore = parser.VisitColumn(static_cast<std::int32_t>(column), add);
  return cells;
}

Line split_line(std::string_view line, char separator) {
  csv::BlockParser parser({.delimiter = separator}, -1, -1, 1);
  std::uint32_t used = 0;
  if (!parser.ParseFinal(line, &used).ok() || parser.num_rows() == 0) return {};
  Line cells;
  for (std::size_t i = 0; std::cmp_less(i, parser.num_cols()) && i <= max_columns; ++i)
    cells.push_back(unquoted(trimmed(column_of(parser, i).front())));
  return cells;
}

bool is_text(const std::string& cell) { return number_in(cell).form == Form::text; }
bool is_number(const std::string& cell) {
  return !is_text(cell) && number_in(cell).form != Form::missing;
}
std::size_t filled(const Line& line) { return line.size() - std::ranges::count(line, ""); }

// The first lines, split by one separator.
struct Split {
  char separator = ',';
  std::vector<Line> lines;
  std::size_t width = 1, agreeing = 0;  // the commonest number of cells, and how many have it
};

Split split_by(std::span<const std::string_view> lines, char separator) {
  Split split{separator};
  std::map<std::size_t, std::size_t> counts;
  for (const std::string_view line : lines) {
    const Line& cells = split.lines.emplace_back(split_line(line, separator));
    if (cells.size() > 1 && filled(cells) > 0) ++counts[cells.size()];
  }
  for (const auto [width, count] : counts)
    if (count >= split.agreeing) std::tie(split.width, split.agreeing) = std::pair(width, count);
  return split;
}

// Commas come last, as they may be decimal marks.
Split best_split(std::string_view head, Wants wants) {
  const auto lines = first_lines(head, lines_to_judge);
  Split best = split_by(lines, '\t');
  for (const char separator : {';', '|', ','})
    if (Split split = split_by(lines, separator); split.agreeing > best.agreeing)
      best = std::move(split);
  return best.agreeing == 0 && wants == Wants::features ? split_by(lines, ' ') : best;
}

// As pandas names the columns of an array: 0, 1, 2 and so on.
bool counts_columns(const Line& line) {
  std::size_t count = 0;
  for (const std::string& cell : line | std::views::filter(is_number))
    if (cell != std::to_string(count++)) return false;
  return count > 2;
}

bool is_header(const Line& line, const Line& next) {
  const auto numbers = std::ranges::count_if(line, is_number);
  if (line.size() == 1 && !next.empty() && is_text(next[0]))
    return is_one_of(label_columns, column_name(line[0]));
  if (numbers == 0) return std::ranges::any_of(line, is_text);
  const auto names_numbers = [](const auto& pair) {
    return is_text(std::get<0>(pair)) && is_number(std::get<1>(pair));
  };
  return counts_columns(line) ||
         std::ranges::count_if(std::views::zip(line, next), names_numbers) >= numbers;
}

struct Layout {
  Frame::Shape shape;
  std::size_t lines_above = 0;  // titles and the header
};

Layout layout_from(const Split& split, std::size_t place, const Line& next, Wants wants) {
  Line titles = split.lines[place];
  // R does not name its column of row names, and some programs end each row with a separator.
  if (titles.size() < split.width)
    titles.insert(!next.empty() && next.back().empty() ? titles.end() : titles.begin(), "");
  const bool has_header = is_header(titles, next), is_counted = counts_columns(titles);
  if (titles[0].starts_with("# ")) titles[0].erase(0, 2);  // as NumPy writes it
  for (const auto& [i, title] : titles | std::views::enumerate) {
    if (!has_header)
      title = next.size() == titles.size() && title.empty() && next[i].empty() &&
                      std::cmp_equal(i + 1, titles.size())
                  ? ""
                  : column_at(i);
    if (has_header && is_counted && is_number(title)) title.insert(0, "column_");
  }
  return {{std::move(titles), wants, split.separator}, place + (has_header ? 1 : 0)};
}

Error wrong_cells(std::size_t line, std::size_t cells, std::size_t width) {
  return {std::format("line {} has {} in place of {}", line, counted(cells, "cell"), width),
          "give every row the same columns, and quote a cell that holds the separator"};
}

Result<Layout> layout_of(std::string_view head, Wants wants) {
  if (head.contains('\0'))
    return fail("it is not text, or is UTF-16 without a byte-order mark", "save it as UTF-8 CSV");
  const Split split = best_split(head, wants);
  const auto is_row = [&](const Line& line) {
    return line.size() == split.width && filled(line) > 0;
  };
  for (std::size_t place = 0; place < split.lines.size(); ++place) {
    const Line& line = split.lines[place];
    const auto below = std::span(split.lines).subspan(place + 1);
    const auto found = std::ranges::find_if(below, is_row);
    const Line next = found == below.end() ? Line{} : *found;
    const bool is_title = 2 * filled(line) <= split.width && !line.empty() && is_text(line[0]) &&
                          (is_header(next, {}) || std::ranges::none_of(line, is_number));
    if (filled(line) == 0 || is_title) continue;
    const bool lacks_one =
        line.size() + 1 == split.width && is_header(line, {}) && !is_header(next, {});
    if (line.size() == split.width || lacks_one) return layout_from(split, place, next, wants);
    if (split.width > 3 && 2 * line.size() > split.width && !is_header(next, {}))
      return std::unexpected(wrong_cells(place + 1, line.size(), split.width));
  }
  return fail("it has no rows of cells", "give each sample a row, and each feature a column");
}

// The line on which each row starts. Arrow does not count empty lines, or those within a cell.
std::vector<std::size_t> row_starts(std::string_view text, std::size_t& number) {
  std::vector<std::size_t> starts;
  for (bool is_quoted = false; !text.empty(); ++number) {
    const std::string_view line = take_until(text, '\n');
    if (!is_quoted && !line.empty() && line != "\r") starts.push_back(number);
    if (line.contains('"')) is_quoted ^= std::ranges::count(line, '"') % 2 == 1;
  }
  return starts;
}

// Its first cell says so, and it has no label or other text.
bool ends_in_totals(const csv::BlockParser& parser) {
  const auto last = [&](std::size_t column) { return trimmed(column_of(parser, column).back()); };
  return parser.num_rows() > 0 && is_one_of("total totals sum grandtotal", column_name(last(0))) &&
         std::ranges::any_of(std::views::iota(0, parser.num_cols()), &std::string_view::empty,
                             last);
}

class RowReader {
 public:
  RowReader(const Frame::Shape& shape, Frame& frame) : shape_(shape), frame_(frame) {}

  // Takes the whole rows off the chunk.
  Result<> read(stream::Chunk& chunk, bool is_last) {
    const std::size_t width = shape_.titles.size();
    std::string_view text = chunk.text;
    for (std::uint32_t used = 1; used > 0 && !text.empty(); text.remove_prefix(used)) {
      std::vector<csv::InvalidRow> invalid;
      const auto skip = [&](const csv::InvalidRow& row) {
        invalid.push_back(row);
        if (stream::is_filler(row.text)) invalid.back().actual_columns = 0;
        return csv::InvalidRowResult::Skip;
      };
      csv::BlockParser parser(
          {.delimiter = shape_.separator, .newlines_in_values = true, .invalid_row_handler = skip},
          static_cast<std::int32_t>(width), 0,
          static_cast<std::int32_t>(max_cells_at_once / width));
      const auto status = is_last ? parser.ParseFinal(text, &used) : parser.Parse(text, &used);
      if (!status.ok())
        return fail(printable(status.message().substr(0, 200)), "save it as CSV again");
      auto lines = row_starts(text.substr(0, used), chunk.first_line);
      lines.resize(parser.total_num_rows(), chunk.first_line);
      for (const csv::InvalidRow& row : invalid) {
        const std::size_t line = std::exchange(lines.at(row.number), 0);
        if (row.actual_columns != 0)
          return std::unexpected(wrong_cells(line, row.actual_columns, width));
      }
      std::erase(lines, 0);
      if (is_last && ends_in_totals(parser))
        return fail(std::format("line {} is a row of totals", lines.back()), "remove it");
      add(parser, std::move(lines));
    }
    chunk.text.erase(0, chunk.text.size() - text.size());
    return {};
  }

 private:
  // Which rows are empty or ruled with dashes, or repeat the header as in files that were joined.
  [[nodiscard]] std::vector<bool> fillers(const csv::BlockParser& parser) const {
    std::vector<bool> is_filler(parser.num_rows(), true);
    for (std::size_t i = 0; i < shape_.titles.size() && std::ranges::contains(is_filler, true);
         ++i) {
      for (const auto& [row, cell] : column_of(parser, i) | std::views::enumerate)
        if (const auto text = trimmed(cell);
            !text.empty() && text != "-" && text != shape_.titles[i])
          is_filler[row] = false;
    }
    return is_filler;
  }

  void add(const csv::BlockParser& parser, std::vector<std::size_t> lines) {
    const std::vector<bool> is_filler = fillers(parser);
    const bool has_fillers = std::ranges::contains(is_filler, true);
    const auto without_fillers = [&](auto values) {
      if (!has_fillers) return values;
      decltype(values) kept;
      for (std::size_t row = 0; row < values.size(); ++row)
        if (!is_filler[row]) kept.push_back(values[row]);
      return kept;
    };
    frame_.add(without_fillers(std::move(lines)), [&](std::size_t column) {
      return Cells{.texts = without_fillers(column_of(parser, column))};
    });
  }

  const Frame::Shape& shape_;
  Frame& frame_;
};

}  // namespace

bool looks_delimited(std::string_view head) {
  if (head.contains('\0')) return false;
  const Split split = best_split(head, Wants::features);
  const auto rows = std::ranges::count_if(split.lines, [&](const Line& line) {
    return line.size() == split.width &&
           std::cmp_greater(2 * std::ranges::count_if(line, is_number), split.width);
  });
  return split.width >= 3 && rows >= 2 && std::cmp_greater_equal(2 * rows, split.lines.size());
}

Result<Part> read_delimited(Unpacker text, const LoadOptions& options, Wants wants) {
  auto reader = stream::ChunkReader::open(std::move(text), max_row_size);
  auto chunk = reader.and_then(&stream::ChunkReader::next);
  if (!chunk) return fail(chunk);
  const auto layout = layout_of(chunk->text, wants);
  if (!layout) return fail(layout);
  auto frame = Frame::start(layout->shape, options);
  if (!frame) return fail(frame);
  std::string_view below = chunk->text;
  for (; chunk->first_line <= layout->lines_above; ++chunk->first_line) take_until(below, '\n');
  chunk->text = std::string(below);

  RowReader rows(layout->shape, *frame);
  for (;;) {
    if (const auto read = rows.read(*chunk, !reader->has_next()); !read) return fail(read);
    if (!reader->has_next()) return frame->finish();
    if (chunk->text.size() > max_row_size)
      return fail(std::format("a quote on line {} is never closed", chunk->first_line), "close it");
    const auto more = reader->next();
    if (!more) return fail(more);
    chunk->text += more->text;
  }
}

}  // namespace malrefine::table
