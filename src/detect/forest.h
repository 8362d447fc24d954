// LightGBM's models, read and applied by our own code.
//
// LightGBM's reader trusts its file: a wild index there is a wild read, and a cycle never ends.
// Here every tree is checked to be a tree. The scores are LightGBM's to the last bit, but come from
// many rows at once in vector registers.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/error.h"
#include "base/matrix.h"

namespace malrefine::detect {

struct Ensemble;
struct Sweep;

// Copies share their trees. All methods run on the calling thread, and may be called from several.
class Forest {
 public:
  [[nodiscard]] static Result<Forest> parse(std::string_view text);

  [[nodiscard]] const Ensemble& ensemble() const { return *ensemble_; }
  [[nodiscard]] std::size_t width() const;
  // 1 for two classes, and otherwise one for each class.
  [[nodiscard]] std::size_t outputs() const;

  // The sums of the trees, `outputs()` for each row: for a model of two classes that was trained
  // here, the log-odds of class 1. The rows have the model's width, and are best given in
  // multiples of 64.
  void raw_scores(MatrixView rows, std::span<double> out) const;

 private:
  std::shared_ptr<const Ensemble> ensemble_;
  std::shared_ptr<const Sweep> sweep_;
};

}  // namespace malrefine::detect
