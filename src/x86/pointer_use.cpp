#include "x86/pointer_use.h"

#include <bitset>
#include <ranges>

#include "x86/execute.h"
#include "x86/imports.h"
#include "x86/own_address.h"
#include "x86/samples.h"

namespace malrefine::x86 {
namespace {

using SampledValue = Samples::Value;

constexpr unsigned max_use_steps = 192;

// Unknown values are zero, so that the pointer plus an unknown index is still the pointer. It is
// replaced by a token, so that no other number can be mistaken for it.
constexpr std::uint64_t token = 0x5b5b'0000, token_reach = 1 << 20;
constexpr std::uint64_t stack_top = 0x7e00'0000, frame_top = 0x7d00'0000;

class Follower {
 public:
  Follower(const Survey& survey, const Mention& mention)
      : survey_(survey), mention_(mention), address_(survey.space.at(mention.target).address) {}

  PointerUse run() {
    State first{.machine = {domain_, survey_.image.arch}};
    first.machine.set(cell::rsp, stack_top);
    first.machine.set(cell::rbp, frame_top);
    plant(first);
    pending_.push_back(first);
    while (!pending_.empty()) {
      State state = pending_.back();
      pending_.pop_back();
      while (state.at != none && seen_.size() < max_use_steps && holds_pointer(state)) {
        if (maybe_seen_[state.at % maybe_seen_.size()] && std::ranges::contains(seen_, state.at))
          break;
        maybe_seen_[state.at % maybe_seen_.size()] = true;
        seen_.push_back(state.at);
        state.at = step(state);
      }
    }
    return std::move(use_);
  }

 private:
  struct State {
    Machine<Samples> machine;
    Position at = none;
    Cells holders = 0;  // registers
    bool in_callee = false;
  };

  static bool is_pointer(SampledValue value) {
    return value - (token - token_reach) < SampledValue{2} * token_reach;
  }

  void note(std::vector<Position>& list, SampledValue value) const {
    if (!is_pointer(value)) return;
    const Position at = survey_.space.position_of(address_ + static_cast<Address>(value) - token);
    if (at != none) list.push_back(at);
  }

  void plant(State& state) {
    const Decoded source = survey_.decode(mention_.source);
    const Form& form = *source.form;
    auto& machine = state.machine;
    state.at = form.flow == Flow::call ? survey_.space.position_of(source.target())
                                       : mention_.source + form.length;
    const Operand& to = form.operands[0];
    if (const Decoded first = form.flow == Flow::call ? survey_.decode(state.at) : Decoded{};
        loads_return_address(first)) {
      State& caller = pending_.emplace_back(state);
      caller.at = mention_.target;
      caller.machine.set(first.form->operands[0].reg, token);
      caller.holders = bit(first.form->operands[0].reg) & 0xffff;
      state.in_callee = true;
    }
    if (form.flow == Flow::call || form.op == Op::push || form.op == Op::push_address) {
      machine.store(stack_top, machine.word(), token);
    } else if (to.kind == Operand::Kind::reg) {
      machine.set(to.reg, token);
      state.holders = bit(to.reg);
    } else if (form.memory.base == cell::rsp || form.memory.base == cell::rbp) {
      machine.store(machine.get(form.memory.base) + source.displacement(), to.width, token);
    }
  }

  static bool holds_pointer(const State& state) {
    return state.holders != 0 ||
           std::ranges::any_of(state.machine.slots(), is_pointer, &Machine<Samples>::Slot::value);
  }

  void note_arguments(State& state, const Form& form) {
    auto& machine = state.machine;
    const Image& image = survey_.image;
    if (image.arch == Arch::x86 && !form.system_call) {
      for (const unsigned offset : {0, 4})
        note(use_.read, machine.load(machine.get(cell::rsp) + offset, 32));
      return;
    }
    const Cells arguments = image.arch == Arch::x86      ? bit(cell::rbx) | bit(cell::rcx)
                            : image.format == Format::pe ? bit(cell::rcx) | bit(cell::rdx)
                                                         : bit(cell::rdi) | bit(cell::rsi);
    for_each_cell(arguments & state.holders, [&](Cell c) { note(use_.read, machine.get(c)); });
  }

  // Looks into a direct callee on the side, and goes on as if the call had returned.
  void call(State& state, const Decoded& instruction) {
    auto& machine = state.machine;
    const SampledValue top = machine.get(cell::rsp);
    const unsigned word = machine.word();
    if (const Import* import = import_reached(survey_, instruction)) {
      if (reads_bytes(*import)) note_arguments(state, *instruction.form);
    } else if (instruction.form->has_target()) {
      State& callee = pending_.emplace_back(state);
      callee.at = survey_.space.position_of(instruction.target());
      callee.in_callee = true;
      callee.machine.set(cell::rsp, top - (word / 8));
    }
    Cells lost = bit(cell::rax) | bit(cell::rcx) | bit(cell::rdx) | (Cells{0xf} << cell::r8);
    if (word == 64 && survey_.image.format != Format::pe) lost |= bit(cell::rsi) | bit(cell::rdi);
    machine.scramble(lost);
    state.holders &= ~lost;
    if (word == 32) machine.drop_slots([&](const auto& slot) { return slot.address - top < 16; });
  }

  // Returns where the path goes on.
  Position step(State& state) {
    const Decoded instruction = survey_.decode(state.at);
    if (instruction.form == nullptr) return none;
    const Form& form = *instruction.form;
    auto& machine = state.machine;
    const Position next =
        (survey_.span(state.at) & Survey::continues) != 0 ? state.at + form.length : none;

    if ((form.pointers & state.holders) != 0) {
      const Cell holder = static_cast<Cell>(std::countr_zero(form.pointers & state.holders));
      const SampledValue address = machine.get(holder) + instruction.displacement();
      note(use_.read, Samples::truncate(address, machine.word()));
    }
    if (form.system_call) note_arguments(state, form);
    if (form.flow == Flow::next) {
      execute(machine, instruction);
      for_each_cell(form.written_cells & 0xffff, [&](Cell c) {
        state.holders =
            is_pointer(machine.get(c)) ? state.holders | bit(c) : state.holders & ~bit(c);
      });
      // Stores of other values would crowd the pointer out, and unknown memory is zero anyway.
      if (form.memory.written || form.accesses_stack)
        machine.drop_slots([](const auto& slot) { return !is_pointer(slot.value); });
      return form.system_call ? state.at + form.length : next;
    }
    if (form.flow == Flow::stop) return none;
    if (!form.has_target() && (form.flow != Flow::ret || !state.in_callee))
      note(use_.entered, destination(machine, instruction));
    if (form.flow == Flow::call || form.flow == Flow::indirect_call) {
      call(state, instruction);
      return next;
    }
    if (!form.has_target()) return none;
    const Position target = survey_.space.position_of(instruction.target());
    if (form.flow == Flow::jump) {
      const Import* import = import_behind(survey_, target);
      if (import != nullptr && reads_bytes(*import) && machine.word() == 64)
        note_arguments(state, form);
      return target;
    }
    pending_.emplace_back(state).at = target;
    return next;
  }

  const Survey& survey_;
  const Mention& mention_;
  Address address_;
  Samples domain_{Samples::Unknowns::zero};
  std::vector<State> pending_;
  std::vector<Position> seen_;
  std::bitset<2048> maybe_seen_;
  PointerUse use_;
};

}  // namespace

PointerUse follow_pointer(const Survey& survey, const Mention& mention) {
  return Follower(survey, mention).run();
}

bool exits(const Survey& survey, Position system_call) {
  if (survey.image.format == Format::pe) return false;
  std::vector<Position> before;
  for (Position at = system_call; before.size() < 16 && !survey.has(at, mark::leader);) {
    at = survey.previous(at);
    if (at == none) break;
    before.push_back(at);
  }
  Samples domain;
  Machine machine(domain, survey.image.arch);
  for (const Position at : before | std::views::reverse) execute(machine, survey.decode(at));
  const SampledValue number = machine.get(cell::rax);
  return survey.image.arch == Arch::x64 ? number == 60 || number == 231
                                        : number == 1 || number == 252;
}

}  // namespace malrefine::x86
