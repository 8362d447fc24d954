// Which named blocks of features moved the audited detector's score.
//
// A block's effect is the mean of two tests: changing it alone, and changing all the others. Either
// test by itself would miss something: blocks that act only together, or blocks of which any one is
// enough. It needs nothing but scores, so it serves every kind of model.
#pragma once

#include "audit/lens.h"

namespace malrefine::audit {

class Drivers {
 public:
  explicit Drivers(const Lens& lens);

  // Up to three, the strongest first, for row `from` of one batch and row `to` of another.
  [[nodiscard]] std::vector<std::string> between(const Batch& before, std::size_t from,
                                                 const Batch& after, std::size_t to) const;

 private:
  struct Block {
    std::string name;
    std::vector<std::size_t> columns;
  };

  const Lens& lens_;
  std::vector<Block> blocks_;
};

// For a cell of a table.
[[nodiscard]] std::string joined(std::span<const std::string> names);

}  // namespace malrefine::audit
