#include "prove/padding.h"

namespace malrefine::prove {
namespace {

using namespace x86;

constexpr Address least_alignment = 8, greatest_alignment = 64;

Address alignment_of(Address address) {
  return Address{1} << std::countr_zero(address | greatest_alignment);
}

bool is_hot_patch_stub(const Program& program, InstructionId id) {
  using namespace std::string_view_literals;
  if (program.instructions[id].has(Instruction::is_data)) return false;
  const std::string_view bytes = as_text(program.bytes(id));
  if (bytes == "\x0f\x1f\x44\x00\x00"sv) return true;
  if (program.image->format != Format::pe) return false;
  if (program.image->arch == Arch::x86) return bytes == "\x8b\xff";             // mov edi, edi
  return bytes == "\x66\x90" || bytes == "\x48\x8d\xa4\x24\x00\x00\x00\x00"sv;  // lea rsp, [rsp]
}

// Assemblers jump over long padding.
bool jumps_over_padding(const Program& program, BlockId id) {
  const Block& block = program.blocks[id];
  if (block.target != id + 2 || program.form(program.last(id)).flow != Flow::jump) return false;
  if (program.adjacent(id) == none || !program.blocks[id + 1].is_padding ||
      program.adjacent(id + 1) == none)
    return false;
  const Decoded jump = program.at(program.last(id));
  const Address skipped = jump.target() - jump.address;
  return skipped >= least_alignment && skipped < alignment_of(jump.target()) &&
         !program.blocks[block.target].starts_function &&
         !program.instructions[program.last(id)].must_stay();
}

// The first of the instructions at the end of a block that align the next one.
InstructionId start_of_padding(const Program& program, BlockId id) {
  const Block& block = program.blocks[id];
  InstructionId start = program.end(id);
  if (jumps_over_padding(program, id)) return start - 1;
  const Op op = program.form(start - 1).op;
  if (op != Op::nop && op != Op::lea && op != Op::move) return start;
  const Address end = program.at(start - 1).end();
  const bool at_function = block.next != none && program.blocks[block.next].starts_function;
  const Address alignment = block.is_padding ? ~Address{0}
                            : at_function    ? greatest_alignment
                                             : alignment_of(end);
  if (!block.is_padding && (block.next == none || alignment < least_alignment)) return start;
  for (; start > block.first && !program.instructions[start - 1].must_stay(); --start) {
    const Decoded before = program.at(start - 1);
    if (!before.is_filler(program.image->arch) || end - before.address >= alignment) break;
  }
  return start;
}

}  // namespace

void find_padding(const Program& program, FunctionId function, Ledger& ledger) {
  const auto add = [&](InstructionId begin, InstructionId end) {
    if (begin == end) return;
    const GroupId group = ledger.groups[function].add(Kind::padding);
    for (InstructionId id = begin; id < end; ++id) ledger.assign(id, group);
  };
  for (const BlockId id : program.blocks_of(function)) {
    const Block& block = program.blocks[id];
    const InstructionId start = start_of_padding(program, id);
    if (block.starts_function && start > block.first && is_hot_patch_stub(program, block.first))
      add(block.first, block.first + 1);
    add(start, program.end(id));
  }
}

}  // namespace malrefine::prove
