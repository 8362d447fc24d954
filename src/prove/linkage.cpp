#include "prove/linkage.h"

#include <tbb/concurrent_vector.h>

#include <numeric>
#include <set>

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

// Flags only grow while they settle, so a block is concerned only if more of them reach its start.
bool Linkage::is_concerned(BlockId from) const {
  if (effects_.empty()) return true;
  const Block& block = program_.blocks[from];
  Locations live;
  if (block.exit == Block::Exit::call) live = published_[block.target];
  if (!block.calls())
    program_.for_each_successor(block, [&](BlockId to) { live |= published_[to]; });
  return static_cast<bool>((live & status_flags) - effects_[from].kills - published_[from]);
}

bool Linkage::follows_call(BlockId id) const {
  // Other decodings of the same bytes may lie between the two.
  return id > 0 && (program_.blocks[id - 1].calls() ||
                    program_.instructions[program_.last(id - 1)].has(Instruction::pinned));
}

std::vector<FunctionId> Linkage::publish(const std::vector<FunctionId>& solved) {
  struct Change {
    BlockId block;
    bool of_entry;  // otherwise, of the flags only
  };
  tbb::concurrent_vector<Change> changes;
  tbb::concurrent_vector<FunctionId> changed_returns;
  parallel_each(solved.size(), 256, [&](std::size_t i) {
    Return& exit = returns_[solved[i]];
    if (std::exchange(exit.published, exit.proposed) != exit.proposed)
      changed_returns.push_back(solved[i]);
    for (const BlockId id : program_.blocks_of(solved[i])) {
      const Locations before = std::exchange(published_[id], proposed_[id]);
      const bool of_flags = (before & status_flags) != (proposed_[id] & status_flags);
      const bool of_entry =
          program_.blocks[id].entered && (exit.removed_junk ? before != proposed_[id] : of_flags);
      if (of_entry || (of_flags && follows_call(id))) changes.push_back({id, of_entry});
    }
  });

  std::vector<std::uint8_t> is_affected(program_.functions.size());
  for (const FunctionId function : changed_returns)
    for (const BlockId id : program_.blocks_of(function))
      program_.for_each_successor(program_.blocks[id], [&](BlockId to) {
        if (program_.blocks[to].function != function) is_affected[program_.blocks[to].function] = 1;
      });
  std::set<FunctionId> entries;
  for (const auto [id, of_entry] : changes) {
    if (of_entry) entries.insert(program_.blocks[id].function);
    // Its call is the block before, unless other decodings of the same bytes lie between.
    for (BlockId at = id - std::min(id, longest_instruction); at < id; ++at) {
      const Block& call = program_.blocks[at];
      if (call.exit != Block::Exit::call || call.next != id) continue;
      const FunctionId callee = program_.blocks[call.target].function;
      if (effects_.empty() || published_[id] - returns_[callee].published) is_affected[callee] = 1;
    }
  }
  for (const FunctionId function : entries)
    for (const BlockId from : links_into(function))
      if (is_concerned(from)) is_affected[program_.blocks[from].function] = 1;

  std::vector<FunctionId> next;
  for (FunctionId function = 0; function < is_affected.size(); ++function)
    if (is_affected[function] != 0) next.push_back(function);
  return next;
}

void Linkage::make_flags_live() {
  for (Locations& live : published_) live = everything;
  for (Return& exit : returns_) exit.published = everything;
}

}  // namespace malrefine::prove
