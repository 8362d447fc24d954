// Samples as rows of numbers, whatever file they came from.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/matrix.h"
#include "ember/scheme.h"

namespace malrefine::table {

// Rows that may be far larger than memory, and may lie in several files. Copies share them.
class Rows {
 public:
  // All parts have one width. The owner is a mapping or a buffer.
  void append(MatrixView part, std::shared_ptr<const void> owner);
  void append(Matrix part);

  [[nodiscard]] std::size_t size() const { return ends_.empty() ? 0 : ends_.back(); }
  [[nodiscard]] std::size_t width() const { return parts_.empty() ? 0 : parts_.front().width; }
  [[nodiscard]] std::span<const MatrixView> parts() const { return parts_; }
  [[nodiscard]] std::span<const float> operator[](std::size_t row) const;
  [[nodiscard]] Matrix gather(std::span<const std::size_t> rows) const;

 private:
  std::vector<MatrixView> parts_;
  std::vector<std::size_t> ends_;
  std::vector<std::shared_ptr<const void>> owners_;
};

inline constexpr std::int32_t unlabelled = -1;

struct Table {
  Rows rows;                         // an empty cell is NaN
  std::vector<std::string> columns;  // always one for each: the file's, EMBER's, or `column_N`
  bool has_own_names = false;        // the file named the columns

  // Each is empty, or has one for each row.
  std::vector<std::string> names;    // paths, or what a column of identifiers holds
  std::vector<std::string> hashes;   // SHA-256
  std::vector<std::int32_t> labels;  // places in `classes`, or `unlabelled`
  std::vector<std::string> classes;  // sorted

  std::optional<ember::Version> version;  // if the columns are EMBER's
  std::optional<ember::Dialect> dialect;  // where it can be told

  // The row's name, or else its hash, or else its number from 0.
  [[nodiscard]] std::string id_of(std::size_t row) const;
};

}  // namespace malrefine::table
