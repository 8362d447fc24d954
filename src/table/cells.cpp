#include "table/cells.h"

#include <charconv>
#include <cmath>
#include <format>
#include <ranges>

#include "base/fields.h"
#include "base/lines.h"
#include "data/class_names.h"
#include "table/table.h"

namespace malrefine::table {
namespace {

using enum Number::Form;

constexpr std::size_t longest_number = 400;
constexpr std::string_view decimal_digits = "0123456789";

template <class T>
std::optional<T> whole_of(std::string_view cell, auto... base) {
  T value{};
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), value, base...);
  return error == std::errc{} && end == cell.end() ? std::optional(value) : std::nullopt;
}

std::optional<Number> plain_number(std::string_view cell) {
  const auto value = whole_of<double>(cell);
  if (!value) return std::nullopt;
  return Number{std::isnan(*value) ? missing : cell.contains('.') ? point : plain, *value};
}

// Without quotes and blanks around it, and with the signs of a typesetter in ASCII.
std::string tidied(std::string_view cell) {
  std::string tidy = lower_case(unquoted(trimmed(cell)));
  for (const auto& [from, to] : {std::pair<std::string_view, const char*>{"\u2212", "-"},
                                 {"\u00a0", " "},
                                 {"\u202f", " "},
                                 {"\u2019", "'"}}) {
    for (std::size_t at = 0; (at = tidy.find(from, at)) != std::string::npos;)
      tidy.replace(at, from.size(), to);
  }
  return std::string(trimmed(tidy));
}

// Digits in groups of three, or with a sign of a spreadsheet around them, but no date or version.
bool is_formatted(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("-($=\"' "),
                    last = cell.find_last_not_of("%)\" ");
  if (first == std::string_view::npos || last == std::string_view::npos || last < first)
    return false;
  cell = cell.substr(first, last + 1 - first);
  for (std::size_t group = 0;; ++group) {
    const std::size_t length = cell.find_first_not_of(decimal_digits);
    if (length == std::string_view::npos) return !cell.empty();
    if (length == 0 || (group > 0 && length != 3) ||
        !std::string_view(",. '").contains(cell[length]))
      return false;
    cell.remove_prefix(length + 1);
  }
}

Number with_comma(std::string cell) {
  const std::size_t at = cell.find(',');
  if (at == std::string::npos) return {text};
  cell[at] = '.';
  const auto value = whole_of<double>(cell);
  if (!value) return {text};
  const std::size_t first = cell.starts_with('-') ? 1 : 0;
  const bool may_group =
      cell.size() == at + 4 && at > first && at <= first + 3 && cell[first] != '0';
  return {may_group ? three_after : comma, *value};
}

}  // namespace

Number number_in(std::string_view cell) {
  if (cell.size() == 1 && decimal_digits.contains(cell[0]))
    return {plain, static_cast<double>(cell[0] - '0')};
  if (const auto number = plain_number(cell)) return *number;
  if (cell.size() > longest_number) return {text};
  std::string tidy = tidied(cell);
  if (tidy.empty() || is_one_of("na n/a #n/a <na> null none nil ? - \\n", tidy)) return {};
  if (tidy == "true" || tidy == "false") return {plain, tidy == "true" ? 1.0 : 0.0};
  if (tidy.starts_with('+')) tidy.erase(0, 1);
  if (const auto number = plain_number(tidy)) return *number;
  if (tidy.starts_with("0x")) {
    const auto value = whole_of<std::uint64_t>(std::string_view(tidy).substr(2), 16);
    if (value) return {plain, static_cast<double>(*value)};
  }
  if (const Number number = with_comma(tidy); number.form != text) return number;
  return {is_formatted(tidy) ? formatted : text};
}

std::string label_from(double number) {
  if (std::isnan(number) || number == unlabelled) return "";
  return number == std::trunc(number) ? std::format("{:.0f}", number + 0.0)
                                      : std::format("{}", number);
}

std::string label_from(std::string_view cell) {
  const Number number = number_in(cell);
  // "None" may well be the family of what is benign, and 007 is a name.
  if (number.form == missing && lower_case(trimmed(cell)) != "none") return "";
  const bool is_number = number.form == point || number.form == comma || number.value == unlabelled;
  return is_number ? label_from(number.value) : unquoted(trimmed(cell));
}

std::optional<std::int32_t> integer_in(std::string_view label) {
  return whole_of<std::int32_t>(label);
}

Numbering::Numbering(const std::set<std::string>& labels)
    : keeps_all_(std::ranges::all_of(
          labels, [](const std::string& label) { return label.empty() || integer_in(label); })) {
  for (const std::string& label : labels)
    if (!label.empty()) numbers_[lower_case(label)] = integer_in(label).value_or(0);
  if (keeps_all_) return;
  const auto is_verdict = [](const std::string& label) {
    return data::is_benign_name(label) || data::is_malicious_name(label);
  };
  std::int32_t next = std::ranges::any_of(labels, is_verdict) ? 1 : 0;
  for (auto& [label, number] : numbers_) number = data::is_benign_name(label) ? 0 : next++;
}

std::int32_t Numbering::operator[](const std::string& label) const {
  return label.empty() ? unlabelled : numbers_.at(lower_case(label));
}

std::string Numbering::description() const {
  constexpr std::size_t most = 12;
  std::string words;
  for (const auto& [label, number] : numbers_ | std::views::take(most))
    words += std::format("{}{} for {:?}", words.empty() ? "" : ", ", number, label);
  return numbers_.size() > most ? words + ", and so on" : words;
}

std::string listed(std::span<const std::string> names, std::size_t most) {
  std::string words;
  for (const std::string& name : names | std::views::take(most))
    words += std::format("{}{:?}", words.empty() ? "" : ", ", name.substr(0, 200));
  return names.size() > most ? std::format("{} and {} more", words, names.size() - most) : words;
}

}  // namespace malrefine::table
