// Proves one function: removes dead instructions, tries to delete each of the others, and repeats
// while that uncovers more.
//
// Instructions are tried from the last to the first, so that inner junk is gone before the junk
// around it is tried.
#pragma once

#include "prove/liveness.h"
#include "prove/trial.h"

namespace malrefine::prove {

class Prover {
 public:
  Prover(const x86::Program& program, Ledger& ledger, Linkage& linkage)
      : body_(program, ledger), liveness_(body_, linkage), finder_(body_), checker_(body_) {}

  // Proposes what is live in the function as it stands.
  void summarise(x86::FunctionId function);

  // Removes its junk, and proposes what is live then.
  void prove(x86::FunctionId function);

 private:
  void remove_dead();
  void sweep(x86::BlockId block);
  [[nodiscard]] bool is_worth_trying(Place seed, const x86::Form& form, x86::Locations live_after);
  bool try_deleting(Place seed);
  void commit(const Deletion& deletion);

  Body body_;
  Liveness liveness_;
  Trial<x86::Samples> finder_;
  Trial<x86::Terms> checker_;
  bool is_choosy_ = false, put_off_ = false, removed_ = false;
  std::size_t credit_ = 0;
};

}  // namespace malrefine::prove
