// One function while it is being proved: which instructions remain, and what is live before each.
//
// Instructions are addressed by slot (see `x86::first_slot`). The spare slot after each block holds
// what is live at its end. Removed instructions are skipped in constant time, which keeps deeply
// nested junk linear: each level sees its two halves side by side.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "prove/ledger.h"
#include "prove/needs.h"
#include "x86/frame.h"

namespace malrefine::prove {

using Slot = std::uint32_t;

struct Place {
  x86::BlockId block = 0;
  Slot slot = 0;
};

// The removed instructions in [begin, end) of a block; `end` remains.
struct Gap {
  x86::BlockId block = 0;
  Slot begin = 0;
  Slot end = 0;
};

class Body {
 public:
  Body(const x86::Program& whole, Ledger& found)
      : program(whole), ledger(found), analysis_(whole) {}

  void open(x86::FunctionId function_id);

  // Enough for all that does not involve slots.
  void select(x86::FunctionId function_id) {
    id = function_id;
    guarded_ = function().guarded;
  }

  [[nodiscard]] const x86::Function& function() const { return program.functions[id]; }
  [[nodiscard]] std::span<const x86::BlockId> blocks() const { return program.blocks_of(id); }
  [[nodiscard]] Groups& groups() const { return ledger.groups[id]; }

  [[nodiscard]] Slot begin(x86::BlockId block) const {
    return x86::first_slot(program.blocks[block]);
  }
  [[nodiscard]] Slot end(x86::BlockId block) const {
    return begin(block) + program.end(block) - program.blocks[block].first;
  }
  [[nodiscard]] x86::InstructionId instruction(Place at) const {
    return program.blocks[at.block].first + at.slot - begin(at.block);
  }

  [[nodiscard]] bool remains(Slot slot) const { return !slots_[slot].is_removed; }

  // The first slot from this one on that has not been removed.
  [[nodiscard]] Slot remaining(Slot slot) {
    for (; !remains(slot); slot += slots_[slot].number)
      if (const Slot next = slot + slots_[slot].number; !remains(next))
        slots_[slot].number += slots_[next].number;
    return slot;
  }

  [[nodiscard]] x86::Locations& live(Slot slot) { return slots_[slot].live; }

  // Only those set most recently are kept.
  [[nodiscard]] Needs needs(Slot slot) const {
    const auto& [owner, known] = needs_[slot & (needs_.size() - 1)];
    return owner == slot ? known : Needs{};
  }
  void set_needs(Slot slot, Needs known) { needs_[slot & (needs_.size() - 1)] = {slot, known}; }

  // Where a handler may take over, it can see everything.
  [[nodiscard]] x86::Locations reads(x86::InstructionId instruction, const x86::Form& form) const {
    const bool may_fault = guarded_ && !form.pure && form.flow != x86::Flow::branch &&
                           form.flow != x86::Flow::jump && form.flow != x86::Flow::ret &&
                           !form.landing;
    return may_fault || program.instructions[instruction].has(x86::Instruction::is_data)
               ? x86::everything
               : form.reads;
  }

  [[nodiscard]] bool may_remove(x86::InstructionId instruction, const x86::Form& form) const {
    return form.pure && !program.instructions[instruction].must_stay();
  }

  void remove(Place at, GroupId group);

  // What was live at the end of a block when its trials were last run, if running them again with
  // the same would give nothing. Any removal in the block clears it.
  [[nodiscard]] x86::Locations& exhausted_for(x86::BlockId block) {
    return exhausted_for_[program.blocks[block].rank];
  }

  // Whether unwind data gives the stack depth somewhere in the gap before a slot.
  [[nodiscard]] bool follows_description(Slot slot) const {
    return (slots_[slot].number & described) != 0;
  }

  // Makes the groups in a gap part of `group`, if they write something that it restores.
  void absorb(Gap gap, GroupId group, x86::Locations restored);

  // Computed when first needed, and again after `forget_frame`.
  [[nodiscard]] const x86::Frame& frame();
  [[nodiscard]] const x86::StackFact& stack_at(Slot slot) { return (void)frame(), facts_[slot]; }
  void forget_frame() { frame_.reset(); }

  // The same as `frame().floor`, but also for what removed instructions have left on the stack.
  [[nodiscard]] std::int32_t floor_for_removed();

  const x86::Program& program;
  Ledger& ledger;
  x86::FunctionId id = 0;

 private:
  struct SlotState {
    x86::Locations live;
    // If it remains: a summary of the gap before it. If not: this many slots on may be the next.
    std::uint32_t number : 31 = 0;
    bool is_removed : 1 = false;
  };

  static constexpr std::uint32_t described = 1U << 30;
  [[nodiscard]] static std::uint32_t summary(x86::Locations written);
  [[nodiscard]] x86::Frame analyse_frame(bool all_written);
  void skip(Slot slot, x86::InstructionId instruction);

  bool guarded_ = false;
  std::vector<SlotState> slots_;
  std::vector<std::pair<Slot, Needs>> needs_;
  std::map<Slot, Slot> long_runs_;  // of removed slots that are all in one group: start and end
  std::vector<x86::Locations> exhausted_for_;
  x86::FrameAnalysis analysis_;
  std::optional<x86::Frame> frame_;
  std::vector<x86::StackFact> facts_;
};

}  // namespace malrefine::prove
