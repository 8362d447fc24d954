// Symbolic values in a normal form, so that equal values get equal numbers.
//
// Three forms cover what junk is made of. A *sum* has terms with factors and a constant: add, sub,
// inc, neg, not, lea and multiplication. An *xor* is a set of terms. *Bits* are slices of terms set
// side by side: partial registers, rotations, shifts, bswap, masks and saved flags. Whatever does
// not fit becomes a new unknown, which equals nothing else. So equal numbers always mean equal
// values, and unequal numbers mean only that no proof was found.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "x86/locations.h"

namespace malrefine::x86 {

class Terms {
 public:
  using Value = std::uint32_t;

  enum class Kind : std::uint8_t {
    constant,
    unknown,
    load,
    sum,
    bit_xor,
    bits,
    sign_extend,
    rotate,
    below,
  };

  struct Item {
    Value term = 0;
    std::uint8_t low = 0, width = 0;  // the slice, in `bits`
    std::uint64_t factor = 0;         // in `sum`

    bool operator==(const Item&) const = default;
  };

  struct Node {
    Kind kind = Kind::constant;
    std::uint8_t width = 0;
    std::uint8_t item_count = 0;
    std::uint32_t first_item = 0;
    std::uint64_t number = 0;  // the constant part; or what tells unknowns and loads apart
    Cells inputs = 0;          // the cells whose first values it depends on, and `memory`
  };

  static constexpr Cells memory = Cells{1} << 63;

  Terms();

  // Starts another run. Values of earlier runs stay valid unless `may_forget` is set.
  void restart(bool may_forget = true);

  [[nodiscard]] Value constant(std::uint64_t value, unsigned width);
  [[nodiscard]] Value fresh(unsigned width);
  [[nodiscard]] Value input(Cell cell, unsigned generation, unsigned width);
  [[nodiscard]] Value load(Value address, unsigned generation, unsigned width);

  // As `slice(a, 0, width)`, but also narrows the terms of a sum or an xor.
  [[nodiscard]] Value truncate(Value a, unsigned width, unsigned depth = 3);
  [[nodiscard]] Value slice(Value a, unsigned low, unsigned width);
  [[nodiscard]] Value concat(Value low, unsigned low_width, Value high);
  [[nodiscard]] Value sign_extend(Value a, unsigned from, unsigned to);
  [[nodiscard]] Value add(Value a, Value b, std::uint64_t factor,
                          unsigned width);  // a + b * factor
  [[nodiscard]] Value bit_xor(Value a, Value b);
  [[nodiscard]] Value combine(Value a, Value b, bool is_or, unsigned width);  // a | b, or a & b
  [[nodiscard]] Value rotate(Value a, Value count, unsigned width);  // left, by an 8-bit count
  [[nodiscard]] Value below(Value a, Value b);                       // a < b, unsigned

  // `a - b`, as a signed number, if it is the same for all inputs.
  [[nodiscard]] std::optional<std::int64_t> distance(Value a, Value b, unsigned width);

  [[nodiscard]] Node node(Value a) const { return nodes_[a]; }
  [[nodiscard]] Item item(Value a, unsigned i) const { return items_[nodes_[a].first_item + i]; }
  [[nodiscard]] std::optional<std::uint64_t> constant_of(Value a) const;

 private:
  struct Items;

  Value intern(Kind kind, unsigned width, std::uint64_t number, std::span<const Item> items = {},
               Cells inputs = 0);
  void append_slice(Items& pieces, Value a, unsigned low, unsigned width);
  Value join(const Items& pieces, unsigned width);

  std::vector<Node> nodes_;
  std::vector<Item> items_;
  std::vector<Value> table_;  // open addressing over `nodes_`; 0 is empty
  std::uint64_t serial_ = 0;
};

}  // namespace malrefine::x86
