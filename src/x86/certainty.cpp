#include "x86/certainty.h"

#include <atomic>

#include "base/parallel.h"
#include "x86/imports.h"

namespace malrefine::x86 {
namespace {

// As MSVC calls an import more than once: `mov esi, [ExitProcess]`, and later `call esi`.
bool calls_exit_through_register(const Program& program, const Block& call) {
  InstructionId id = (&call)[1].first - 1;
  const Form& transfer = program.form(id);
  if (transfer.flow != Flow::indirect_call || transfer.operands[0].kind != Operand::Kind::reg)
    return false;
  while (id-- > call.first) {
    const Form& form = program.form(id);
    if ((form.written_cells & bit(transfer.operands[0].reg)) == 0) continue;
    const bool loads = form.op == Op::move && form.memory.read && !form.memory.has_registers();
    const Import* import =
        loads ? program.image->import_at(program.at(id).memory_offset()) : nullptr;
    return import != nullptr && never_returns(*import);
  }
  return false;
}

// The only sign that an unknown callee does not return is that nonsense follows the call.
bool returns_from(const Program& program, const Block& call) {
  if (call.exit == Block::Exit::call &&
      !program.functions[program.blocks[call.target].function].returns)
    return false;
  if (call.exit == Block::Exit::call_out && calls_exit_through_register(program, call))
    return false;
  const Block& site = program.blocks[call.next];
  if (program.form(site.first).unusual) return false;
  if (!site.leaves || site.ends_program || site.exit != Block::Exit::flow) return true;
  const InstructionId last = program.last(call.next);
  return program.image->format == Format::raw &&
         (program.form(last).has_target() ||
          program.space.bytes_at(program.instructions[last].position).size() ==
              program.form(last).length);
}

void measure_coverage(Program& program) {
  std::atomic<std::uint64_t> reached = 0, guessed = 0;
  parallel_ranges(program.block_count(), 1 << 14, [&](std::size_t begin, std::size_t end) {
    std::array<std::uint64_t, 2> bytes{};
    for (auto id = static_cast<BlockId>(begin); id < end; ++id) {
      const Block& block = program.blocks[id];
      const InstructionId last = program.last(id);
      bytes[block.certain || block.is_padding ? 0 : 1] +=
          program.instructions[last].position + program.form(last).length -
          program.instructions[block.first].position;
    }
    reached += bytes[0];
    guessed += bytes[1];
  });
  auto& coverage = program.coverage;
  for (const auto& region : program.space.regions()) coverage.total += region.bytes.size();
  // Bytes that decode in two ways were counted twice.
  coverage.reached = std::min<std::uint64_t>(reached, coverage.total);
  coverage.guessed = std::min<std::uint64_t>(guessed, coverage.total - coverage.reached);
}

}  // namespace

void mark_certain(Program& program) {
  // One pass in address order; only blocks that it has already passed need a stack.
  std::vector<BlockId> passed;
  for (BlockId id = 0; id < program.block_count(); ++id) {
    if (!program.blocks[id].certain) continue;
    const auto reach = [&](BlockId to) {
      if (program.blocks[to].certain) return;
      program.blocks[to].certain = true;
      if (to < id) passed.push_back(to);
    };
    for (BlockId current = id;;) {
      const Block& block = program.blocks[current];
      if (block.exit == Block::Exit::call) reach(block.target);
      if (!block.calls() || (block.next != none && returns_from(program, block)))
        program.for_each_successor(block, reach);
      if (passed.empty()) break;
      current = passed.back();
      passed.pop_back();
    }
  }
  measure_coverage(program);
}

}  // namespace malrefine::x86
