// States to run an instruction on: random, but with its addresses inside the data page.
#pragma once

#include <vector>

#include "random.h"
#include "state.h"
#include "x86/zydis.h"

namespace malrefine::x86 {

class Inputs {
 public:
  explicit Inputs(Arch arch);

  // For a pure form only rsp is made valid, so that any other access faults.
  [[nodiscard]] State make(const ZydisView& view, const Form& form);

  // A copy in which nearly every location of `varied` has another value.
  [[nodiscard]] State vary(const State& state, Locations varied);

  [[nodiscard]] const Page& other_memory() { return random_.pick(pool_).memory; }

 private:
  [[nodiscard]] Wide wide_number();
  [[nodiscard]] State any_state();
  void aim(const ZydisView& view, const ZydisDecodedOperand& operand, State& state);

  Arch arch_;
  std::uint64_t word_mask_;
  Random random_{2};
  std::vector<State> pool_;
};

}  // namespace malrefine::x86
