#include "x86/frame.h"

namespace malrefine::x86 {
namespace {

constexpr unsigned max_visits = 4;
// In 32-bit Windows, the field at fs:0x18 points to the one at fs:0.
constexpr std::int64_t thread_block_address = 0x18;

}  // namespace

void FrameAnalysis::arrive(BlockId block, const State& state) {
  const std::uint32_t rank = program_.blocks[block].rank;
  std::uint32_t& known = state_of_[rank];
  if (known == none) {
    if (states_.empty() || states_.back() != state) states_.push_back(state);
    known = static_cast<std::uint32_t>(states_.size() - 1);
    pending_.push_back(block);
    return;
  }
  if (states_[known] == state) return;
  State merged = states_[known];
  const std::int32_t height = merged.offset[cell::rsp];
  for_each_cell(state.followed,
                [&](Cell c) { merged.set(c, std::min(merged.offset[c], state.offset[c])); });
  merged.offset[cell::rsp] = std::max(height, state.offset[cell::rsp]);
  const bool is_raw = program_.image->format == Format::raw;
  merged.leftovers.merge(state.leftovers, is_raw);
  if (is_raw && height != state.offset[cell::rsp] && merged.leftovers.any())
    frame_.floor = anywhere;
  merged.exact &= state.exact && height == state.offset[cell::rsp];
  if (merged == states_[known]) return;
  if (++visits_[rank] >= max_visits) {
    // An address that keeps moving in a loop walks an array.
    visits_[rank] = max_visits;
    if (program_.image->format == Format::raw)
      frame_.floor = merged.followed == bit(cell::rsp) ? frame_.floor : anywhere;
    return;
  }
  known = static_cast<std::uint32_t>(states_.size());
  states_.push_back(merged);
  pending_.push_back(block);
}

void FrameAnalysis::visit(BlockId id) {
  const Block& block = program_.blocks[id];
  State state = states_[state_of_[block.rank]];
  std::uint32_t slot = first_slot(block);
  for (const InstructionId instruction : program_.ids(id)) {
    const std::uint32_t here = slot++;
    if (options_->ignore && options_->ignore(here)) continue;
    const Form& form = program_.form(instruction);
    const Cells touched = form.read_cells | form.written_cells;
    frame_.touches |=
        program_.instructions[instruction].has(Instruction::is_data) ? ~Cells{0} : touched;
    StackFact fact{.height = state.offset[cell::rsp], .exact = state.exact};
    if (form.memory.per_thread) {
      const std::int64_t field = program_.at(instruction).displacement();
      frame_.writes_handler_chain |= field == 0 && form.memory.written;
      frame_.finds_handler_chain |= field == 0 || field == thread_block_address;
    }
    reads_other_ |= form.accesses_other && (form.memory.read || !form.memory.written);
    const Cells relevant = options_->pointers == bit(cell::rbp) && !form.memory.written
                               ? form.written_cells & (state.followed | options_->pointers)
                               : touched & state.followed;
    if (relevant != 0 || (form.accesses_other && state.leftovers.any()))
      fact.reach = step(state, program_.at(instruction));
    if (!options_->facts.empty())
      options_->facts[here] = {fact.height, fact.exact,
                               std::min(fact.reach, options_->facts[here].reach)};
  }
  const std::int32_t height = state.offset[cell::rsp];
  if (block.exit == Block::Exit::ret) {
    frame_.returns_unbalanced |= height != 0;
    frame_.may_skip_caller |= height > 0 && state.called;
    // With the frame of the last call still in place, it is likelier that the call never returns.
    const bool is_off = state.exact && (height < 0 || (height > 0 && state.called));
    (height == state.height_at_call ? frame_.may_skip_caller : frame_.returns_elsewhere) |= is_off;
  }
  if (block.calls() && state.exact) state.height_at_call = height;
  if (block.calls() && (!at_call_ || at_call_->offset[cell::rsp] > height)) at_call_ = state;
  if (program_.image->format == Format::raw && state.leftovers.any() &&
      (block.exit == Block::Exit::ret || program_.jumps_out(block)))
    frame_.floor = std::min(frame_.floor, state.exact ? height : anywhere);
  frame_.jumps_with_frame |= block.jumps_to_pointer && state.exact && height < 0;
  program_.for_each_successor(block, [&](BlockId to) {
    const Block& successor = program_.blocks[to];
    // After a call that never returns, and perhaps padding, the next function begins.
    const bool follows_call = block.calls() || (to == block.next && height == state.height_at_call);
    if (successor.function == block.function && !(follows_call && successor.starts_function))
      arrive(to, state);
  });
}

Frame FrameAnalysis::run(FunctionId function, const Options& options) {
  const auto blocks = program_.blocks_of(function);
  options_ = &options;
  frame_ = {};
  escapes_ = reads_other_ = false;
  at_call_.reset();
  states_.clear();
  state_of_.assign(blocks.size(), none);
  visits_.assign(blocks.size(), 0);

  State entry;
  entry.offset.fill(nowhere);
  entry.set(cell::rsp, 0);
  if (options.all_written) entry.leftovers.assume_all_written();
  const auto enter = [&](BlockId id, const State& state) {
    for (arrive(id, state); !pending_.empty();) {
      const BlockId next = pending_.back();
      pending_.pop_back();
      visit(next);
    }
  };
  const auto is_new = [&](BlockId id) { return state_of_[program_.blocks[id].rank] == none; };
  for (const BlockId id : blocks)
    if (program_.blocks[id].called) enter(id, entry);
  // Landing pads find the frame in place, and lead on to split-off parts that look like functions.
  entry.called = false;
  for (const bool pads_only : {true, false}) {
    for (const BlockId id : blocks | std::views::filter(is_new)) {
      const Block& block = program_.blocks[id];
      if (pads_only && (!at_call_ || !block.entered || block.starts_function)) continue;
      State start = block.starts_function || !at_call_ ? entry : *at_call_;
      start.exact = block.starts_function;
      start.exact_frame &= block.starts_function || at_call_;
      enter(id, start);
    }
  }
  if (program_.image->format == Format::raw && escapes_ && reads_other_) frame_.floor = anywhere;
  return frame_;
}

}  // namespace malrefine::x86
