// Puts columns of any size on one scale: sign(x) log(1 + |x|), less its mean, over its deviation.
//
// What comes out is always finite. An empty cell becomes the mean, which is 0. An infinity becomes
// the column's greatest or least finite value. A constant column is shifted and not stretched.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "table/scaler_kernels.h"
#include "table/table.h"

namespace malrefine::table {

class Scaler {
 public:
  // Scaled values stop here, so that a new value in a column that hardly varied cannot overflow a
  // network. None of a million fitted rows can lie further out.
  static constexpr float bound = 1000;

  // One for each column, of its finite cells after the logarithm; all 0 if it has none.
  struct Columns {
    std::vector<float> means, deviations, least, most;  // a constant column's deviation is 0
  };

  // The columns that deserve a message, in the rows that were fitted.
  struct Findings {
    std::vector<std::size_t> constant;  // at most one finite value; includes `all_empty`
    std::vector<std::size_t> all_empty, with_empty, with_infinite;
  };

  // Uses all threads, and gives the same with any number of them.
  [[nodiscard]] static Scaler fit(const Rows& table, std::span<const std::size_t> rows);
  // From saved `columns()`, without findings. Nothing unless a fit could have given them.
  [[nodiscard]] static std::optional<Scaler> from(Columns columns);

  [[nodiscard]] std::size_t width() const { return columns_.means.size(); }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }

  // Both take one row, or the part of one that begins at column `first`, and may work in place.
  void scale(std::span<const float> raw, std::span<float> out, std::size_t first = 0) const;
  void unscale(std::span<const float> scaled, std::span<float> out, std::size_t first = 0) const;

  // The given rows, scaled on all threads.
  [[nodiscard]] Matrix scale(const Rows& table, std::span<const std::size_t> rows) const;

 private:
  void prepare();
  [[nodiscard]] kernels::Factors factors_from(std::size_t first) const;

  Columns columns_;
  Findings findings_;
  std::vector<float> units_, inverse_units_;  // the deviation, or 1
};

}  // namespace malrefine::table
