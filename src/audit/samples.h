// The rows of an audit: which are malicious, and which train, test or are held out for the probes.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "table/table.h"

namespace malrefine::audit {

inline constexpr std::size_t min_class_size = 10, max_width = 10'000;

// The labels on either side. The audit calls the positive side malicious, whatever it is.
struct Classes {
  std::string name;  // of the positive side
  std::vector<std::string> positive, negative;

  // New samples may call the classes by other names, such as "benign" for "0", or bring new
  // families: these are malicious if the other side was the benign one, and else among the rest.
  [[nodiscard]] bool is_positive(const std::string& label) const;
};

// For each row: 1, 0 or `table::unlabelled`.
[[nodiscard]] std::vector<std::int32_t> truth_of(const table::Table& table, const Classes& classes);

[[nodiscard]] Result<Classes> choose_classes(const table::Table& table,
                                             const std::string& positive);

enum class Part : std::uint8_t { train, test, holdout, duplicate, conflict, unlabelled };
inline constexpr std::array<std::string_view, 6> part_names{"train",     "test",     "holdout",
                                                            "duplicate", "conflict", "unlabelled"};

struct Samples {
  table::Table table;
  // One of each for each row. The key decides all that is left to chance for its row, so that no
  // result depends on the order of the rows, or on which others are there.
  std::vector<std::uint64_t> keys;
  std::vector<std::int32_t> truth;
  std::vector<Part> parts;
  std::vector<std::uint8_t> is_malicious;  // by its label, or without one by the audited detector

  // All rows are held out, and there are no keys yet if the table has no rows yet.
  Samples(table::Table rows, const Classes& classes);

  // Takes equal rows, and those without a label, out of their parts.
  void drop_duplicates();

  // Divides each class of the held-out rows as 3:3:4, in the order of the keys.
  [[nodiscard]] Result<> split(std::uint64_t seed, const Classes& classes);

  // Fails unless each of the three parts has both classes.
  [[nodiscard]] Result<> check_parts() const;

  // Shuffled, so that the first rows are a fair sample.
  [[nodiscard]] std::vector<std::size_t> rows_in(Part part, std::uint64_t seed) const;
};

}  // namespace malrefine::audit
