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
  enum class Likeness : std::uint8_t {
    mirrored,    // side by side, and alike at both ends
    loose,       // split, or unlike
    inside_out,  // shrinks the stack and grows it again
  };

  // These return whether they removed anything.
  bool remove_all();
  bool remove_all_on_trust();
  void remove_dead();
  [[nodiscard]] Likeness likeness_of(const Deletion& deletion) const;
  void sweep(x86::BlockId block);
  [[nodiscard]] static bool is_worth_trying(const x86::Form& form, Needs after);
  [[nodiscard]] Needs needs_at_end(x86::BlockId id);
  bool try_deleting(Place seed);
  void commit(const Deletion& deletion);

  Body body_;
  Liveness liveness_;
  Trial<x86::Samples> finder_;
  Trial<x86::Terms> checker_;
  Likeness accepted_ = Likeness::mirrored;
  bool put_off_ = false, removed_ = false;
  bool is_exhaustive_ = false;  // no trial in this block so far could end otherwise in a later pass
  bool blocked_ = false;        // by what the function may read from its stack
  std::optional<std::int32_t> assumed_floor_;
  std::size_t credit_ = 0;
};

}  // namespace malrefine::prove
