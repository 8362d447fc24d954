// What is live where control passes from one function to another.
//
// Every register is live at a return, since few functions have no unknown caller. A status flag is
// live there if a known caller reads it. Functions are solved in rounds, each against what the
// others published in the round before, so results do not depend on the order of threads.
#pragma once

#include <vector>

#include "x86/program.h"

namespace malrefine::prove {

class Linkage {
 public:
  // Starts with every register live at each entry and no flag: too little, until flags have
  // settled.
  explicit Linkage(const x86::Program& program);

  // At calls and jumps to imports, and at calls through pointers.
  [[nodiscard]] x86::Locations outside() const { return outside_; }
  [[nodiscard]] x86::Locations at_entry(x86::BlockId block) const { return published_[block]; }
  [[nodiscard]] x86::Locations at_return(x86::FunctionId function) const;

  // Results of this round, which `publish` makes visible. A change in registers concerns callers
  // only if `removed_junk`: otherwise it just reflects one more level of callees.
  void propose(x86::BlockId block, x86::Locations live) { proposed_[block] = live; }
  void propose_return(x86::FunctionId function, x86::Locations live, bool removed_junk) {
    returns_[function].proposed = live;
    returns_[function].removed_junk = removed_junk;
  }

  // Returns the functions that depend on something that changed.
  [[nodiscard]] std::vector<x86::FunctionId> publish(const std::vector<x86::FunctionId>& solved);

  // What a block does, kept from round to round until `forget_effects`.
  struct Effect {
    x86::Locations reads, kills;
    bool is_known = false;
  };
  [[nodiscard]] Effect& effect_of(x86::BlockId block) { return effects_[block]; }
  void forget_effects() { effects_ = {}; }

  // The safe answer when flags do not settle.
  void make_flags_live();

 private:
  struct Return {
    x86::Locations published, proposed;
    bool removed_junk = false;
  };

  [[nodiscard]] bool is_concerned(x86::BlockId from) const;
  [[nodiscard]] bool follows_call(x86::BlockId block) const;

  // Calls `visit` with each function that the block calls, or leads to from another function.
  template <class Visit>
  void for_each_link(const x86::Block& block, Visit visit) const;

  [[nodiscard]] std::span<const x86::BlockId> links_into(x86::FunctionId function) const {
    return std::span(links_).subspan(first_link_[function],
                                     first_link_[function + 1] - first_link_[function]);
  }

  const x86::Program& program_;
  x86::Locations outside_;
  Zeroed<x86::Locations> published_, proposed_;
  Zeroed<Effect> effects_;
  std::vector<Return> returns_;
  std::vector<std::uint32_t> first_link_;
  std::vector<x86::BlockId> links_;  // for each function, the blocks that call it or lead into it
};

}  // namespace malrefine::prove
