// Classifies an instruction: where control goes, what it computes, and whether it may be junk.
#include "x86/form.h"

#include <algorithm>

#include "x86/zydis.h"

namespace malrefine::x86 {
namespace {

Flow flow_of(const ZydisView& view) {
  const auto& info = view.info;
  const bool direct = info.raw.imm[0].is_relative != 0;
  // Intel and AMD disagree on what an operand-size prefix does to a branch.
  const bool narrow = view.has(ZYDIS_ATTRIB_HAS_OPERANDSIZE) &&
                      !(view.has(ZYDIS_ATTRIB_HAS_REX) && info.raw.rex.W != 0);
  const bool plain = !narrow && info.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return !plain ? Flow::stop : direct ? Flow::jump : Flow::indirect_jump;
    case ZYDIS_MNEMONIC_CALL:
      return !plain ? Flow::stop : direct ? Flow::call : Flow::indirect_call;
    case ZYDIS_MNEMONIC_RET:
      return plain ? Flow::ret : Flow::stop;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
      return Flow::stop;
    case ZYDIS_MNEMONIC_INT:  // 0x29 is Windows's __fastfail
      return info.raw.imm[0].value.u == 0x29 ? Flow::stop : Flow::next;
    default:
      return !direct ? Flow::next : plain ? Flow::branch : Flow::stop;
  }
}

struct Meaning {
  Op op = Op::unknown;
  std::uint8_t lane = 0;
};

// The instructions that have no effect beyond their operands and flags, and so may be junk.
std::optional<Meaning> meaning_of(const ZydisView& view) {
  const auto& info = view.info;
  const auto is = [](Op op, std::uint8_t lane = 0) { return Meaning{op, lane}; };
  if (info.meta.category == ZYDIS_CATEGORY_CMOV) return is(Op::select);
  if (info.meta.category == ZYDIS_CATEGORY_SETCC) return is(Op::unknown);
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
      return info.opcode == 0x90 || info.opcode == 0x1f ? std::optional(is(Op::nop)) : std::nullopt;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
      return is(Op::move);
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CBW:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
      return is(Op::move_signed);
    case ZYDIS_MNEMONIC_LEA:
      return is(Op::lea);
    case ZYDIS_MNEMONIC_XCHG:
      return is(Op::exchange);
    case ZYDIS_MNEMONIC_XADD:
      return is(Op::exchange_add);
    case ZYDIS_MNEMONIC_ADD:
      return is(Op::add);
    case ZYDIS_MNEMONIC_SUB:
      return is(Op::sub);
    case ZYDIS_MNEMONIC_CMP:
      return is(Op::compare);
    case ZYDIS_MNEMONIC_INC:
      return is(Op::inc);
    case ZYDIS_MNEMONIC_DEC:
      return is(Op::dec);
    case ZYDIS_MNEMONIC_NEG:
      return is(Op::neg);
    case ZYDIS_MNEMONIC_IMUL:
      return is(info.operand_count_visible == 3 ? Op::multiply : Op::unknown);
    case ZYDIS_MNEMONIC_NOT:
      return is(Op::bit_not);
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
      return is(Op::bit_xor);
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_PAND:
    case ZYDIS_MNEMONIC_ANDPS:
    case ZYDIS_MNEMONIC_ANDPD:
      return is(Op::bit_and);
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_POR:
    case ZYDIS_MNEMONIC_ORPS:
    case ZYDIS_MNEMONIC_ORPD:
      return is(Op::bit_or);
    case ZYDIS_MNEMONIC_BTC:
      return is(Op::bit_flip);
    case ZYDIS_MNEMONIC_SHL:
      return is(Op::shift_left);
    case ZYDIS_MNEMONIC_SHR:
      return is(Op::shift_right);
    case ZYDIS_MNEMONIC_ROL:
      return is(Op::rotate_left);
    case ZYDIS_MNEMONIC_ROR:
      return is(Op::rotate_right);
    case ZYDIS_MNEMONIC_RCL:
      return is(Op::carry_left);
    case ZYDIS_MNEMONIC_RCR:
      return is(Op::carry_right);
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD:
      return is(Op::shift_other);
    case ZYDIS_MNEMONIC_BSWAP:
      return is(info.operand_width == 16 ? Op::unknown : Op::byte_swap);
    case ZYDIS_MNEMONIC_PUSH:
      return is(Op::push);
    case ZYDIS_MNEMONIC_POP:
      return is(Op::pop);
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
      return is(Op::push_flags);
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
      return is(Op::pop_flags);
    case ZYDIS_MNEMONIC_PUSHA:
    case ZYDIS_MNEMONIC_PUSHAD:
      return is(Op::push_all);
    case ZYDIS_MNEMONIC_POPA:
    case ZYDIS_MNEMONIC_POPAD:
      return is(Op::pop_all);
    case ZYDIS_MNEMONIC_LAHF:
      return is(Op::load_flags);
    case ZYDIS_MNEMONIC_SAHF:
      return is(Op::store_flags);
    case ZYDIS_MNEMONIC_CMC:
      return is(Op::flip_carry);
    case ZYDIS_MNEMONIC_PADDB:
      return is(Op::lane_add, 8);
    case ZYDIS_MNEMONIC_PADDW:
      return is(Op::lane_add, 16);
    case ZYDIS_MNEMONIC_PADDD:
      return is(Op::lane_add, 32);
    case ZYDIS_MNEMONIC_PADDQ:
      return is(Op::lane_add, 64);
    case ZYDIS_MNEMONIC_PSUBB:
      return is(Op::lane_sub, 8);
    case ZYDIS_MNEMONIC_PSUBW:
      return is(Op::lane_sub, 16);
    case ZYDIS_MNEMONIC_PSUBD:
      return is(Op::lane_sub, 32);
    case ZYDIS_MNEMONIC_PSUBQ:
      return is(Op::lane_sub, 64);
    case ZYDIS_MNEMONIC_PSLLW:
    case ZYDIS_MNEMONIC_PSLLD:
    case ZYDIS_MNEMONIC_PSLLQ:
    case ZYDIS_MNEMONIC_PSRLW:
    case ZYDIS_MNEMONIC_PSRLD:
    case ZYDIS_MNEMONIC_PSRLQ:
    case ZYDIS_MNEMONIC_PSLLDQ:
    case ZYDIS_MNEMONIC_PSRLDQ:
      return is(Op::lane_shift);
    case ZYDIS_MNEMONIC_PSHUFD:
      return is(Op::shuffle);
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTS:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    case ZYDIS_MNEMONIC_CWD:
    case ZYDIS_MNEMONIC_CDQ:
    case ZYDIS_MNEMONIC_CQO:
    case ZYDIS_MNEMONIC_STC:
    case ZYDIS_MNEMONIC_CLC:
    case ZYDIS_MNEMONIC_AAA:
    case ZYDIS_MNEMONIC_AAS:
    case ZYDIS_MNEMONIC_DAA:
    case ZYDIS_MNEMONIC_DAS:
      return is(Op::unknown);
    default:
      return std::nullopt;
  }
}

bool is_unusual(const ZydisView& view) {
  const auto& info = view.info;
  switch (info.meta.category) {
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_DECIMAL:
    case ZYDIS_CATEGORY_SEGOP:
    case ZYDIS_CATEGORY_SYSRET:
      return true;
    default:
      break;
  }
  switch (info.mnemonic) {
    case ZYDIS_MNEMONIC_ARPL:
    case ZYDIS_MNEMONIC_BOUND:
    case ZYDIS_MNEMONIC_INTO:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_SALC:
    case ZYDIS_MNEMONIC_CLI:
    case ZYDIS_MNEMONIC_STI:
      return true;
    case ZYDIS_MNEMONIC_ADD:  // zeros
      return info.opcode == 0 && info.raw.modrm.mod == 0 && info.raw.modrm.rm == 0;
    default:
      return info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
  }
}

// Returns whether `Form` can express the operands that matter.
bool add_operands(const ZydisView& view, Form& form) {
  bool expressible = true;
  // cbw and its relatives have only hidden operands.
  const unsigned count = form.op == Op::move_signed ? 2 : view.info.operand_count_visible;
  for (unsigned i = 0; i < count; ++i) {
    const auto& from = view.operand.at(i);
    Operand to{.width = static_cast<std::uint8_t>(std::min<unsigned>(from.size, 128))};
    if (from.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const auto size = to.width;
      to = register_operand(from.reg.value);
      if (i > 0 && to.width == 128) to.width = size;  // movd and movq read the low bits only
      expressible &= to.reg != cell::none;
    } else if (from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      to.kind = Operand::Kind::immediate;
    } else if (from.type == ZYDIS_OPERAND_TYPE_MEMORY && form.op != Op::nop) {
      to.kind = Operand::Kind::memory;
      const auto& at = from.mem;
      const Cell index = register_operand(at.index).reg;
      form.memory = {
          .base = register_operand(at.base).reg,
          .index = index < cell::xmm0 ? index : cell::none,
          .scale = at.scale,
          .address_width = view.info.address_width,
          .relative = at.base == ZYDIS_REGISTER_RIP || at.base == ZYDIS_REGISTER_EIP,
          .per_thread = at.segment == ZYDIS_REGISTER_FS || at.segment == ZYDIS_REGISTER_GS,
          .read = (from.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
          .written = (from.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
          .size = static_cast<std::uint16_t>(from.size / 8)};
      if (at.type == ZYDIS_MEMOP_TYPE_AGEN) form.memory.read = form.memory.written = false;
    }
    if (i < form.operands.size()) form.operands.at(i) = to;
  }
  return expressible;
}

// The displacement and the immediate may vary, unless the effects depend on them.
void add_layout(const ZydisView& view, Arch arch, Bytes bytes, Form& form) {
  const auto& info = view.info;
  const auto& raw = info.raw;
  form.length = form.key_length = info.length;
  form.displacement_offset = raw.disp.offset;
  form.displacement_size = raw.disp.size / 8;
  form.immediate_offset = raw.imm[0].offset;
  form.immediate_size = raw.imm[0].size / 8;
  form.refers = form.op != Op::nop &&
                (form.displacement_size >= 4 || (form.immediate_size >= 4 && !form.has_target()));

  const bool immediate_matters =
      info.meta.category == ZYDIS_CATEGORY_SHIFT || info.meta.category == ZYDIS_CATEGORY_ROTATE ||
      info.mnemonic == ZYDIS_MNEMONIC_INT || info.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ||
      std::ranges::contains(view.operands(), ZYDIS_OPERAND_ENCODING_IS4,
                            &ZydisDecodedOperand::encoding);
  if (immediate_matters) return;
  if (form.immediate_size != 0) form.key_length = form.immediate_offset;
  if (form.displacement_size != 0) form.key_length = form.displacement_offset;

  if (info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && form.displacement_size == 1) {
    // EVEX multiplies a one-byte displacement by a factor that Zydis shows only in the product.
    std::array<std::byte, ZYDIS_MAX_INSTRUCTION_LENGTH> copy{};
    std::ranges::copy(bytes.first(form.length), copy.begin());
    copy.at(form.displacement_offset) = std::byte{1};
    ZydisView unit{};
    if (!unit.decode(arch, copy)) return;
    for (const auto& operand : unit.operands())
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
        form.memory.displacement_scale = static_cast<std::uint8_t>(operand.mem.disp.value);
  }
}

}  // namespace

std::optional<Form> describe(Arch arch, Bytes bytes) {
  ZydisView view;
  if (!view.decode(arch, bytes)) return std::nullopt;
  const auto& info = view.info;
  const auto meaning = meaning_of(view);

  Form form{.flow = flow_of(view), .op = meaning.value_or(Meaning{}).op};
  form.mnemonic = static_cast<std::uint16_t>(info.mnemonic);
  form.width = meaning && meaning->lane != 0 ? meaning->lane : info.operand_width;
  form.unusual = is_unusual(view);
  form.landing = info.mnemonic == ZYDIS_MNEMONIC_ENDBR32 || info.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
  form.system_call = info.meta.category == ZYDIS_CATEGORY_SYSCALL ||
                     (info.mnemonic == ZYDIS_MNEMONIC_INT && info.raw.imm[0].value.u == 0x80);
  const bool expressible = add_operands(view, form);
  const bool moves_stack = form.op == Op::push || form.op == Op::pop;
  if (!expressible && !moves_stack) form.op = Op::unknown;
  if (info.mnemonic == ZYDIS_MNEMONIC_ENTER) form.op = Op::enter;
  if (info.mnemonic == ZYDIS_MNEMONIC_LEAVE) form.op = Op::leave;
  add_layout(view, arch, bytes, form);
  add_effects(view, form);
  form.written_cells = form.writes.cells();
  form.read_cells = form.reads.cells();

  // xchg with memory is locked, and most vector accesses fault unless they are aligned.
  const bool memory_is_harmless =
      !form.memory.accessed() || (form.op != Op::exchange && form.memory.size < 16) ||
      info.mnemonic == ZYDIS_MNEMONIC_MOVUPS || info.mnemonic == ZYDIS_MNEMONIC_MOVDQU;
  form.pure = meaning && expressible && !form.barrier && !form.accesses_other &&
              memory_is_harmless && !view.has(ZYDIS_ATTRIB_HAS_LOCK);
  return form;
}

bool Decoded::is_filler(Arch arch) const {
  if (form->op == Op::nop) return true;
  const Operand& to = form->operands[0];
  if (arch != Arch::x86 || to.width != 32) return false;
  if (form->op == Op::move)
    return to == form->operands[1] && (to.reg == cell::rsi || to.reg == cell::rdi);
  return form->op == Op::lea && form->memory.base == to.reg && form->memory.index == cell::none &&
         form->memory.address_width == 32 && form->displacement_size != 0 && displacement() == 0;
}

}  // namespace malrefine::x86
