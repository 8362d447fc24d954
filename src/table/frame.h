// Sorts the columns of a CSV or Parquet file into features, labels, identifiers and text.
//
// An identifier or a second label that passes for a feature flatters every score, so columns with
// such names are left out even if they hold numbers. Whether any other column is text is decided
// by all of its cells, at the end.
#pragma once

#include <functional>

#include "base/file.h"
#include "table/cells.h"
#include "table/part.h"

namespace malrefine::table {

// A column of some rows: either of these.
struct Cells {
  std::vector<double> numbers;
  std::vector<std::string_view> texts;
  std::vector<std::string> owned;  // what `texts` may point into
};

// The name of a column that has none.
[[nodiscard]] std::string column_at(std::size_t place);

class Frame {
 public:
  struct Shape {
    std::vector<std::string> titles;
    Wants wants = Wants::features;
    char separator = '\0';  // none for Parquet, whose rows are numbered in place of lines
  };

  [[nodiscard]] static Result<Frame> start(Shape shape, const LoadOptions& options);

  // A row for each of `lines`. `cells_of(column)` is called from several threads.
  void add(std::span<const std::size_t> lines, const std::function<Cells(std::size_t)>& cells_of);

  [[nodiscard]] Result<Part> finish();

 private:
  struct Seen {
    std::size_t count = 0, line = 0;  // and where the first was
    std::string cell;
  };
  struct Candidate {
    std::size_t column = 0;
    std::array<Seen, 7> forms;  // by Number::Form

    [[nodiscard]] const Seen& operator[](Number::Form form) const {
      return forms[std::to_underlying(form)];
    }
    [[nodiscard]] bool is_text() const;
  };

  [[nodiscard]] Result<> find_label(const LoadOptions& options);
  [[nodiscard]] Result<> check_numbers(std::span<const std::size_t> kept) const;
  [[nodiscard]] std::string place_of(const Candidate& candidate, Number::Form form) const;
  [[nodiscard]] Rows only(std::span<const std::size_t> kept);

  Shape shape_;
  std::optional<std::size_t> label_, name_, hash_, damage_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> left_out_;
  std::vector<About> about_;
  Spool floats_;
};

}  // namespace malrefine::table
