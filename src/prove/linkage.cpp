#include "prove/linkage.h"

#include <tbb/concurrent_vector.h>

#include <numeric>

#include "base/parallel.h"

namespace malrefine::prove {

using namespace x86;

template <class Visit>
void Linkage::for_each_link(const Block& block, Visit visit) const {
  if (block.exit == Block::Exit::call) visit(program_.blocks[block.target].function);
  program_.for_each_successor(block, [&](BlockId to) {
    if (program_.blocks[to].function != block.function) visit(program_.blocks[to].function);
  });
}

Linkage::Linkage(const Program& program)
    : program_(program),
      outside_(program.image->format == Format::raw ? everything : everything - status_flags),
      published_(program.block_count()),
      proposed_(program.block_count()),
      effects_(program.block_count()),
      returns_(program.functions.size(), {.published = outside_}),
      first_link_(program.functions.size() + 1) {
  constexpr std::size_t chunk = 1 << 13;
  std::vector<std::vector<std::pair<FunctionId, BlockId>>> found((program.block_count() / chunk) +
                                                                 1);
  parallel_each(found.size(), 1, [&](std::size_t i) {
    for (auto id = static_cast<BlockId>(i * chunk);
         id < std::min<std::size_t>((i + 1) * chunk, program.block_count()); ++id) {
      published_[id] = outside_;
      for_each_link(program.blocks[id], [&](FunctionId to) { found[i].emplace_back(to, id); });
    }
  });
  for (const auto& link : found | std::views::join) ++first_link_[link.first];
  std::inclusive_scan(first_link_.begin(), first_link_.end(), first_link_.begin());
  links_.resize(first_link_.back());
  for (const auto& [function, block] : found | std::views::join)
    links_[--first_link_[function]] = block;
}

Locations Linkage::at_return(FunctionId function) const {
  Locations live = outside_;
  for (const BlockId id : links_into(function)) {
    const Block& from = program_.blocks[id];
    const bool runs_on = from.next != none && program_.blocks[from.next].function == function;
    if (from.function != function && (!from.calls() || runs_on))
      live |= returns_[from.function].published;
    if (from.exit != Block::Exit::call || program_.blocks[from.target].function != function)
      continue;
    if (from.next != none) {
      live |= published_[from.next];
    } else if (from.leaves) {
      live = everything;
    }
  }
  return live;
}

std::vector<FunctionId> Linkage::publish(const std::vector<FunctionId>& solved) {
  tbb::concurrent_vector<FunctionId> affected;
  const auto affect = [&](FunctionId function) { affected.push_back(function); };
  const auto flags_change = [&](BlockId id) {
    return (published_[id] & status_flags) != (proposed_[id] & status_flags);
  };
  parallel_each(solved.size(), 256, [&](std::size_t i) {
    Return& exit = returns_[solved[i]];
    const bool exit_changes = std::exchange(exit.published, exit.proposed) != exit.proposed;
    bool entry_changes = false;
    for (const BlockId id : program_.blocks_of(solved[i])) {
      const Block& block = program_.blocks[id];
      if (block.entered)
        entry_changes |= exit.removed_junk ? published_[id] != proposed_[id] : flags_change(id);
      if (exit_changes)
        program_.for_each_successor(block, [&](BlockId to) {
          if (program_.blocks[to].function != block.function) affect(program_.blocks[to].function);
        });
      if (flags_change(id)) {
        // Its call is the block before, unless other decodings of the same bytes lie between.
        for (BlockId call = id - std::min(id, longest_instruction); call < id; ++call)
          if (program_.blocks[call].calls() && program_.blocks[call].next == id)
            for_each_link(program_.blocks[call], affect);
      }
      published_[id] = proposed_[id];
    }
    if (entry_changes)
      for (const BlockId id : links_into(solved[i])) affect(program_.blocks[id].function);
  });
  std::vector<FunctionId> next(affected.begin(), affected.end());
  std::ranges::sort(next);
  next.erase(std::ranges::unique(next).begin(), next.end());
  return next;
}

void Linkage::make_flags_live() {
  for (Locations& live : published_) live = everything;
  for (Return& exit : returns_) exit.published = everything;
}

}  // namespace malrefine::prove
