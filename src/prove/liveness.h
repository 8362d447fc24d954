// Which registers and flags may still be read before each instruction of a function.
//
// An instruction is junk only if nothing observes what it writes, so every removal rests on this
// answer. The two possible mistakes differ in cost: a dead value called live leaves some junk
// behind, while a live value called dead breaks the program. Wherever the next instruction is not
// known, everything is live; and so it is in a loop with no way out, which only an observer ends.
#pragma once

#include "prove/body.h"
#include "prove/linkage.h"

namespace malrefine::prove {

class Liveness {
 public:
  Liveness(Body& body, Linkage& linkage) : body_(body), linkage_(linkage) {}

  enum class Mode : std::uint8_t {
    blocks,  // only at their starts, from the effect of each as it was before any junk was removed
    // Fills `Body::live`. What only dead instructions read is dead too, which finds whole chains
    // and cycles of them at once; they must then all be removed.
    without_dead,
  };

  void solve(Mode mode);

  [[nodiscard]] bool has_dead(x86::BlockId block) const { return state(block).has_dead; }

  [[nodiscard]] bool is_dead(x86::InstructionId id, const x86::Form& form,
                             x86::Locations live_after) const {
    return !(form.writes & (live_after | x86::stack_pointer)) && !form.accesses_stack &&
           body_.may_remove(id, form);
  }

  [[nodiscard]] x86::Locations before(x86::InstructionId id, const x86::Form& form,
                                      x86::Locations after) const {
    return (after - form.kills) | body_.reads(id, form);
  }

  [[nodiscard]] x86::Locations at_end(x86::BlockId block) const;

  void propose(bool removed_junk) const;

 private:
  struct BlockState {
    x86::Locations start, end;
    bool is_pending = false, is_endless = false, has_dead = false;
  };

  [[nodiscard]] const BlockState& state(x86::BlockId block) const {
    return states_[body_.program.blocks[block].rank];
  }
  [[nodiscard]] x86::Locations at_start(const x86::Block& block) const {
    return mode_ == Mode::blocks ? states_[block.rank].start : body_.live(x86::first_slot(block));
  }
  [[nodiscard]] x86::Locations through_block(x86::BlockId block, x86::Locations live);
  [[nodiscard]] x86::Locations through_instructions(x86::BlockId block, x86::Locations live);
  bool update(x86::BlockId block, x86::Locations at_end);
  void list_predecessors();
  void propagate();

  Body& body_;
  Linkage& linkage_;
  x86::Locations at_return_;
  Mode mode_ = Mode::blocks;
  // By rank.
  std::vector<BlockState> states_;
  std::vector<std::uint32_t> first_predecessor_, predecessors_, pending_;
};

}  // namespace malrefine::prove
