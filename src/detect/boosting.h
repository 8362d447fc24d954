// Training by LightGBM, with its default parameters. One seed gives one model, whatever the number
// of threads.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/matrix.h"

namespace malrefine::detect {

struct BoostOptions {
  unsigned trees = 100, leaves = 31;
  double learning_rate = 0.1;
  // 0 is all of the arena's. Calls with 1 may run side by side; any other call runs alone.
  unsigned threads = 0;
  std::vector<std::size_t> categorical;  // columns
  std::vector<std::string> columns;      // the names of all, or none
  bool shows_progress = false;
};

// Gives LightGBM's text. Labels count from 0, and there is one for each row of the parts in turn.
// The rows are read where they lie.
[[nodiscard]] Result<std::string> train_boosted(std::span<const MatrixView> parts,
                                                std::span<const std::int32_t> labels,
                                                std::size_t classes, const BoostOptions& options,
                                                std::uint64_t seed);

[[nodiscard]] inline Result<std::string> train_boosted(MatrixView rows,
                                                       std::span<const std::int32_t> labels,
                                                       std::size_t classes,
                                                       const BoostOptions& options,
                                                       std::uint64_t seed) {
  return train_boosted(std::span(&rows, 1), labels, classes, options, seed);
}

}  // namespace malrefine::detect
