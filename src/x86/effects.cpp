// What an instruction reads and writes: Zydis's operand tables, and the one place that corrects
// them where they are not safe for a proof.
#include <algorithm>

#include "x86/zydis.h"

namespace malrefine::x86 {
namespace {

constexpr ZydisAccessedFlagsMask status_mask = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF |
                                               ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF |
                                               ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;

Locations status_of(ZydisAccessedFlagsMask mask) {
  Locations flags;
  Cell flag = cell::cf;
  for (auto left = status_mask; left != 0; left &= left - 1, ++flag)
    if ((mask & left & -left) != 0) flags |= Locations::of(flag);
  return flags;
}

Locations read_by(Operand reg, bool wide) {
  if (reg.reg == cell::none) return {};
  if (reg.width == 8) return Locations::of(reg.reg, reg.low_bit == 0 ? 0b0001 : 0b0010);
  if (reg.width == 16) return Locations::of(reg.reg, 0b0011);
  return Locations::of(reg.reg, reg.width == 32 && wide ? 0b0111 : 0b1111);
}

// Writing 32 bits clears the 32 above them.
Locations written_by(Operand reg) { return read_by(reg, false); }

bool is_modelled(const ZydisView& view, const Form& form) {
  const auto& info = view.info;
  // No test can map the memory that 16-bit addresses reach.
  if (info.address_width == 16 && form.accesses_other) return false;
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_PAUSE:  // with REX.B, AMD runs it as `xchg r8, rax`
      return info.raw.rex.B == 0;
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_LEAVE:
    case ZYDIS_MNEMONIC_XLAT:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
      return true;
    // These reach registers that Zydis does not list, or fault by design.
    case ZYDIS_MNEMONIC_FXSAVE:
    case ZYDIS_MNEMONIC_FXSAVE64:
    case ZYDIS_MNEMONIC_FXRSTOR:
    case ZYDIS_MNEMONIC_FXRSTOR64:
    case ZYDIS_MNEMONIC_VZEROALL:
    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_STI:
      return false;
    default:
      break;
  }
  switch (info.meta.category) {
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_MISC:
    case ZYDIS_CATEGORY_SEGOP:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SYSTEM:
      return false;
    // The reserved forms become real instructions on later processors.
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
      return info.opcode == 0x90 || info.opcode == 0x1f;
    default:
      break;
  }
  const auto is_special = [](const ZydisDecodedOperand& operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return false;
    const auto kind = ZydisRegisterGetClass(operand.reg.value);
    return kind == ZYDIS_REGCLASS_SEGMENT || kind == ZYDIS_REGCLASS_CONTROL ||
           kind == ZYDIS_REGCLASS_DEBUG;
  };
  if (std::ranges::any_of(view.operands(), is_special)) return false;
  switch (info.meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
    case ZYDIS_ISA_EXT_X87:
    case ZYDIS_ISA_EXT_MMX:
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
    case ZYDIS_ISA_EXT_SSE3:
    case ZYDIS_ISA_EXT_SSSE3:
    case ZYDIS_ISA_EXT_SSE4:
    case ZYDIS_ISA_EXT_AVX:
    case ZYDIS_ISA_EXT_AVX2:
    case ZYDIS_ISA_EXT_FMA:
    case ZYDIS_ISA_EXT_BMI1:
    case ZYDIS_ISA_EXT_BMI2:
    case ZYDIS_ISA_EXT_LZCNT:
    case ZYDIS_ISA_EXT_MOVBE:
    case ZYDIS_ISA_EXT_AES:
    case ZYDIS_ISA_EXT_PCLMULQDQ:
      return true;
    default:
      return false;
  }
}

bool is_shift(const ZydisView& view) {
  const auto category = view.info.meta.category;
  return category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE;
}

// The count of a shift or rotation as the processor masks it, unless it is in cl.
std::optional<std::uint64_t> shift_count(const ZydisView& view) {
  const auto& count = view.operand.at(view.info.operand_count_visible - 1);
  if (count.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
  return count.imm.value.u & (view.info.operand_width == 64 ? 63 : 31);
}

// Whether the registers that Zydis lists as written may keep some of their old value.
bool may_keep_destination(const ZydisView& view) {
  switch (view.info.mnemonic) {
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    // Older processors run these two as bsf and bsr.
    case ZYDIS_MNEMONIC_TZCNT:
    case ZYDIS_MNEMONIC_LZCNT:
    case ZYDIS_MNEMONIC_CMPXCHG:
    case ZYDIS_MNEMONIC_CMPXCHG8B:
    case ZYDIS_MNEMONIC_CMPXCHG16B:
      return true;
    default:
      return view.info.meta.category == ZYDIS_CATEGORY_STRINGOP;
  }
}

void add_register(const ZydisView& view, const ZydisDecodedOperand& operand, Form& form) {
  const Operand reg = register_operand(operand.reg.value);
  const Locations whole = written_by(reg);
  const Locations named = read_by(reg, view.info.stack_width == 64);
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) form.reads |= named;
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) return;
  form.writes |= whole;
  const bool partly = reg.reg >= cell::xmm0 && form.op != Op::move && form.op != Op::shuffle;
  const bool always = (operand.actions & ZYDIS_OPERAND_ACTION_WRITE) != 0;
  if (form.op == Op::select) {
    form.reads |= named;  // a 32-bit cmov clears the upper half even when it does not move
  } else if (partly || !always || may_keep_destination(view)) {
    form.reads |= whole;
  }
  form.kills |= whole;
}

void add_memory(const ZydisView& view, const ZydisDecodedOperand& operand, Form& form) {
  const Operand base = register_operand(operand.mem.base);
  const Operand index = register_operand(operand.mem.index);
  const bool wide = view.info.stack_width == 64;
  const Locations used = read_by(base, wide) | read_by(index, wide);
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
    // The low bits of a sum depend only on the low bits of its terms.
    form.reads |=
        view.info.operand_width == 64 || !wide ? used : used - Locations{0x8888'8888'8888'8888};
    return;
  }
  form.reads |= used;
  form.pointers |= static_cast<std::uint16_t>(used.cells());
  // With a register as its bit number, `bt` reaches any distance from its operand.
  const bool unbounded = view.info.meta.category == ZYDIS_CATEGORY_BITBYTE &&
                         view.operand[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
  const bool on_stack =
      base.reg == cell::rsp && base.width == view.info.stack_width && index.reg == cell::none &&
      !unbounded && operand.mem.segment != ZYDIS_REGISTER_FS &&
      operand.mem.segment != ZYDIS_REGISTER_GS && operand.mem.segment != ZYDIS_REGISTER_CS;
  if (on_stack) {
    form.accesses_stack = true;
  } else {
    form.accesses_other = true;
  }
  // Zydis omits that cmps and scas advance their pointers.
  if (view.info.meta.category == ZYDIS_CATEGORY_STRINGOP) {
    form.writes |= written_by(base);
    form.reads |= written_by(base);
  }
}

void add_flags(const ZydisView& view, Form& form) {
  const auto mnemonic = view.info.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_VPTEST || mnemonic == ZYDIS_MNEMONIC_VTESTPS ||
      mnemonic == ZYDIS_MNEMONIC_VTESTPD) {
    // Zydis lists only CF and ZF, but the other four are cleared.
    form.writes |= status_flags;
    form.kills |= status_flags;
    return;
  }
  if (view.info.cpu_flags == nullptr) return;
  const ZydisAccessedFlags& flags = *view.info.cpu_flags;
  const auto defined = flags.modified | flags.set_0 | flags.set_1;
  form.reads |= status_of(flags.tested);
  const auto count = is_shift(view) ? shift_count(view) : std::optional<std::uint64_t>{1};
  if (count == 0) return;
  form.writes |= status_of(defined | flags.undefined);
  if (((defined | flags.undefined) & ~status_mask) != 0) form.writes |= system_flags;

  // An undefined flag survives on some processors, so it is not killed.
  const bool repeats =
      view.has(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
  if (!count || repeats || *count >= view.info.operand_width) return;
  // On an unmasked exception `fcomi` leaves the flags, and only the next x87 instruction faults.
  if (view.info.meta.isa_ext == ZYDIS_ISA_EXT_X87) return;
  form.kills |= status_of(defined);
  if (mnemonic == ZYDIS_MNEMONIC_TZCNT || mnemonic == ZYDIS_MNEMONIC_LZCNT)
    form.kills -= Locations::of(cell::cf);  // undefined where they run as bsf and bsr
  if (*count > 1) form.kills -= Locations::of(cell::of);
  if (form.op == Op::bit_and || form.op == Op::bit_or || form.op == Op::bit_xor ||
      mnemonic == ZYDIS_MNEMONIC_TEST)
    form.kills |= form.writes & Locations::of(cell::af);  // every processor clears it
}

}  // namespace

Operand register_operand(ZydisRegister reg) {
  const auto id = static_cast<Cell>(ZydisRegisterGetId(reg));
  const auto make = [](unsigned c, std::uint8_t width, std::uint8_t low_bit = 0) {
    return Operand{Operand::Kind::reg, static_cast<Cell>(c), low_bit, width};
  };
  switch (ZydisRegisterGetClass(reg)) {
    case ZYDIS_REGCLASS_GPR8:  // in the order al to bl, ah to bh, spl to r15b
      return id < 4 ? make(id, 8) : make(id - 4, 8, id < 8 ? 8 : 0);
    case ZYDIS_REGCLASS_GPR16:
      return make(id, 16);
    case ZYDIS_REGCLASS_GPR32:
      return make(id, 32);
    case ZYDIS_REGCLASS_GPR64:
      return make(id, 64);
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
      return id < 16 ? make(cell::xmm0 + id, 128) : Operand{};
    default:
      return {};
  }
}

void add_effects(const ZydisView& view, Form& form) {
  if (form.op == Op::nop) return;  // its operands are never touched
  for (const auto& operand : view.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(view, operand, form);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory(view, operand, form);
  }
  add_flags(view, form);
  if (view.info.mnemonic == ZYDIS_MNEMONIC_XLAT) form.reads |= Locations::of(cell::rax, 1);
  // A 16-bit `leave` also sets all of rsp.
  if (view.info.mnemonic == ZYDIS_MNEMONIC_LEAVE) form.writes |= stack_pointer;
  if (form.op == Op::flip_carry) form.reads |= Locations::of(cell::cf);

  const bool zeroes = (form.op == Op::bit_xor || form.op == Op::sub) &&
                      form.operands[0].kind == Operand::Kind::reg &&
                      form.operands[0] == form.operands[1];
  if (zeroes) form.reads = {};

  form.kills -= stack_pointer | system_flags;
  form.barrier = form.flow == Flow::stop || !is_modelled(view, form);
  if (form.barrier) {
    form.reads = everything;
    form.kills = {};
  }
}

}  // namespace malrefine::x86
