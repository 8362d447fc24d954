#include "stream/list_layout.h"

#include <format>
#include <span>

#include "base/fields.h"
#include "stream/tally.h"
#include "stream/words.h"

namespace malrefine::stream {
namespace {

constexpr std::size_t list_lines_to_judge = 200;
constexpr std::string_view word_columns =
    "opcodes mnemonics opcode mnemonic opcodesequence instructions instruction sequence tokens ops "
    "stream";

using Lines = std::span<const std::string_view>;

std::optional<Columns> columns_by_header(std::string_view line, char separator) {
  const auto fields = fields_of(line, separator);
  const auto words = best_column(word_columns, fields);
  auto id = best_column(name_columns, fields);
  if (!id) id = best_column(hash_columns, fields);
  const auto label = best_column(label_columns, fields);
  if (!words || (!id && !label)) return std::nullopt;
  const bool runs_on = *words + 1 == fields.size() && separator != '\t';
  return Columns{separator,
                 id,
                 label,
                 *words,
                 runs_on ? std::nullopt : std::optional(fields.size()),
                 std::string(trimmed(line))};
}

// Reads a line as `id, label, mnemonics` or `id, mnemonics`.
std::optional<Columns> columns_by_place(std::string_view line, char separator) {
  const auto fields = fields_of(line, separator);
  if (fields.size() < 2) return std::nullopt;
  const Tally first(fields[0]), second(fields[1]);
  const bool runs_on =
      fields.size() > 3 && Tally(fields[2]).words == 1 && Tally(fields[3]).words == 1;
  const bool has_label = fields.size() > 2 && !(runs_on && second.words == 1 && second.fits());
  // A file may be called `test`, but a line of nothing but mnemonics has no id.
  if (first.unknown == 0 && (runs_on || !has_label || (second.words > 0 && second.unknown == 0)))
    return std::nullopt;
  return Columns{separator, 0, has_label ? std::optional(1UZ) : std::nullopt, has_label ? 2UZ : 1UZ,
                 runs_on ? std::nullopt : std::optional(fields.size())};
}

struct Fit {
  std::size_t rows = 0, fitting = 0, known = 0;

  [[nodiscard]] bool says_nothing() const { return rows > 0 && fitting == rows && known == 0; }
  [[nodiscard]] bool most_fit() const { return known > 0 && 2 * fitting >= rows; }
};

// How many of the lines have mnemonics where the columns say.
Fit judge(Lines lines, const Columns& columns) {
  Fit fit;
  for (const std::string_view line : lines) {
    if (is_filler(line)) continue;
    ++fit.rows;
    const auto fields = fields_of(line, columns.separator);
    if (fields.size() <= columns.words) continue;
    const Tally tally(columns.words_in(line, fields));
    fit.fitting += tally.fits() && !tally.has_operands;
    fit.known += tally.known;
  }
  return fit;
}

std::optional<ListLayout> table_with_header(Lines lines, char separator) {
  for (std::size_t i = 0; i < std::min(lines.size(), max_title_lines); ++i) {
    const auto columns = columns_by_header(lines[i], separator);
    if (!columns) continue;
    if (judge(lines.subspan(i + 1), *columns).most_fit()) return ListLayout{i + 1, columns};
    break;
  }
  return std::nullopt;
}

// How many of the lines above the first good row are titles. The others are samples, if bad ones.
std::size_t titles_above(Lines above, std::string_view row, const Columns& columns) {
  const bool has_labels = columns.label && !fields_of(row, columns.separator)[1].empty();
  const auto is_sample = [&](std::string_view line) {
    const auto fields = fields_of(line, columns.separator);
    if (is_filler(line) || fields.size() <= columns.words) return false;
    const std::size_t words = Tally(fields[columns.words]).words;
    return words > 1 || (words == 0 && !(has_labels && fields[1].empty()));
  };
  return std::ranges::find_if(above, is_sample) - above.begin();
}

std::optional<ListLayout> table_without_header(Lines lines, char separator) {
  for (std::size_t i = 0; i < std::min(lines.size(), max_title_lines); ++i) {
    if (is_filler(lines[i])) continue;
    const auto columns = columns_by_place(lines[i], separator);
    if (const Tally tally(lines[i]); !columns && tally.known > 0 && tally.unknown == 0) break;
    if (!columns || !judge(lines.subspan(i, 1), *columns).most_fit()) continue;
    const std::size_t titles = titles_above(lines.first(i), lines[i], *columns);
    if (judge(lines.subspan(titles), *columns).most_fit()) return ListLayout{titles, columns};
    break;
  }
  return std::nullopt;
}

bool is_title(std::string_view line) {
  const Tally tally(line);
  return is_filler(line) ||
         (tally.words > 1 && tally.known <= 1 && !tally.fits() && !tally.has_operands) ||
         (tally.words == 1 && is_one_of(word_columns, column_name(line)));
}

// Whether the lines start or end with what must be ids or labels.
bool has_names(Lines lines) {
  std::size_t rows = 0, starting = 0, ending = 0;
  for (const std::string_view line : lines) {
    rows += !is_filler(line);
    if (is_filler(line) || Tally(line).words < 2) continue;
    const auto end = std::find_if_not(line.rbegin(), line.rend(), separates_words);
    const auto last_word = std::find_if(end, line.rend(), separates_words);
    std::string_view rest = line;
    starting += Tally(take_listed_word(rest)).unknown;
    ending += Tally({last_word.base(), line.end()}).unknown;
  }
  return rows > 1 && 2 * std::max(starting, ending) > rows;
}

Result<ListLayout> one_sample_in(Lines lines) {
  const auto titles = lines.first(std::min(lines.size(), max_title_lines));
  auto body = lines.subspan(std::ranges::find_if_not(titles, is_title) - titles.begin());
  Tally tally;
  for (const std::string_view line : body)
    if (!is_filler(line)) tally.add(line);
  if (tally.has_operands && tally.known > 0) {
    return fail("it has operands, but is not a listing by IDA or objdump",
                "list the mnemonics only, or pass the executable");
  }
  if (tally.known > 0 && tally.fits() && has_names(body)) {
    return fail(
        "its lines seem to have ids or labels, but it is not clear where",
        "write id, label and mnemonics with tabs between them, or add a header with these names");
  }
  if (tally.known > 0 && tally.known >= 2 * tally.unknown)
    return ListLayout{lines.size() - body.size()};
  for (const std::string_view line : lines)
    if (tally.unknown == 0) tally.add(line);
  return fail(
      std::format("it is not an executable, a listing or an opcode list: too many of its "
                  "words{} are unknown as x86 mnemonics",
                  tally.unknown == 0 ? "" : std::format(", such as {:?},", tally.example)),
      "write one sample's mnemonics, or lines of id, label and mnemonics with tabs between");
}

}  // namespace

bool is_filler(std::string_view line) {
  return (line.starts_with('#') && !line.contains('\t')) ||
         std::ranges::all_of(line, separates_words);
}

Result<ListLayout> layout_of(std::string_view head) {
  const auto lines = first_lines(head, list_lines_to_judge);
  for (const auto find_table : {table_with_header, table_without_header}) {
    for (const char separator : field_separators)
      if (auto table = find_table(lines, separator)) return *std::move(table);
  }
  // Our own lines, with streams that are empty or too short to tell.
  if (const Columns ours{.id = 0, .label = 1, .words = 2, .count = 3};
      judge(lines, ours).says_nothing())
    return ListLayout{.columns = ours};
  return one_sample_in(lines);
}

}  // namespace malrefine::stream
