// A table that gives samples their labels, by the hash of a file or by its name.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "base/inputs.h"

namespace malrefine::data {

inline constexpr std::size_t max_table_rows = 5'000'000;

class LabelTable {
 public:
  // The column of labels is found by its name if none is given.
  [[nodiscard]] static Result<LabelTable> read(const Content& content,
                                               std::string_view column = {});

  // The label of the sample called `name`, or an empty one. `file` is empty if the sample is not a
  // file of its own. It is an error if the table gives several.
  [[nodiscard]] Result<std::string> label_of(std::string_view name, Bytes file) const;

 private:
  // A key that the table gives different labels has none.
  using Labels = std::unordered_map<std::string, std::optional<std::string>>;

  void add(std::string key, const std::string& label);
  [[nodiscard]] const Labels::value_type* find(std::string_view name, Bytes file) const;

  Labels exact_;
  Labels loose_;  // in lower case and without folders, with and without the extension
  std::set<std::size_t> hash_lengths_;
};

}  // namespace malrefine::data
