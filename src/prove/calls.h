// Calls to imports, and the instructions around them. A detector that judges a call by its
// neighbours is misled by junk among them, so each call is shown with its junk and without.
//
// Neighbours are those that run before and after the call, wherever they lie: the way leads through
// detours and displaced code, and ends at a real jump, a return or the start of a function.
#pragma once

#include <vector>

#include "binary/origins.h"
#include "prove/call_targets.h"

namespace malrefine::prove {

struct Call : CallTarget {
  Origin origin;
  x86::InstructionId instruction = 0;
  std::uint32_t junk = 0;  // proved instructions among its neighbours
  bool displaced = false;  // it or a neighbour was moved out of line

  [[nodiscard]] bool is_padded() const { return junk != 0 || displaced; }
};

class Calls {
 public:
  // `context` is the number of real instructions on each side. The analysis must outlive this.
  Calls(const Analysis& analysis, unsigned context);

  // In address order.
  [[nodiscard]] const std::vector<Call>& all() const { return calls_; }

  // The call among its neighbours, in the order in which they run.
  [[nodiscard]] std::vector<x86::InstructionId> around(const Call& call) const;

  // Whether an instruction is still there after cleaning, as in a refined stream.
  [[nodiscard]] bool is_kept(x86::InstructionId id) const {
    return proofs_.roles[id] == Role::real || proofs_.roles[id] == Role::likely_junk;
  }

 private:
  [[nodiscard]] x86::BlockId following(x86::BlockId block) const;
  void extend(std::vector<x86::InstructionId>& ids, x86::BlockId block, bool forwards) const;
  void judge(Call& call) const;

  const x86::Program& program_;
  const Proofs& proofs_;
  unsigned context_;
  std::vector<x86::BlockId> preceding_;  // for each block
  std::vector<Call> calls_;
};

}  // namespace malrefine::prove
