// The syntax of LightGBM's models: sections of `key=value` lines, most values being lists.
#pragma once

#include <algorithm>
#include <charconv>
#include <format>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/lines.h"
#include "detect/ensemble.h"

namespace malrefine::detect {

template <class Number>
[[nodiscard]] std::optional<Number> number_in(std::string_view word) {
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc{} && end == word.end() ? std::optional(number) : std::nullopt;
}

// As with `model::Reader`, ask for everything, and call `finish` before any of it is used. Room is
// taken only for numbers that the text holds, never for a count that it claims.
class TextSection {
 public:
  // Takes the lines before the next tree, or before the end of the trees.
  TextSection(std::string name, std::string_view& text) : name_(std::move(name)) {
    constexpr std::size_t max_keys = 256;
    while (!text.empty() && !text.starts_with("Tree=") && !text.starts_with("end of trees")) {
      std::string_view line = trimmed(take_until(text, '\n'));
      const std::string_view key = take_until(line, '=');
      if (values_.size() < max_keys) values_.insert_or_assign(key, line);
    }
  }

  [[nodiscard]] bool has(std::string_view key) const { return values_.contains(key); }
  [[nodiscard]] std::string_view text(std::string_view key) const {
    return has(key) ? values_.at(key) : "";
  }

  [[nodiscard]] std::vector<std::string_view> words(std::string_view key, std::size_t count) {
    std::vector<std::string_view> list;
    // Names may hold any blank but the space.
    for (std::string_view rest = text(key); !rest.empty() && list.size() <= count;)
      if (const auto word = take_until(rest, ' '); !word.empty()) list.push_back(word);
    require(list.size() == count, key);
    return list;
  }

  template <class Number>
  [[nodiscard]] std::vector<Number> numbers(std::string_view key, std::size_t count, Number least,
                                            Number most) {
    std::vector<Number> list;
    for (const std::string_view word : words(key, count)) {
      const auto number = number_in<Number>(word);
      require(number && *number >= least && *number <= most, key);
      list.push_back(number.value_or(least));
    }
    return list;
  }

  [[nodiscard]] std::size_t count(std::string_view key, std::size_t least, std::size_t most) {
    const auto list = numbers(key, 1, least, most);
    return list.empty() ? least : std::clamp(list.front(), least, most);
  }

  bool require(bool holds, std::string_view key) {
    if (!holds && !faulty_key_) faulty_key_ = key;
    return holds;
  }

  [[nodiscard]] Result<> finish() const {
    if (!faulty_key_) return {};
    return fail(std::format("in {} of the LightGBM model, `{}` is missing, damaged or over a limit",
                            name_, *faulty_key_),
                "copy the model or save it again");
  }

 private:
  std::string name_;
  std::map<std::string_view, std::string_view> values_;
  std::optional<std::string_view> faulty_key_;
};

// `most_leaves` is what is left of the model's limit.
[[nodiscard]] Result<Tree> read_tree(TextSection& section, std::size_t width,
                                     std::size_t most_leaves);

}  // namespace malrefine::detect
