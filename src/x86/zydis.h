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
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes.data(), bytes.size(), &info, operand.data()));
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
