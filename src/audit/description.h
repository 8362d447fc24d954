// What samples must look like to be given to the models of an audit.
#pragma once

#include "audit/samples.h"
#include "model/model_file.h"

namespace malrefine::audit {

struct Description {
  table::Table header;         // the columns, without rows
  std::size_t max_length = 0;  // of the streams whose n-grams the columns count, if they do
  Classes classes;
  std::uint64_t seed = 0;

  [[nodiscard]] bool is_ngrams() const { return max_length != 0; }
  [[nodiscard]] std::size_t width() const { return header.columns.size(); }
};

[[nodiscard]] table::Table header_of(const table::Table& table);

[[nodiscard]] model::ModelFile save(const Description& description);
[[nodiscard]] Result<Description> load_description(const model::ModelFile& file);

// The table with the columns of the description, in their order.
[[nodiscard]] Result<table::Table> conformed(table::Table table, const Description& description);

}  // namespace malrefine::audit
