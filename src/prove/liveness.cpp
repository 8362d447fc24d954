#include "prove/liveness.h"

#include <numeric>

namespace malrefine::prove {

using namespace x86;

Locations Liveness::at_end(BlockId id) const {
  const Program& program = body_.program;
  const Block& block = program.blocks[id];
  if (block.leaves || states_[block.rank].is_endless) return everything;
  switch (block.exit) {
    // What is live after the call is live at the callee's returns, and so comes in with it.
    case Block::Exit::call:
      return linkage_.at_entry(block.target);
    case Block::Exit::call_out:
    case Block::Exit::import:
      return linkage_.outside();
    case Block::Exit::ret:
      return at_return_;
    case Block::Exit::flow:
    case Block::Exit::table:
      break;
  }
  Locations live;
  program.for_each_successor(block, [&](BlockId to) {
    live |= program.blocks[to].function == body_.id ? at_start(program.blocks[to])
                                                    : linkage_.at_entry(to);
  });
  return live;
}

Locations Liveness::through_block(BlockId block, Locations live) {
  Linkage::Effect& effect = linkage_.effect_of(block);
  if (!std::exchange(effect.is_known, true)) {
    for (const InstructionId id : body_.program.ids(block)) {
      if (body_.ledger.is_removed(id)) continue;
      const Form& form = body_.program.form(id);
      effect.reads |= body_.reads(id, form) - effect.kills;
      effect.kills |= form.kills;
    }
  }
  return (live - effect.kills) | effect.reads;
}

Locations Liveness::through_instructions(BlockId block, Locations live) {
  const Slot begin = body_.begin(block);
  Slot slot = body_.end(block);
  body_.live(slot) = live;
  bool has_dead = false;
  for (InstructionId id = body_.program.end(block); slot > begin; body_.live(slot) = live) {
    --id;
    if (!body_.remains(--slot)) continue;
    const Form& form = body_.program.form(id);
    if (is_dead(id, form, live)) {
      has_dead = true;
    } else {
      live = before(id, form, live);
    }
  }
  states_[body_.program.blocks[block].rank].has_dead = has_dead;
  return live;
}

// Returns whether more became live at the block's start.
bool Liveness::update(BlockId block, Locations at_end) {
  BlockState& known = states_[body_.program.blocks[block].rank];
  known.end = at_end;
  const Locations start =
      mode_ == Mode::blocks ? through_block(block, at_end) : through_instructions(block, at_end);
  return std::exchange(known.start, start) != start;
}

void Liveness::list_predecessors() {
  if (!first_predecessor_.empty()) return;
  const Program& program = body_.program;
  const auto for_each_edge = [&](auto visit) {
    for (const BlockId id : body_.blocks()) {
      const Block& block = program.blocks[id];
      if (block.calls() || block.leaves) continue;
      program.for_each_successor(block, [&](BlockId to) {
        if (program.blocks[to].function == body_.id) visit(block.rank, program.blocks[to].rank);
      });
    }
  };
  first_predecessor_.assign(body_.blocks().size() + 1, 0);
  for_each_edge([&](std::uint32_t, std::uint32_t to) { ++first_predecessor_[to]; });
  std::inclusive_scan(first_predecessor_.begin(), first_predecessor_.end(),
                      first_predecessor_.begin());
  predecessors_.resize(first_predecessor_.back());
  for_each_edge([&](std::uint32_t from, std::uint32_t to) {
    predecessors_[--first_predecessor_[to]] = from;
  });
}

void Liveness::propagate() {
  // In waves, so that a loop's body is passed once for each change at its head.
  for (std::size_t done = 0; done < pending_.size(); ++done) {
    const std::uint32_t rank = pending_[done];
    states_[rank].is_pending = false;
    const BlockId block = body_.blocks()[rank];
    const Locations live = at_end(block);
    if (live == states_[rank].end || !update(block, live)) continue;
    list_predecessors();
    for (auto i = first_predecessor_[rank]; i < first_predecessor_[rank + 1]; ++i)
      if (!std::exchange(states_[predecessors_[i]].is_pending, true))
        pending_.push_back(predecessors_[i]);
  }
  pending_.clear();
}

void Liveness::solve(Mode mode) {
  const auto blocks = body_.blocks();
  const Program& program = body_.program;
  mode_ = mode;
  at_return_ = linkage_.at_return(body_.id);
  first_predecessor_.clear();
  states_.assign(blocks.size(), {});
  if (mode != Mode::blocks)
    for (const BlockId id : blocks) body_.live(body_.begin(id)) = {};

  // One pass from the end settles all but the blocks that jump backwards.
  for (const BlockId id : blocks | std::views::reverse) {
    const Block& block = program.blocks[id];
    update(id, at_end(id));
    if (block.exit == Block::Exit::table ||
        (block.exit == Block::Exit::flow && block.target <= id)) {
      states_[block.rank].is_pending = true;
      pending_.push_back(block.rank);
    }
  }
  propagate();

  // The system flags are live at every way out, and nothing kills them.
  for (std::uint32_t rank = 0; rank < blocks.size(); ++rank) {
    if (states_[rank].end & system_flags) continue;
    states_[rank].is_endless = states_[rank].is_pending = true;
    pending_.push_back(rank);
  }
  propagate();
}

void Liveness::propose(bool removed_junk) const {
  for (const BlockId id : body_.blocks()) linkage_.propose(id, at_start(body_.program.blocks[id]));
  linkage_.propose_return(body_.id, at_return_, removed_junk);
}

}  // namespace malrefine::prove
