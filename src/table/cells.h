// The meaning of one cell of a table.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace malrefine::table {

struct Number {
  enum class Form : std::uint8_t {
    missing,      // empty, or a word for that
    plain,        // without a decimal mark
    point,        // 1.5
    comma,        // 1,5
    three_after,  // 1,500, which may be either
    formatted,    // 1,500,000 or 15%, which is not read
    text,
  };
  Form form = Form::missing;
  double value = 0;
};

[[nodiscard]] Number number_in(std::string_view cell);

// Empty for -1 and for a missing value. Numbers have one spelling: 1 for 1.0.
[[nodiscard]] std::string label_from(std::string_view cell);
[[nodiscard]] std::string label_from(double number);

[[nodiscard]] std::optional<std::int32_t> integer_in(std::string_view label);

// The numbers that stand for classes where there is no room for text. If all are integers, they
// stay. Else benign is 0, and the others count on in sorted order, whatever their letter case.
class Numbering {
 public:
  explicit Numbering(const std::set<std::string>& labels);

  [[nodiscard]] std::int32_t operator[](const std::string& label) const;  // -1 for none
  [[nodiscard]] bool keeps_all() const { return keeps_all_; }
  [[nodiscard]] std::string description() const;

 private:
  std::map<std::string, std::int32_t> numbers_;
  bool keeps_all_;
};

// `"a", "b" and 3 more`.
[[nodiscard]] std::string listed(std::span<const std::string> names, std::size_t most = 12);

}  // namespace malrefine::table
