// Which columns of a label table name the samples, and which has their labels.
#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"

namespace malrefine::data {

struct TableHeader {
  char separator = ',';
  std::size_t width = 0;
  std::vector<std::size_t> keys;  // the columns of hashes, and one of names
  std::size_t label = 0;
  std::string_view rows;  // the text below the header
};

// Titles above the header are passed over. A table of two columns needs no header.
[[nodiscard]] Result<TableHeader> header_of(std::string_view text,
                                            std::string_view label_column = {});

// Whether the text has the form of an MD5, SHA-1 or SHA-256 hash.
[[nodiscard]] bool is_hash(std::string_view text);

}  // namespace malrefine::data
