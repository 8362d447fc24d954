#include "data/table_header.h"

#include <format>
#include <optional>

#include "base/fields.h"
#include "base/lines.h"
#include "stream/list_layout.h"

namespace malrefine::data {
namespace {

using Fields = std::vector<std::string_view>;
using Found = std::optional<Result<TableHeader>>;

std::vector<std::size_t> columns_among(std::string_view names, const Fields& fields) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < fields.size(); ++i)
    if (is_one_of(names, column_name(fields[i]))) columns.push_back(i);
  return columns;
}

Found by_names(const Fields& fields, const std::string& wanted, TableHeader header) {
  header.keys = columns_among(hash_columns, fields);
  if (const auto name = best_column(name_columns, fields)) header.keys.push_back(*name);
  auto labels = columns_among(wanted.empty() ? "label" : wanted, fields);
  if (labels.empty() && !wanted.empty()) return std::nullopt;
  if (labels.empty()) labels = columns_among(label_columns, fields);
  if (fields.size() == 2 && header.keys.size() + labels.size() == 1) {
    // One name tells both columns, unless it may be a sample's name or label in a row.
    if (best_column("malware malicious file sample y", fields)) return std::nullopt;
    if (labels.empty()) labels = {1 - header.keys[0]};
    header.keys = {1 - labels[0]};
  }
  if (header.keys.empty() || labels.empty()) return std::nullopt;
  if (labels.size() > 1) {
    return fail(std::format("both {:?} and {:?} could be the labels",
                            column_name(fields[labels[0]]), column_name(fields[labels[1]])),
                "name the right column, and no other, \"label\"");
  }
  header.label = labels[0];
  return header;
}

}  // namespace

bool is_hash(std::string_view text) {
  return (text.size() == 32 || text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

Result<TableHeader> header_of(std::string_view text, std::string_view label_column) {
  const std::string wanted = column_name(label_column);
  std::optional<TableHeader> headless;
  for (std::size_t tried = 0; tried <= max_title_lines && !text.empty(); ++tried) {
    const std::string_view from_here = text;
    const std::string_view line = take_until(text, text.contains('\n') ? '\n' : '\r');
    for (const char separator : field_separators) {
      const Fields fields = fields_of(line, separator);
      if (auto found = by_names(fields, wanted, {separator, fields.size(), {}, 0, text}))
        return *found;
      if (headless || fields.size() != 2 || stream::is_filler(line)) continue;
      const std::size_t key = is_hash(unquoted(fields[1])) ? 1 : 0;
      headless = TableHeader{separator, 2, {key}, 1 - key, from_here};
    }
  }
  if (!wanted.empty()) {
    return fail(std::format("it has no column {:?} beside one of names or hashes", label_column),
                "check --label");
  }
  if (headless) return *headless;
  return fail("it has no header that names a column of samples and one of labels",
              R"(call one "name", "sha256", "sha1" or "md5", and the other "label")");
}

}  // namespace malrefine::data
