// Writes a Parquet file a group of rows at a time.
#pragma once

#include <functional>
#include <memory>

#include "base/bytes.h"
#include "base/matrix.h"
#include "table/write.h"

namespace malrefine::table {

using Metadata = std::vector<std::pair<std::string, std::string>>;

class ParquetWriter {
 public:
  // The file has columns of these names and types, and then a column of float32 for each feature.
  ParquetWriter(std::function<void(Bytes)> write, const std::vector<Column>& columns,
                const std::vector<std::string>& features, const Metadata& metadata);
  ~ParquetWriter();

  void add(const std::vector<Column>& columns, MatrixView features);
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace malrefine::table
