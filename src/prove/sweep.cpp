#include "prove/sweep.h"

#include "prove/detours.h"

namespace malrefine::prove {
namespace {

using namespace x86;

constexpr unsigned max_passes = 12;
constexpr unsigned longest_listed_apart = 32;

// Each instruction earns steps that any later trial may spend. That allows long trials, yet keeps
// time linear in code where every trial would be long.
constexpr std::size_t steps_earned = 8, max_steps = 1 << 14;

bool may_restore_flags(const Form& form) {
  return static_cast<bool>(form.reads & status_flags) || form.op == Op::pop_flags ||
         form.op == Op::store_flags;
}

}  // namespace

void Prover::summarise(FunctionId function) {
  body_.select(function);
  liveness_.solve(Liveness::Mode::blocks);
  liveness_.propose(false);
}

void Prover::remove_dead() {
  for (const BlockId block : body_.blocks()) {
    if (!liveness_.has_dead(block)) continue;
    GroupId previous = none;
    Locations previously_written;
    unsigned idle_in_a_row = 0;
    for (Place at{block, body_.begin(block)}; at.slot < body_.end(block); ++at.slot) {
      const InstructionId id = body_.instruction(at);
      const Form& form = body_.program.form(id);
      if (!body_.remains(at.slot) || !liveness_.is_dead(id, form, body_.live(at.slot + 1))) {
        previously_written = {};
        idle_in_a_row = 0;
        continue;
      }
      // A computation reads better as one finding, and so does a sled of NOPs.
      idle_in_a_row = form.writes ? 0 : idle_in_a_row + 1;
      const bool continues =
          (form.reads & previously_written) || idle_in_a_row > longest_listed_apart;
      const GroupId group = continues ? previous : body_.groups().add(Kind::identity);
      body_.remove(at, group);
      if (form.writes) body_.groups()[group].kind = Kind::dead;
      body_.groups()[group].written |= form.writes;
      previous = group;
      previously_written = body_.groups()[group].written;
      removed_ = true;
    }
  }
}

// Most instructions replace a value with one that is needed, and can be passed over untried.
bool Prover::is_worth_trying(const Form& form, Needs after) {
  // A lone store below the stack pointer is as likely to be meant for a callee.
  if (!form.writes && form.memory.written) return false;
  return !after.any_of(form.kills - form.reads);
}

Needs Prover::needs_at_end(BlockId id) {
  const Program& program = body_.program;
  const Block& block = program.blocks[id];
  const bool stays_inside = block.exit == Block::Exit::flow || block.exit == Block::Exit::table;
  const bool calls_leaf =
      block.exit == Block::Exit::call &&
      program.functions[program.blocks[block.target].function].touches != ~Cells{0};
  if (block.leaves || (!stays_inside && !calls_leaf)) return Needs::of(body_.live(body_.end(id)));
  Needs needs;
  if (block.exit != Block::Exit::flow) return needs;
  program.for_each_successor(block, [&](BlockId to) {
    if (to > id && program.blocks[to].function == body_.id) needs.add(body_.needs(body_.begin(to)));
  });
  return needs;
}

void Prover::commit(const Deletion& deletion) {
  const Kind kind = !deletion.restored             ? Kind::dead
                    : deletion.members.size() == 1 ? Kind::identity
                                                   : Kind::cancelling;
  const GroupId group = body_.groups().add(kind, deletion.written, deletion.restored);
  for (const Gap& gap : deletion.passed) {
    // Junk in between may have counted on this group to put back what it overwrote.
    body_.absorb(gap, group, deletion.restored);
    body_.live(gap.begin) |= deletion.restored;
    body_.live(gap.end) |= deletion.restored;
  }
  for (const Place member : deletion.members) body_.remove(member, group);
  removed_ = true;
}

// Half of a junk pair may also cancel a real instruction near it, or half of another pair. The pair
// is the likelier reading, so groups that look like one go first.
Prover::Likeness Prover::likeness_of(const Deletion& deletion) const {
  if (deletion.raises_stack) return Likeness::inside_out;
  const auto form = [&](Place at) -> const Form& {
    return body_.program.form(body_.instruction(at));
  };
  const Form &first = form(deletion.members.front()), &last = form(deletion.members.back());
  const bool is_mirrored =
      first.length == last.length || (first.writes & stack_pointer && first.op == last.op);
  return deletion.is_split || !is_mirrored ? Likeness::loose : Likeness::mirrored;
}

bool Prover::try_deleting(Place seed) {
  const std::size_t steps = std::min(credit_, max_steps);
  const bool is_candidate = finder_.run(seed, steps);
  credit_ -= std::min(credit_, finder_.steps());
  const Deletion& candidate = finder_.deletion();
  const bool was_exhaustive = std::exchange(is_exhaustive_, false);
  if (!is_candidate) {
    is_exhaustive_ = was_exhaustive && !finder_.left_block() && finder_.steps() <= steps;
    return false;
  }
  if (put_off_ && likeness_of(candidate) > accepted_) return false;
  if (blocked_ && candidate.stores_below != anywhere && body_.frame().floor == anywhere)
    return false;
  if (!checker_.run(seed, steps, candidate.changes)) return false;
  if (likeness_of(checker_.deletion()) > accepted_) {
    put_off_ = true;
    return false;
  }
  const std::int32_t stores_below = checker_.deletion().stores_below;
  if (stores_below != anywhere && stores_below > body_.frame().floor) {
    blocked_ = !assumed_floor_;
    if (blocked_) return false;
    assumed_floor_ = std::max(*assumed_floor_, stores_below);
  }
  commit(checker_.deletion());
  // Junk that is all side by side hid nothing from the trials after it, which have been run.
  is_exhaustive_ = was_exhaustive && !checker_.deletion().is_split;
  return true;
}

void Prover::sweep(BlockId block) {
  const Slot begin = body_.begin(block);
  Slot slot = body_.end(block);
  Locations live = body_.live(slot) = liveness_.at_end(block);
  Needs needs = needs_at_end(block);
  body_.set_needs(slot, needs);
  const Locations at_end = live;
  const bool is_exhausted = body_.exhausted_for(block) == at_end;
  is_exhaustive_ = true;
  for (InstructionId id = body_.program.end(block); slot > begin;
       body_.live(slot) = live, body_.set_needs(slot, needs)) {
    --id;
    if (!body_.remains(--slot)) continue;
    const Form& form = body_.program.form(id);
    credit_ += steps_earned;
    const bool may_remove = body_.may_remove(id, form) &&
                            !(needs.any_of(form.writes & status_flags) && !may_restore_flags(form));
    if (!is_exhausted && may_remove && is_worth_trying(form, needs) &&
        try_deleting({block, slot})) {
      // What the group read is no longer needed for its sake.
      live = body_.live(body_.remaining(slot));
      needs = body_.needs(body_.remaining(slot));
      continue;
    }
    live = liveness_.before(id, form, live);
    needs.remove(Needs::of(form.writes));
    if (!may_remove) needs.add(Needs::of(body_.reads(id, form)));
  }
  body_.exhausted_for(block) = is_exhaustive_ ? at_end : Locations{};
}

bool Prover::remove_all() {
  bool removed_any = false;
  accepted_ = Likeness::mirrored;
  for (unsigned pass = 0; pass < max_passes; ++pass) {
    removed_ = put_off_ = blocked_ = false;
    credit_ = max_steps;
    liveness_.solve(Liveness::Mode::without_dead);
    remove_dead();
    // Dead instructions were left out of the solution, so removing them calls for no further pass.
    removed_any |= std::exchange(removed_, false);
    body_.forget_frame();
    for (const BlockId block : body_.blocks() | std::views::reverse) sweep(block);
    removed_ |= remove_detours(body_);
    removed_any |= removed_;
    if (!removed_ && !put_off_) break;
    if (accepted_ == Likeness::mirrored) {
      accepted_ = Likeness::loose;
    } else if (!removed_) {
      // A pair that waits would lose its halves to its neighbours. And an assumption is checked
      // against the instructions that uncover slots, so those must stay until then.
      if (blocked_ || assumed_floor_) break;
      accepted_ = Likeness::inside_out;
    }
  }
  return removed_any;
}

// Junk that changes a frame pointer makes it seem that the function reads anywhere, which protects
// the pushes inside that same junk. So assume that it does not, and check once the junk is gone.
bool Prover::remove_all_on_trust() {
  const Ledger::Checkpoint checkpoint = body_.ledger.checkpoint(body_.program, body_.id);
  assumed_floor_ = anywhere;
  remove_all();
  const std::int32_t assumed = assumed_floor_.value_or(nowhere);
  assumed_floor_.reset();
  if (assumed <= body_.floor_for_removed()) {
    if (put_off_) remove_all();
    return true;
  }
  body_.ledger.roll_back(body_.program, body_.id, checkpoint);
  body_.open(body_.id);
  liveness_.solve(Liveness::Mode::without_dead);
  remove_dead();
  return false;
}

void Prover::prove(FunctionId function) {
  body_.open(function);
  bool removed_any = remove_all();
  if (blocked_) removed_any |= remove_all_on_trust();
  liveness_.propose(removed_any);
}

}  // namespace malrefine::prove
