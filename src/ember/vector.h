// From a raw record to the numbers that models take.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "ember/record.h"

namespace malrefine::ember {

// `out` has the width of the record's version. The dialect matters only to v2.
void vectorise(const Record& record, Dialect dialect, std::span<float> out);

// A text of a record, and what it added to a hashed column.
struct HashedText {
  std::string text;
  double amount = 0;
};

// In the order in which they were added; none if the column is not a hashed one.
[[nodiscard]] std::vector<HashedText> texts_in_column(const Record& record, Dialect dialect,
                                                      std::size_t column);

}  // namespace malrefine::ember
