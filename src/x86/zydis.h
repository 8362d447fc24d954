// Zydis's view of one instruction, for the few files in this folder that need it.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <span>

#include "binary/image.h"
#include "x86/form.h"

namespace malrefine::x86 {

struct ZydisView {
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operand;

  [[nodiscard]] bool decode(Arch arch, Bytes bytes) {
    ZydisDecoder decoder;
    const bool wide = arch == Arch::x64;
    ZydisDecoderInit(&decoder, wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    const ZyanStatus status =
        ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, operand.data());
    // Only the Xeon Phi coprocessor has MVEX, but Zydis accepts it in any mode.
    if (!ZYAN_SUCCESS(status) || info.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX) return false;
    if (has(ZYDIS_ATTRIB_HAS_SIB) && info.raw.modrm.mod == 0) drop_false_base();
    return true;
  }

  // Base 5 without a ModRM displacement means a 32-bit displacement and no base. Zydis 4.0 misses
  // that when the address has 32 bits and a prefix extends the base: it reports r13d instead.
  void drop_false_base() {
    for (auto& found : std::span(operand).first(info.operand_count)) {
      if (found.type != ZYDIS_OPERAND_TYPE_MEMORY || found.mem.base != ZYDIS_REGISTER_R13D)
        continue;
      found.mem.base = ZYDIS_REGISTER_NONE;
      found.mem.disp.has_displacement = ZYAN_TRUE;
      found.mem.disp.value = info.raw.disp.value;
    }
  }

  [[nodiscard]] std::span<const ZydisDecodedOperand> operands() const {
    return std::span(operand).first(info.operand_count);
  }
  [[nodiscard]] bool has(ZydisInstructionAttributes attributes) const {
    return (info.attributes & attributes) != 0;
  }
};

// The cell and bits that a register names; `reg` is `cell::none` for registers without a cell.
[[nodiscard]] Operand register_operand(ZydisRegister reg);

// Fills in reads, writes, kills, memory accesses and `barrier`. Needs `flow` and `op`.
void add_effects(const ZydisView& view, Form& form);

}  // namespace malrefine::x86
