#include "inputs.h"

#include <algorithm>
#include <cstring>
#include <ranges>

namespace malrefine::x86 {

Inputs::Inputs(Arch arch)
    : arch_(arch), word_mask_(arch == Arch::x64 ? ~std::uint64_t{0} : 0xffff'ffff) {
  for (int i = 0; i < 64; ++i) pool_.push_back(any_state());
}

Wide Inputs::wide_number() {
  const Wide high = random_.number();
  return high << 64 | random_.number();
}

State Inputs::any_state() {
  State state;
  for (std::size_t at = 0; at < page_size; at += 8) {
    const std::uint64_t value = random_.number();
    std::memcpy(&state.memory[at], &value, 8);
  }
  for (Wide& value : state.xmm) value = wide_number();
  Untracked& other = state.untracked;
  for (Wide& value : other.ymm_high) value = wide_number();
  for (Wide& value : other.x87) {
    const Wide near_one = Wide{0x3ff8 + random_.below(16)} << 64 | Wide{1} << 63;
    value = random_.one_in(4) ? Samples::truncate(wide_number(), 80) : near_one | random_.number();
  }
  other.x87_tags = random_.one_in(2) ? 0x7f : random_.byte();
  if (random_.one_in(4)) other.x87_control &= ~0x3f;  // exceptions are unmasked
  other.mxcsr |= random_.below(4) << 13;              // rounding
  return state;
}

// Sets the registers of a memory operand so that it lies near the middle of the data page.
void Inputs::aim(const ZydisView& view, const ZydisDecodedOperand& operand, State& state) {
  const auto set = [&](Operand reg, std::uint64_t value) {
    const auto named = static_cast<std::uint64_t>(Samples::constant(~std::uint64_t{0}, reg.width));
    state.general[reg.reg] = (state.general[reg.reg] & ~named) | (value & named);
  };
  // Some kernels punish a locked access across two cache lines.
  const bool locked = view.has(ZYDIS_ATTRIB_HAS_LOCK) || view.info.mnemonic == ZYDIS_MNEMONIC_XCHG;
  Address target = data_page + (page_size / 2) - 512 + (Address{32} * random_.below(32));
  if (!locked && random_.one_in(4)) target += random_.below(32);

  const Operand base = register_operand(operand.mem.base);
  const Operand index = register_operand(operand.mem.index);
  if (index.reg != cell::none) {
    const std::uint64_t steps =
        base.reg == cell::none ? std::uint64_t{32} * random_.below(4) : random_.number();
    set(index, steps);
    target -= steps * operand.mem.scale;
  }
  if (base.reg != cell::none) set(base, target - operand.mem.disp.value);
}

State Inputs::make(const ZydisView& view, const Form& form) {
  State state = random_.pick(pool_);
  for (std::uint64_t& value : state.general) value = random_.number() & word_mask_;
  state.flags |= random_.bits() & (status_mask | direction_flag);
  if (random_.one_in(8)) {  // comparisons find their operands equal
    state.general.fill(state.general[0]);
    state.xmm.fill(state.xmm[0]);
  }
  // Hidden operands come last. Where one shares rsp with a visible one, the visible one decides.
  for (const auto& operand : view.operands() | std::views::reverse) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM)
      continue;
    if (!form.pure || register_operand(operand.mem.base).reg == cell::rsp)
      aim(view, operand, state);
  }
  if (view.has(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
    state.general[cell::rcx] &= view.info.address_width == 32 ? 0xffff'ffff'0000'0003 : 3;
  if (form.op == Op::pop_flags) {
    for (unsigned i = 0; i < 4; ++i)
      state.memory.at(state.general[cell::rsp] - data_page + i) &= ~(trapping_flags >> (8 * i));
  }
  return state;
}

State Inputs::vary(const State& state, Locations varied) {
  State other = state;
  const bool invert = random_.one_in(2);
  for_each_cell(varied.cells() & cells_of(arch_), [&](Cell c) {
    const Wide flips = invert ? ~Wide{0} : Wide{random_.bits()} * ~std::uint64_t{0};
    const Wide exists = c < cell::xmm0 ? word_mask_ : ~Wide{0};
    other.set(c, state.get(c) ^ (flips & exists & bits_of(varied, c)));
  });
  return other;
}

}  // namespace malrefine::x86
