// Union-find. The smallest member names its set, so names do not depend on the order of joins.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace malrefine {

class DisjointSets {
 public:
  explicit DisjointSets(std::uint32_t size = 0) : parent_(size) { std::ranges::iota(parent_, 0U); }

  std::uint32_t add() { return parent_.emplace_back(static_cast<std::uint32_t>(parent_.size())); }

  [[nodiscard]] std::uint32_t find(std::uint32_t member) {
    for (; parent_[member] != member; member = parent_[member])
      parent_[member] = parent_[parent_[member]];
    return member;
  }

  void join(std::uint32_t a, std::uint32_t b) {
    a = find(a);
    b = find(b);
    parent_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<std::uint32_t> parent_;
};

}  // namespace malrefine
