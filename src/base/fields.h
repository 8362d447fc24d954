// The fields of one line of a delimited text. Whole tables go to Arrow; this is for the programs
// that cannot afford to load it, and for finding a table's header.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace malrefine {

inline constexpr std::string_view field_separators = "\t,;|";
inline constexpr std::size_t max_fields = 256;  // the last of them takes the rest of the line
inline constexpr std::size_t max_title_lines = 20;

// Each is trimmed, and keeps its quotes. Empty ones at the end count.
[[nodiscard]] std::vector<std::string_view> fields_of(std::string_view line, char separator);

[[nodiscard]] std::string unquoted(std::string_view field);

// A column's title in lower case, with only its letters and digits.
[[nodiscard]] std::string column_name(std::string_view field);

// The field that has the earliest of these names, which are separated by spaces.
[[nodiscard]] std::optional<std::size_t> best_column(std::string_view names,
                                                     std::span<const std::string_view> fields);

// Names of columns, the likeliest first.
inline constexpr std::string_view hash_columns =
    "sha256 sha256hash sha sha1 sha1hash md5 md5hash hash filehash";
inline constexpr std::string_view name_columns =
    "path filepath filename file name samplename sample sampleid id";
inline constexpr std::string_view label_columns =
    "label labels class classname family category type target verdict malware ismalware malicious "
    "signature y";

}  // namespace malrefine
