#include "prove/liveness.h"

#include <numeric>

namespace malrefine::prove {

using namespace x86;

Locations Liveness::at_end(BlockId id) const {
  const Program& program = body_.program;
  const Block& block = program.blocks[id];
  if (block.leaves || is_endless_[block.rank] != 0) return everything;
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
    live |= program.blocks[to].function == body_.id ? body_.live(body_.begin(to))
                                                    : linkage_.at_entry(to);
  });
  return live;
}

// Returns whether more became live at the block's start.
bool Liveness::update(BlockId block) {
  const Slot begin = body_.begin(block);
  const Locations old = body_.live(begin);
  Slot slot = body_.end(block);
  Locations live = body_.live(slot) = at_end(block);
  for (InstructionId id = body_.program.end(block); slot > begin; body_.live(slot) = live) {
    --id;
    if (!body_.remains(--slot)) continue;
    const Form& form = body_.program.form(id);
    if (skip_dead_ && is_dead(id, form, live)) {
      saw_dead_ = true;
    } else {
      live = before(id, form, live);
    }
  }
  return live != old;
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
    is_pending_[rank] = 0;
    const BlockId block = body_.blocks()[rank];
    if (at_end(block) == body_.live(body_.end(block)) || !update(block)) continue;
    list_predecessors();
    for (auto i = first_predecessor_[rank]; i < first_predecessor_[rank + 1]; ++i)
      if (std::exchange(is_pending_[predecessors_[i]], 1) == 0)
        pending_.push_back(predecessors_[i]);
  }
  pending_.clear();
}

void Liveness::solve(bool skip_dead) {
  const auto blocks = body_.blocks();
  const Program& program = body_.program;
  skip_dead_ = skip_dead;
  saw_dead_ = false;
  at_return_ = linkage_.at_return(body_.id);
  first_predecessor_.clear();
  is_pending_.assign(blocks.size(), 0);
  is_endless_.assign(blocks.size(), 0);
  for (const BlockId id : blocks) body_.live(body_.begin(id)) = {};

  // One pass from the end settles all but the blocks that jump backwards.
  for (const BlockId id : blocks | std::views::reverse) {
    const Block& block = program.blocks[id];
    update(id);
    if (block.exit == Block::Exit::table ||
        (block.exit == Block::Exit::flow && block.target <= id)) {
      is_pending_[block.rank] = 1;
      pending_.push_back(block.rank);
    }
  }
  propagate();

  // The system flags are live at every way out, and nothing kills them.
  for (std::uint32_t rank = 0; rank < blocks.size(); ++rank) {
    if (body_.live(body_.end(blocks[rank])) & system_flags) continue;
    is_endless_[rank] = is_pending_[rank] = 1;
    pending_.push_back(rank);
  }
  propagate();
}

void Liveness::propose(bool removed_junk) const {
  for (const BlockId id : body_.blocks()) linkage_.propose(id, body_.live(body_.begin(id)));
  linkage_.propose_return(body_.id, at_return_, removed_junk);
}

}  // namespace malrefine::prove
