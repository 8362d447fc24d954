#include "x86/blocks.h"

#include "x86/imports.h"
#include "x86/position_set.h"

namespace malrefine::x86 {
namespace {

class Builder {
 public:
  Builder(const Survey& survey, Program& program)
      : survey_(survey),
        image_(survey.image),
        program_(program),
        starts_(survey.spans, Survey::length_bits) {}

  bool run() {
    if (starts_.size() > max_instructions) return false;
    add_instructions();
    separate_overlaps();
    pin_from_tables();
    const PositionSet leaders(survey_.marks, mark::leader, &starts_);
    program_.blocks = Zeroed<Block>(leaders.size() + 1);
    program_.blocks.back().first = starts_.size();
    leaders.for_each([&](Position at, BlockId id) { open_block(at, program_.blocks[id]); });
    parallel_each(leaders.size(), 4096,
                  [&](std::size_t id) { close_block(static_cast<BlockId>(id), leaders); });
    add_dispatches(leaders);
    return true;
  }

 private:
  void flag(InstructionId id, std::uint32_t flags) const {
    std::atomic_ref(program_.instructions[id].bits).fetch_or(flags, std::memory_order_relaxed);
  }

  // Flags each instruction that has a byte in [begin, end).
  void flag_range(Position begin, Position end, std::uint32_t flags) const {
    for (Position at = begin - CodeSpace::margin; at < end; ++at)
      if (survey_.length(at) != 0 && at + survey_.length(at) > begin) flag(starts_.rank(at), flags);
  }

  void flag_addresses(Address address, std::uint64_t size, std::uint32_t flags) const {
    const Position begin = survey_.space.position_of(address);
    if (begin == none) return;
    flag_range(begin, begin + std::min(size, survey_.space.bytes_at(begin).size()), flags);
  }

  // Bytes that control reaches may be an instruction to a newer processor, or become one if
  // patched.
  void pin_undecodable(Position at) const {
    if (at == none || survey_.space.bytes_at(at).empty()) return;
    flag_range(at, at + longest_instruction, Instruction::pinned);
  }

  void add_instructions() {
    program_.instructions = Zeroed<Instruction>(starts_.size());
    starts_.for_each([&](Position at, InstructionId id) {
      program_.instructions[id] = {at, survey_.decoder.decode(survey_.space.bytes_at(at))};
    });
    PositionSet(survey_.marks, mark::data).for_each([&](Position at, std::uint32_t) {
      const bool is_first = !survey_.has(at - 1, mark::data);
      if (is_first) flag_range(at, at + 1, Instruction::is_data);
      if (survey_.length(at) != 0) flag(starts_.rank(at), Instruction::is_data);
    });
  }

  // Where bytes decode in two ways, both stay, and each instruction is a block of its own.
  void separate_overlaps() const {
    const auto& all = program_.instructions;
    parallel_each(all.empty() ? 0 : all.size() - 1, 1 << 15, [&](std::size_t id) {
      const Position end = all[id].position + survey_.length(all[id].position);
      for (auto inner = id + 1; inner < all.size() && all[inner].position < end; ++inner) {
        for (const auto either : {id, inner}) {
          flag(static_cast<InstructionId>(either), Instruction::pinned);
          survey_.set(all[either].position, mark::leader);
          survey_.set(all[either].position + survey_.length(all[either].position), mark::leader);
        }
      }
    });
  }

  void pin_from_tables() const {
    parallel_each(image_.relocations.size(), 4096, [&](std::size_t i) {
      flag_addresses(image_.relocations[i].address, image_.relocations[i].size,
                     Instruction::pinned);
    });
    parallel_each(image_.functions.size(), 1024, [&](std::size_t i) {
      const FunctionRange& range = image_.functions[i];
      if (range.prologue_size != 0)
        flag_addresses(range.begin, range.prologue_size, Instruction::pinned);
    });
    parallel_each(image_.unwind_rows.size(), 4096, [&](std::size_t i) {
      const Position last_byte = survey_.space.position_of(image_.unwind_rows[i].address - 1);
      if (last_byte == none || starts_.rank(last_byte + 1) == 0) return;
      const InstructionId id = starts_.rank(last_byte + 1) - 1;
      const Position at = program_.instructions[id].position;
      if (at + survey_.length(at) != last_byte + 1) return;
      const Cell frame = image_.unwind_rows[i].frame_register;
      const bool sets_frame = frame != cell::rsp && frame < cell::xmm0 &&
                              (survey_.decode(at).form->writes & Locations::of(frame));
      flag(id, Instruction::described | (sets_frame ? Instruction::pinned : 0));
    });
  }

  void open_block(Position at, Block& block) const {
    block.first = starts_.rank(at);
    block.entered = survey_.has(at, mark::entered);
    block.called = survey_.has(at, mark::called);
    block.starts_function = survey_.has(at, mark::function);
    block.taken = survey_.has(at, mark::taken);
    block.certain = survey_.has(at, mark::certain);
    block.is_padding = (survey_.span(at) & Survey::padding) != 0;
  }

  void close_block(BlockId id, const PositionSet& leaders) const {
    Block& block = program_.blocks[id];
    const InstructionId last = program_.last(id);
    const Position at = program_.instructions[last].position;
    const Form& form = program_.form(last);
    const bool continues = (survey_.span(at) & Survey::continues) != 0;
    block.next = continues ? leaders.index_of(at + form.length) : none;
    block.target = form.has_target()
                       ? leaders.index_of(survey_.space.position_of(program_.at(last).target()))
                       : none;
    block.leaves = (continues && block.next == none) ||
                   (form.has_target() && block.target == none) ||
                   (form.flow == Flow::next && !continues) || form.flow == Flow::stop;
    block.ends_program = form.flow == Flow::stop || (form.flow == Flow::next && !continues);
    if (form.flow == Flow::call || form.flow == Flow::indirect_call)
      block.exit = block.target == none ? Block::Exit::call_out : Block::Exit::call;
    if (form.flow == Flow::ret) block.exit = Block::Exit::ret;

    if (continues && block.next == none && !block.calls()) pin_undecodable(at + form.length);
    if (form.has_target() && block.target == none)
      pin_undecodable(survey_.space.position_of(program_.at(last).target()));

    // Debuggers and profilers walk the chain of frame pointers, with or without unwind data.
    const InstructionId second = block.first + 1;
    if (block.starts_function && image_.format != Format::raw) {
      for (InstructionId i = second; i <= std::min(last, second + 1); ++i) {
        const Form& now = program_.form(i);
        if (now.op == Op::move && now.operands[0].reg == cell::rbp &&
            now.operands[1].reg == cell::rsp)
          flag(i, Instruction::pinned);
      }
    }
  }

  void add_dispatches(const PositionSet& leaders) const {
    for (const auto& [at, dispatch] : survey_.dispatches) {
      Block& block = program_.blocks[leaders.rank(at + 1) - 1];
      if (dispatch.kind == Dispatch::Kind::import) {
        const Import* import = import_behind(survey_, at);
        block.exit = Block::Exit::import;
        block.ends_program = import != nullptr && never_returns(*import);
        continue;
      }
      block.exit = Block::Exit::table;
      block.target = static_cast<std::uint32_t>(program_.tables.size());
      block.jumps_to_pointer = dispatch.kind == Dispatch::Kind::pointer;
      block.jumps_anywhere = dispatch.kind == Dispatch::Kind::unknown;
      auto& targets = program_.tables.emplace_back();
      for (const Position target : dispatch.targets)
        if (leaders.contains(target)) targets.push_back(leaders.rank(target));
      block.leaves = dispatch.kind != Dispatch::Kind::table || dispatch.open_ended ||
                     targets.size() < dispatch.targets.size();
    }
  }

  const Survey& survey_;
  const Image& image_;
  Program& program_;
  PositionSet starts_;
};

}  // namespace

bool build_blocks(const Survey& survey, Program& program) { return Builder(survey, program).run(); }

}  // namespace malrefine::x86
