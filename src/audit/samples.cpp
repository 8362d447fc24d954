#include "audit/samples.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "base/lines.h"
#include "base/random.h"
#include "base/text.h"
#include "data/class_names.h"
#include "detect/verdict.h"
#include "table/distinct.h"

namespace malrefine::audit {
namespace {

bool names_benign(std::span<const std::string> labels) {
  return labels.size() == 1 && data::is_benign_name(labels.front());
}

}  // namespace

Result<Classes> choose_classes(const table::Table& table, const std::string& positive) {
  if (table.classes.size() < 2) {
    return fail(table.classes.empty()
                    ? "no sample has a label"
                    : std::format("there is only one class, {:?}", table.classes[0]),
                "an audit needs two classes: check the labels, of which -1 means none, or name "
                "their column with --label");
  }
  const auto chosen = detect::choose_positive(table.classes, positive);
  if (!chosen) return fail(chosen);
  Classes classes{.name = chosen->name};
  for (const auto& [label, is_positive] : std::views::zip(table.classes, chosen->is_class))
    (is_positive ? classes.positive : classes.negative).push_back(label);
  return classes;
}

bool Classes::is_positive(const std::string& label) const {
  const auto is_among = [&](const auto& labels) {
    return std::ranges::contains(labels, lower_case(label), lower_case);
  };
  if (is_among(positive) || is_among(negative)) return is_among(positive);
  if (names_benign(positive)) return data::is_benign_name(label);
  return names_benign(negative) ? !data::is_benign_name(label) : data::is_malicious_name(label);
}

std::vector<std::int32_t> truth_of(const table::Table& table, const Classes& classes) {
  std::vector<std::int32_t> sides, truth;
  for (const std::string& label : table.classes)
    sides.push_back(classes.is_positive(label) ? 1 : 0);
  for (const std::int32_t label : table.labels)
    truth.push_back(label == table::unlabelled ? label : sides[label]);
  truth.resize(std::max(truth.size(), table.rows.size()), table::unlabelled);
  return truth;
}

Samples::Samples(table::Table rows, const Classes& classes)
    : table(std::move(rows)), keys(keys_of(table.rows)), truth(truth_of(table, classes)) {
  parts.resize(truth.size(), Part::holdout);
  for (const std::int32_t side : truth) is_malicious.push_back(side == 1 ? 1 : 0);
}

void Samples::drop_duplicates() {
  using enum table::Standing;
  for (const auto [part, standing] : std::views::zip(parts, table::standings(keys, truth))) {
    if (standing == duplicate) part = Part::duplicate;
    if (standing == conflict) part = Part::conflict;
    if (standing == no_label) part = Part::unlabelled;
  }
}

Result<> Samples::split(std::uint64_t seed, const Classes& classes) {
  std::array<std::vector<std::size_t>, 2> sides;
  // Not the order in which the parts are used later, which would then be sorted by class.
  for (const std::size_t row : rows_in(Part::holdout, ~seed)) sides.at(truth[row]).push_back(row);
  for (const auto& [side, rows] : std::views::enumerate(sides)) {
    if (rows.size() < min_class_size) {
      const auto& labels = side == 1 ? classes.positive : classes.negative;
      return fail(std::format("{} {} the label {:n}, too few to split",
                              counted(rows.size(), "distinct sample"),
                              rows.size() == 1 ? "has" : "have", labels | std::views::take(5)),
                  std::format("an audit needs at least {} of each class", min_class_size));
    }
    const std::size_t share = ((3 * rows.size()) + 5) / 10;
    for (std::size_t i = 0; i < 2 * share; ++i)
      parts[rows[i]] = i < share ? Part::train : Part::test;
  }
  return {};
}

Result<> Samples::check_parts() const {
  for (const Part part : {Part::train, Part::test, Part::holdout}) {
    for (const std::int32_t side : {0, 1}) {
      if (std::ranges::contains(std::views::zip(parts, truth), std::tuple(part, side))) continue;
      return fail("so many samples have equal features that a class is missing from a part",
                  "add samples that differ more");
    }
  }
  return {};
}

std::vector<std::size_t> Samples::rows_in(Part part, std::uint64_t seed) const {
  std::vector<std::pair<std::uint64_t, std::size_t>> order;
  for (std::size_t row = 0; row < parts.size(); ++row)
    if (parts[row] == part) order.emplace_back(Random(seed).fork(keys[row]).next(), row);
  std::ranges::sort(order);
  return order | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace malrefine::audit
