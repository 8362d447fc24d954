#include "x86/functions.h"

#include <set>

#include "base/disjoint_sets.h"
#include "base/parallel.h"
#include "x86/frame.h"
#include "x86/trace.h"

namespace malrefine::x86 {
namespace {

// The first block at or after an address, if that lies in the code.
BlockId block_from(const Program& program, Address address, bool past = false) {
  const Position at = program.space.position_of(address);
  if (at == none) return none;
  const auto position = [&](const Block& block) {
    return program.instructions[block.first].position;
  };
  const auto blocks = program.blocks.first(program.block_count());
  return static_cast<BlockId>(std::ranges::lower_bound(blocks, at + (past ? 1 : 0), {}, position) -
                              blocks.begin());
}

struct Extent {
  BlockId begin = 0, end = 0;
  BlockId parent = none;
};

std::vector<Extent> declared_extents(const Program& program) {
  const auto& ranges = program.image->functions;
  std::vector<Extent> extents(ranges.size());
  parallel_each(ranges.size(), 1024, [&](std::size_t i) {
    const BlockId begin = block_from(program, ranges[i].begin);
    const BlockId end = block_from(program, ranges[i].end - 1, true);
    const BlockId parent = ranges[i].parent == 0 ? none : block_from(program, ranges[i].parent);
    if (begin != none && end != none) extents[i] = {begin, end, parent};
  });
  return extents;
}

void group_blocks(Program& program, const std::vector<Extent>& extents) {
  auto& blocks = program.blocks;
  const BlockId count = program.block_count();
  DisjointSets sets(count);
  for (const auto [begin, end, parent] : extents) {
    for (BlockId id = begin + 1; id < end; ++id) sets.join(begin, id);
    if (begin < end && parent < count) sets.join(begin, parent);
    if (begin < end && blocks[begin].taken && blocks[begin].starts_function)
      blocks[begin].called = true;
  }
  for (BlockId id = 0; id < count; ++id) {
    program.for_each_successor(blocks[id], [&](BlockId to) {
      Block& successor = blocks[to];
      if (successor.predecessors != UINT8_MAX) ++successor.predecessors;
      const bool is_thunk =
          successor.exit == Block::Exit::import && program.end(to) - successor.first <= 2 &&
          (program.end(to) - successor.first == 1 || program.form(successor.first).landing);
      if (successor.called || is_thunk) {
        successor.entered = true;
      } else {
        sets.join(id, to);
      }
    });
  }
  for (BlockId id = 0; id < count; ++id) {
    const BlockId first = sets.find(id);
    Block& block = blocks[id];
    block.function =
        first == id ? static_cast<FunctionId>(program.functions.size()) : blocks[first].function;
    Function& function =
        first == id ? program.functions.emplace_back() : program.functions[block.function];
    block.rank = function.block_count++;
    block.instructions_before = function.instruction_count;
    function.instruction_count += program.end(id) - block.first;
  }
  std::uint32_t member = 0;
  for (Function& function : program.functions)
    function.first_member = std::exchange(member, member + function.block_count);
  program.members.resize(count);
  parallel_each(count, 1 << 14, [&](std::size_t id) {
    program.members[program.functions[blocks[id].function].first_member + blocks[id].rank] =
        static_cast<BlockId>(id);
  });
}

void apply_declarations(Program& program, const std::vector<Extent>& extents) {
  for (const auto& [range, extent] : std::views::zip(program.image->functions, extents)) {
    if (extent.begin >= extent.end) continue;
    Function& function = program.functions[program.blocks[extent.begin].function];
    function.guarded |= range.handler != FunctionRange::Handler::none;
    function.open |= range.handler == FunctionRange::Handler::opaque;
    function.fixed_frame |= range.fixed_frame;
  }
}

void open_functions_named_by(Program& program, FunctionId function) {
  const auto open_at = [&](Address address) {
    if (const BlockId after = block_from(program, address, true); after != none && after > 0)
      program.functions[program.blocks[after - 1].function].open = true;
  };
  for (const BlockId block : program.blocks_of(function)) {
    for (const InstructionId id : program.ids(block)) {
      const Decoded instruction = program.at(id);
      if (!instruction.form->refers) continue;
      if (instruction.form->op == Op::lea) open_at(instruction.memory_offset());
      if (instruction.form->immediate_size >= 4 &&
          instruction.immediate() >= std::int64_t{lowest_plausible_address})
        open_at(instruction.immediate());
    }
  }
}

// A computed jump may land anywhere between the called functions on either side of it, or in any
// function whose address may have gone into it.
void open_around_computed_jumps(Program& program) {
  const auto& blocks = program.blocks;
  std::set<FunctionId> computing;
  for (const Block& block : blocks)
    if (block.jumps_anywhere) computing.insert(block.function);
  for (const FunctionId function : computing) open_functions_named_by(program, function);
  for (BlockId id = 0; id < program.block_count() && !computing.empty(); ++id) {
    if (!blocks[id].jumps_anywhere) continue;
    program.functions[blocks[id].function].open = true;
    if (program.image->function_at(program.at(blocks[id].first).address) != nullptr) continue;
    while (id > 0 && !blocks[id].called) --id;
    do {
      program.functions[blocks[id++].function].open = true;
    } while (id < program.block_count() && !blocks[id].called);
    --id;
  }
}

// Go's runtime walks the chain of frame pointers from signal handlers.
void pin_frame_pointer(Program& program, FunctionId function) {
  for (const BlockId block : program.blocks_of(function))
    for (const InstructionId id : program.ids(block))
      if (program.form(id).written_cells == bit(cell::rbp) &&
          program.form(id).read_cells == bit(cell::rsp))
        program.instructions[id].bits |= Instruction::pinned;
}

// What the function's own exits and instructions show.
void examine(Program& program, FunctionId id, FrameAnalysis& analysis) {
  Function& function = program.functions[id];
  const bool is_raw = program.image->format == Format::raw;
  bool has_label = false, jumps_to_pointer = false, is_leaf = true, calls = false;
  for (const BlockId member : program.blocks_of(id)) {
    const Block& block = program.blocks[member];
    if (block.is_padding) continue;
    const bool jumps_out = program.jumps_out(block);
    function.returns |= block.exit == Block::Exit::ret || (jumps_out && !block.ends_program);
    has_label |= block.taken && !block.starts_function;
    jumps_to_pointer |= block.jumps_to_pointer;
    calls |= block.calls();
    is_leaf &= !jumps_out && !block.calls();
  }
  if (function.fixed_frame) pin_frame_pointer(program, id);
  const Frame frame = analysis.run(id, {.pointers = bit(cell::rbp)});
  const bool has_seh = program.image->arch == Arch::x86 && program.image->format != Format::elf;
  const bool seh = has_seh && frame.writes_handler_chain;
  function.guarded |= has_seh && frame.finds_handler_chain;
  function.installs_handler = seh && frame.returns_unbalanced && !calls;
  if (frame.takes_return_address && !seh) function.returns = false;
  // A jump through a pointer is a tail call only if the frame is gone and no label has an address.
  function.open |= jumps_to_pointer && (has_label || frame.jumps_with_frame);
  function.open |= frame.returns_elsewhere && !is_raw;
  function.returns_elsewhere = frame.returns_elsewhere && frame.takes_return_address && !seh;
  if (frame.returns_elsewhere || frame.takes_return_address || frame.may_skip_caller) {
    for (const BlockId member : program.blocks_of(id)) {
      Block& block = program.blocks[member];
      if (block.exit == Block::Exit::ret || program.jumps_out(block)) block.leaves = true;
    }
  } else if (is_leaf && !function.guarded && !is_raw) {
    function.touches = frame.touches;
  }
}

}  // namespace

void build_functions(Program& program) {
  const auto extents = declared_extents(program);
  group_blocks(program, extents);
  apply_declarations(program, extents);
  open_around_computed_jumps(program);
  parallel_ranges(program.functions.size(), 64, [&](std::size_t begin, std::size_t end) {
    FrameAnalysis analysis(program);
    for (std::size_t id = begin; id < end; ++id)
      examine(program, static_cast<FunctionId>(id), analysis);
  });
  const auto affects_caller = [](const Function& f) {
    return f.installs_handler || f.returns_elsewhere;
  };
  if (!std::ranges::any_of(program.functions, affects_caller)) return;
  for (const Block& block : program.blocks) {
    if (block.exit != Block::Exit::call) continue;
    const Function& callee = program.functions[program.blocks[block.target].function];
    program.functions[block.function].guarded |= callee.installs_handler;
    program.functions[block.function].open |= callee.returns_elsewhere;
  }
}

}  // namespace malrefine::x86
