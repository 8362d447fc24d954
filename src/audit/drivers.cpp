#include "audit/drivers.h"

#include <ranges>

namespace malrefine::audit {
namespace {

// Each block costs two scores, so more than these are taken several at a time.
constexpr std::size_t max_blocks = 256, max_drivers = 3;
constexpr double least_share = 0.1;  // of the strongest block's effect

// Rows 0 and 1 are the two ends. Then each block has the start with that block changed, and the end
// with that block as it was.
Matrix mixtures(std::span<const float> start, std::span<const float> end,
                std::span<const std::span<const std::size_t>> blocks) {
  Matrix rows(2 + (2 * blocks.size()), start.size());
  for (std::size_t i = 0; i < rows.rows; ++i) {
    std::ranges::copy(i % 2 == 0 ? start : end, rows[i].begin());
    if (i < 2) continue;
    for (const std::size_t column : blocks[(i / 2) - 1])
      rows[i][column] = (i % 2 == 0 ? end : start)[column];
  }
  return rows;
}

}  // namespace

Drivers::Drivers(const Lens& lens) : lens_(lens) {
  const Description& description = lens.fitted().description;
  std::vector names = description.header.columns;
  if (description.is_ngrams())  // their blocks are their first mnemonics
    for (std::string& name : names) name.resize(std::min(name.size(), name.find(' ')));
  const detect::Blocks named = detect::blocks_of(names);
  const std::size_t run = (named.names.size() + max_blocks - 1) / max_blocks;
  for (const auto group : named.names | std::views::chunk(run))
    blocks_.push_back({group.size() == 1 ? group.front() : group.front() + " to " + group.back()});
  for (const auto [column, block] : std::views::enumerate(named.of_column))
    blocks_[block / run].columns.push_back(column);
}

std::vector<std::string> Drivers::between(const Batch& before, std::size_t from, const Batch& after,
                                          std::size_t to) const {
  const auto read = lens_.reads_raw() ? &Batch::raw : &Batch::scaled;
  const auto start = (before.*read)[from], end = (after.*read)[to];
  std::vector<const Block*> changed;
  std::vector<std::span<const std::size_t>> columns;
  for (const Block& block : blocks_) {
    if (std::ranges::all_of(block.columns, [&](auto c) { return start[c] == end[c]; })) continue;
    changed.push_back(&block);
    columns.emplace_back(block.columns);
  }
  Batch trials;
  trials.*read = mixtures(start, end, columns);
  const Margins margins = lens_.subject_margins(trials);
  if (margins[0] == margins[1]) return {};

  std::vector<std::pair<double, const Block*>> effects;
  for (std::size_t i = 0; i < changed.size(); ++i) {
    const double effect = (margins[(2 * i) + 2] - margins[0]) + (margins[1] - margins[(2 * i) + 3]);
    effects.emplace_back(margins[1] > margins[0] ? effect : -effect, changed[i]);
  }
  std::ranges::stable_sort(effects, std::greater{}, [](const auto& entry) { return entry.first; });
  std::vector<std::string> names;
  for (const auto& [effect, block] : effects | std::views::take(max_drivers))
    if (effect > 0 && effect >= least_share * effects.front().first) names.push_back(block->name);
  return names;
}

std::string joined(std::span<const std::string> names) {
  return names | std::views::join_with(std::string_view("; ")) | std::ranges::to<std::string>();
}

}  // namespace malrefine::audit
