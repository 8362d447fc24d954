// Evaluates the target of an indirect jump for each value of its index, reading the file's tables.
#pragma once

#include <optional>

#include "x86/survey.h"
#include "x86/terms.h"

namespace malrefine::x86 {

// The term that selects an entry: `term` takes `count` values from `first` on.
struct TableIndex {
  Terms::Value term = 0;
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  unsigned width = 64;
  bool checked = true;  // false if `count` is only an upper limit
};

// The index that the branch condition `carry` keeps below a constant, or at it if `inclusive`.
[[nodiscard]] std::optional<TableIndex> bounded_index(Terms& terms, Terms::Value carry,
                                                      bool inclusive);

// The index of a table that no comparison guards: the term that its entry size multiplies.
[[nodiscard]] std::optional<TableIndex> unchecked_index(Terms& terms, Terms::Value target);

struct TableReading {
  std::optional<Dispatch> dispatch;
  Cells missing = 0;  // inputs that the target also depends on
  bool uses_index = false;
};

// Many paths lead to one table, and in an interpreter many jumps do, so readings are kept.
class TableReader {
 public:
  explicit TableReader(const Survey& survey) : survey_(survey) {}

  // `assumed_base`, if not 0, stands in for each register or stack slot whose value is not known.
  [[nodiscard]] const TableReading& read(const Terms& terms, Position jump, Terms::Value target,
                                         const TableIndex& index, Address assumed_base);

 private:
  const Survey& survey_;
  std::map<std::vector<std::uint64_t>, TableReading> readings_;
};

}  // namespace malrefine::x86
