#include "prove/body.h"

namespace malrefine::prove {

using namespace x86;

constexpr std::size_t max_needs_kept = 1 << 16;
constexpr Slot long_run = 16;

std::uint32_t Body::summary(Locations written) {
  return static_cast<std::uint32_t>(written.cells() & 0xffff) |
         (written & vector_registers ? 1U << 16 : 0) | (written & status_flags ? 1U << 17 : 0);
}

void Body::open(FunctionId function_id) {
  select(function_id);
  frame_.reset();
  slots_.assign(slot_count(function()), {});
  needs_.assign(std::bit_ceil(std::min(slots_.size(), max_needs_kept)), {});
  long_runs_.clear();
  exhausted_for_.assign(blocks().size(), {});
  if (groups().empty()) return;
  for (const BlockId block : blocks()) {
    Slot slot = begin(block);
    for (const InstructionId instruction : program.ids(block)) {
      if (ledger.is_removed(instruction)) skip(slot, instruction);
      ++slot;
    }
  }
}

void Body::skip(Slot slot, InstructionId instruction) {
  const Form& form = program.form(instruction);
  // Junk that uses the stack is tied to the stack pointer as much as junk that moves it.
  const Locations written = form.accesses_stack ? form.writes | stack_pointer : form.writes;
  const std::uint32_t gap =
      slots_[slot].number | summary(written) |
      (program.instructions[instruction].has(Instruction::described) ? described : 0);
  slots_[slot].number = 1;
  slots_[slot].is_removed = true;
  slots_[remaining(slot)].number |= gap;
}

void Body::remove(Place at, GroupId group) {
  ledger.assign(instruction(at), group);
  exhausted_for(at.block) = {};
  skip(at.slot, instruction(at));
}

void Body::absorb(Gap gap, GroupId group, Locations restored) {
  if (gap.begin == gap.end || (slots_[gap.end].number & summary(restored)) == 0) return;
  Slot run = gap.begin;
  for (Slot slot = gap.begin; slot < gap.end;) {
    const GroupId inner = ledger.group_of(instruction({gap.block, slot}));
    const auto known = long_runs_.extract(slot);
    slot = known ? known.mapped() : slot + 1;
    if (groups()[inner].kind == Kind::padding) {
      run = slot;
    } else {
      groups().merge(group, inner);
    }
  }
  if (gap.end - run >= long_run) long_runs_.emplace(run, gap.end);
}

Frame Body::analyse_frame(bool all_written) {
  facts_.assign(slots_.size(), {});
  return analysis_.run(id, {.ignore = [&](Slot slot) { return !remains(slot); },
                            .facts = facts_,
                            .all_written = all_written});
}

const Frame& Body::frame() { return frame_ ? *frame_ : frame_.emplace(analyse_frame(false)); }

std::int32_t Body::floor_for_removed() {
  forget_frame();
  return analyse_frame(true).floor;
}

}  // namespace malrefine::prove
