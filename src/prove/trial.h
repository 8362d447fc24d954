// The one mechanism behind identities, cancelling sequences and dead writes: trial deletion.
//
// Delete one instruction, and follow the program with it and the program without it side by side,
// along every path. They now differ in what it wrote. An instruction that reads a difference would
// spread it, so it must be deleted too; one that overwrites a difference ends it; any other does
// the same in both programs. If no live difference is left, the deleted instructions are junk. If
// an instruction that must stay reads one first, they are not.
//
// Nothing is assumed about the state at the first instruction, so a proof holds for every state.
// The trial runs first on `Samples`, which is quick and only finds candidates, and then on `Terms`,
// which decides.
#pragma once

#include <vector>

#include "prove/body.h"
#include "x86/execute.h"
#include "x86/samples.h"
#include "x86/terms.h"

namespace malrefine::prove {

struct Deletion {
  std::vector<Place> members;
  std::vector<x86::Locations> changes;  // for each member, what differs after it
  std::vector<Gap> passed;  // every slot passed with a live difference, with the gap before it
  x86::Locations written;
  x86::Locations restored;
  // It is junk only if the function reads nothing that is left on the stack below this address.
  std::int32_t stores_below = x86::anywhere;
  bool is_split = false;      // by instructions that stay
  bool raises_stack = false;  // above where it was
};

template <class Domain>
class Trial {
 public:
  static constexpr std::size_t max_members = 64;

  explicit Trial(Body& body) : body_(body), path_{.machine = {domain_, body.program.image->arch}} {}

  // Whether the instruction at `seed` starts a sequence of junk. Gives up after `max_steps`.
  // What differed in an `earlier` run is taken to differ, which is safe and saves comparing it.
  [[nodiscard]] bool run(Place seed, std::size_t max_steps,
                         std::span<const x86::Locations> earlier = {});

  [[nodiscard]] const Deletion& deletion() const { return deletion_; }
  [[nodiscard]] bool left_block() const { return left_block_; }
  [[nodiscard]] std::size_t steps() const { return steps_; }

 private:
  using Value = Domain::Value;

  // Facts about the frame cost a pass over the function, so only the deciding run asks for them.
  static constexpr bool decides = std::is_same_v<Domain, x86::Terms>;

  struct Path {
    x86::Machine<Domain> machine;
    Place at;
    x86::Locations differs;
    bool is_split = false;
    unsigned erased_since_split = 0;
    x86::StackFact base;  // the stack pointer of the program without the deleted instructions
  };

  // A block with several predecessors. Every one of them must arrive, and in the same state.
  struct Join {
    Path first;
    x86::Cells compared = 0;
    unsigned arrivals = 1;
  };

  bool follow();
  bool erase(x86::InstructionId id, const x86::Form& form);
  bool keep(const x86::Form& form);
  bool leave_block();
  bool arrive(x86::BlockId to);
  bool allows_access(Value address, unsigned width, bool is_store);
  bool may_see_moved_stack(const x86::Form& form);

  Body& body_;
  Domain domain_;
  Path path_;
  std::vector<Path> waiting_;
  std::vector<Join> joins_;
  Deletion deletion_;
  std::span<const x86::Locations> earlier_;
  bool left_block_ = false, crosses_call_ = false;
  std::size_t steps_ = 0, max_steps_ = 0;
};

extern template class Trial<x86::Samples>;
extern template class Trial<x86::Terms>;

}  // namespace malrefine::prove
