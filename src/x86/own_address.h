// How position-independent code learns where it is: it calls a function that returns its return
// address. GCC's 32-bit code then adds the way from there to the GOT.
#pragma once

#include "x86/survey.h"

namespace malrefine::x86 {

// Of the first instruction of a function.
[[nodiscard]] inline bool loads_return_address(const Decoded& first) {
  const Form* form = first.form;
  return form != nullptr && form->op == Op::move && form->memory.read && form->accesses_stack &&
         first.displacement() == 0;
}

[[nodiscard]] inline bool finds_got(const Survey& survey, const Decoded& instruction) {
  const Form* form = instruction.form;
  const Address got = survey.image.arch == Arch::x86 ? survey.image.global_offset_table : 0;
  return got != 0 && form != nullptr && form->op == Op::add && form->immediate_size == 4 &&
         form->operands[0].kind == Operand::Kind::reg &&
         survey.space.wrap(instruction.address + instruction.immediate()) == got;
}

}  // namespace malrefine::x86
