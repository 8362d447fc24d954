#include "prove/call_targets.h"

#include "base/parallel.h"
#include "x86/own_address.h"

namespace malrefine::prove {
namespace {

using namespace x86;

// An incremental linker puts one jump before a thunk.
constexpr unsigned max_thunk_jumps = 4;
constexpr unsigned max_junk_in_thunk = 64;

struct Value {
  enum class Kind : std::uint8_t { unknown, constant, from_slot };
  Address address = 0;  // the constant, or the slot that was read
  Kind kind = Kind::unknown;

  bool operator==(const Value&) const = default;
};

// The general registers, with the word on top of the stack in the place of rsp.
using State = std::array<Value, cell::xmm0>;

Cells lost_in_calls(const Image& image) {
  using namespace cell;
  const Cells always = bit(rax) | bit(rcx) | bit(rdx);
  if (image.arch == Arch::x86) return always;
  return always | bit(r8) | bit(r9) | bit(r10) | bit(r11) |
         (image.format == Format::elf ? bit(rsi) | bit(rdi) : 0);
}

class Targets {
 public:
  explicit Targets(const Analysis& analysis)
      : image_(*analysis.image),
        program_(analysis.program),
        roles_(analysis.proofs.roles),
        is_inner_(program_.block_count()),
        has_caller_(program_.block_count()) {
    for (BlockId id = 0; id < program_.block_count(); ++id) {
      const Block& block = program_.blocks[id];
      if (block.is_padding) continue;
      if (block.exit == Block::Exit::call) has_caller_[block.target] = true;
      program_.for_each_successor(block, [&](BlockId to) {
        const Block& next = program_.blocks[to];
        if (!next.called && (to == block.next || next.function == block.function))
          is_inner_[to] = true;
      });
    }
  }

  void find(FunctionId function, std::vector<CallTarget>& found) const {
    std::vector<State> states;
    for (const BlockId id : program_.blocks_of(function)) {
      const Block& block = program_.blocks[id];
      const Decoded transfer = program_.at(program_.last(id));
      const Form& form = *transfer.form;
      if (form.has_target()) {
        if (const Import* import = behind_thunk(block.target); import && !behind_thunk(id))
          found.push_back({id, Via::thunk, import});
      } else if (is_indirect(form) && !behind_thunk(id)) {
        const bool needs_registers = !form.memory.read || form.memory.has_registers();
        if (needs_registers && states.empty()) states = solve(function);
        const State state = needs_registers ? after(id, states[block.rank], false) : State{};
        if (const Import* import = import_in(read(transfer, form.operands[0], state)))
          found.push_back({id, form.memory.read ? Via::table : Via::reg, import});
      }
    }
  }

 private:
  static bool is_indirect(const Form& form) {
    return form.flow == Flow::indirect_call || form.flow == Flow::indirect_jump;
  }

  [[nodiscard]] bool is_idle(InstructionId id) const {
    return roles_[id] == Role::junk || roles_[id] == Role::padding || program_.form(id).landing;
  }

  // The first instruction of a block that does anything.
  [[nodiscard]] InstructionId first_busy(BlockId block) const {
    InstructionId id = program_.blocks[block].first;
    const InstructionId last = std::min(program_.last(block), id + max_junk_in_thunk);
    while (id < last && is_idle(id)) ++id;
    return id;
  }

  // The import to which the code at a block does nothing but jump.
  [[nodiscard]] const Import* behind_thunk(BlockId block) const {
    for (unsigned left = max_thunk_jumps; left > 0 && block != none && !is_inner_[block]; --left) {
      const Decoded first = program_.at(first_busy(block));
      if (first.form->flow == Flow::indirect_jump && first.form->memory.read) {
        State state{};
        // The PLT of position-independent 32-bit code finds the table in ebx.
        if (image_.arch == Arch::x86 && image_.global_offset_table != 0)
          state[cell::rbx] = constant(image_.global_offset_table);
        return import_in(read(first, first.form->operands[0], state));
      }
      // A function that only jumps on, and has no caller to be listed at, is listed itself.
      if (first.form->flow != Flow::jump || !has_caller_[block]) break;
      block = program_.blocks[block].target;
    }
    return nullptr;
  }

  [[nodiscard]] const Import* import_in(Value value) const {
    if (value.kind == Value::Kind::from_slot) return image_.import_at(value.address);
    const Position at =
        value.kind == Value::Kind::constant ? program_.space.position_of(value.address) : none;
    const auto blocks = program_.blocks.first(program_.block_count());
    const auto start = [&](const Block& block) {
      return program_.instructions[block.first].position;
    };
    const auto block = std::ranges::lower_bound(blocks, at, {}, start);
    if (block == blocks.end() || start(*block) != at) return nullptr;
    return behind_thunk(static_cast<BlockId>(block - blocks.begin()));
  }

  [[nodiscard]] Value constant(Address address) const {
    return {program_.space.wrap(address), Value::Kind::constant};
  }

  [[nodiscard]] Value plus(Value value, Address offset) const {
    return value.kind == Value::Kind::constant ? constant(value.address + offset) : Value{};
  }

  [[nodiscard]] bool is_word_register(const Operand& operand) const {
    return operand.kind == Operand::Kind::reg && operand.reg < cell::xmm0 &&
           operand.reg != cell::rsp && operand.width == 8 * image_.word_size();
  }

  [[nodiscard]] Value address_in(const Decoded& instruction, const State& state) const {
    const MemoryOperand& memory = instruction.form->memory;
    if (memory.per_thread || memory.index != cell::none || memory.base == cell::rsp ||
        memory.address_width != 8 * image_.word_size())
      return {};
    return plus(memory.base == cell::none ? constant(0) : state.at(memory.base),
                instruction.memory_offset());
  }

  [[nodiscard]] Value read(const Decoded& instruction, const Operand& operand,
                           const State& state) const {
    if (is_word_register(operand)) return state[operand.reg];
    if (operand.kind == Operand::Kind::immediate) return constant(instruction.immediate());
    const MemoryOperand& memory = instruction.form->memory;
    if (!memory.read || memory.size != image_.word_size()) return {};
    const Value slot = address_in(instruction, state);
    return slot.kind == Value::Kind::constant ? Value{slot.address, Value::Kind::from_slot}
                                              : Value{};
  }

  // What an instruction leaves in its first operand.
  [[nodiscard]] Value result_of(const Decoded& instruction, const State& state) const {
    const auto& [target, source, third] = instruction.form->operands;
    switch (instruction.form->op) {
      case Op::move:
        return read(instruction, source, state);
      case Op::lea:
        return address_in(instruction, state);
      case Op::pop:
        return state[cell::rsp];
      case Op::add:
        if (source.kind != Operand::Kind::immediate) return {};
        return plus(state[target.reg], instruction.immediate());
      default:
        return {};
    }
  }

  static void forget(State& state, Cells cells) {
    for_each_cell(cells % bit(cell::xmm0), [&](Cell c) { state[c] = {}; });
  }

  void return_from(const Block& call, Address next, State& state) const {
    Cells lost = lost_in_calls(image_);
    if (call.exit == Block::Exit::call) {
      const Decoded first = program_.at(first_busy(call.target));
      const bool is_brief = program_.blocks[call.target].exit == Block::Exit::ret &&
                            program_.end(call.target) - first_busy(call.target) == 2;
      if (is_brief && loads_return_address(first) && is_word_register(first.form->operands[0])) {
        state[first.form->operands[0].reg] = constant(next);
        return;
      }
      lost &= program_.functions[program_.blocks[call.target].function].touches;
    }
    forget(state, lost);
  }

  // At the end of a block, or before its last instruction.
  [[nodiscard]] State after(BlockId block, State state, bool with_last) const {
    const InstructionId end = program_.end(block) - (with_last ? 0 : 1);
    for (InstructionId id = program_.blocks[block].first; id < end; ++id) {
      if (is_idle(id)) continue;
      const Decoded instruction = program_.at(id);
      const Form& form = *instruction.form;
      const bool sets_register = is_word_register(form.operands[0]) &&
                                 (form.written_cells & bit(form.operands[0].reg)) != 0;
      const Value result = sets_register ? result_of(instruction, state) : Value{};
      if (form.flow == Flow::call || form.flow == Flow::indirect_call) {
        return_from(program_.blocks[block], instruction.end(), state);
      } else {
        forget(state, form.written_cells);
      }
      if (sets_register) state[form.operands[0].reg] = result;
      state[cell::rsp] = form.op == Op::push_address ? constant(instruction.end()) : Value{};
    }
    return state;
  }

  // The state at the start of each block, by rank. A value can only be lost, which bounds the work.
  [[nodiscard]] std::vector<State> solve(FunctionId function) const {
    const auto members = program_.blocks_of(function);
    std::vector<State> states(members.size());
    std::vector<bool> is_reached(members.size()), is_queued(members.size());
    std::vector<BlockId> queue;
    const auto arrive = [&](BlockId id, const State& state) {
      const std::uint32_t rank = program_.blocks[id].rank;
      State merged = state;
      for (std::size_t c = 0; c < merged.size() && is_reached[rank]; ++c)
        if (merged[c] != states[rank][c]) merged[c] = {};
      if (is_reached[rank] && merged == states[rank]) return;
      states[rank] = merged;
      is_reached[rank] = true;
      if (!is_queued[rank]) queue.push_back(id);
      is_queued[rank] = true;
    };
    for (const BlockId id : members) {
      const Block& block = program_.blocks[id];
      if (!block.is_padding && !is_inner_[id]) arrive(id, {});
    }
    while (!queue.empty()) {
      const BlockId id = queue.back();
      queue.pop_back();
      const Block& block = program_.blocks[id];
      is_queued[block.rank] = false;
      const State state = after(id, states[block.rank], true);
      program_.for_each_successor(block, [&](BlockId to) {
        if (program_.blocks[to].function == function) arrive(to, state);
      });
    }
    return states;
  }

  const Image& image_;
  const Program& program_;
  const Zeroed<Role>& roles_;
  std::vector<bool> is_inner_;  // for each block: its own function runs or jumps into it
  std::vector<bool> has_caller_;
};

}  // namespace

std::vector<CallTarget> find_call_targets(const Analysis& analysis) {
  if (analysis.image->imports.empty()) return {};
  const Targets targets(analysis);
  std::vector<std::vector<CallTarget>> found(analysis.program.functions.size());
  parallel_each(found.size(), 64, [&](std::size_t function) {
    targets.find(static_cast<FunctionId>(function), found[function]);
  });
  auto all = found | std::views::join | std::ranges::to<std::vector>();
  std::ranges::sort(all, {}, &CallTarget::block);
  return all;
}

}  // namespace malrefine::prove
