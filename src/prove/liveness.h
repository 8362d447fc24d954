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

  // Fills `Body::live`. With `skip_dead`, what only dead instructions read is dead too, which finds
  // whole chains and cycles of them at once; they must then all be removed.
  void solve(bool skip_dead);

  // Whether `solve` met any dead instruction.
  [[nodiscard]] bool saw_dead() const { return saw_dead_; }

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
  bool update(x86::BlockId block);
  void list_predecessors();
  void propagate();

  Body& body_;
  Linkage& linkage_;
  x86::Locations at_return_;
  bool skip_dead_ = false, saw_dead_ = false;
  // By rank.
  std::vector<std::uint32_t> first_predecessor_, predecessors_, pending_;
  std::vector<std::uint8_t> is_pending_, is_endless_;
};

}  // namespace malrefine::prove
