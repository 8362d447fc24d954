// The stream knows its blocks already, so they are handed to the prover as they are. Jumps keep
// their old distances, which the prover does not read.
#include "stream/proofs.h"

#include <algorithm>

#include "prove/proofs.h"

namespace malrefine::stream {
namespace {

using x86::Block;
using x86::BlockId;
using x86::Flow;
using x86::none;

// Learning the forms of a stream takes longer than proving it, so each thread keeps what it has
// learnt. A thread that starts on another stream while it waits finds none, and makes one.
std::unique_ptr<x86::Decoder>& idle_decoder(Arch arch) {
  thread_local std::array<std::unique_ptr<x86::Decoder>, 2> decoders;
  return decoders.at(static_cast<std::size_t>(arch));
}

bool must_stay(const Instruction& instruction, const x86::Form& form) {
  // The reader of a free slot may lie outside the stream.
  if (instruction.facts.reads_free_stack && form.accesses_stack) return true;
  // So may the bytes that a jump leads over.
  if (form.has_target() && instruction.target != instruction.offset + instruction.length)
    return true;
  return instruction.facts.pinned;
}

bool opens_function(const Instruction& first, const Instruction& previous) {
  const Facts now = first.facts, before = previous.facts;
  return first.starts_function || now.called || now.guarded != before.guarded ||
         now.open != before.open || now.fixed_frame != before.fixed_frame;
}

class Layout {
 public:
  Layout(const Stream& stream, x86::Program& program)
      : code_(stream.code), program_(program), starts_(block_starts(stream)) {}

  // Fails if the decoder is full.
  bool build() {
    if (!add_instructions()) return false;
    add_blocks();
    for (BlockId id = 0; id < program_.block_count(); ++id) link(id);
    return true;
  }

 private:
  bool add_instructions() {
    program_.instructions = Zeroed<x86::Instruction>(code_.size());
    x86::Position position = x86::CodeSpace::margin;
    for (auto&& [from, to] : std::views::zip(code_, program_.instructions)) {
      const x86::FormId form = program_.decoder->decode(from.bytes());
      if (form == 0) return false;
      const bool pinned = must_stay(from, program_.decoder->form(form));
      to = {.position = std::exchange(position, position + from.length),
            .bits = form | (pinned ? x86::Instruction::pinned : 0) |
                    (from.facts.is_data ? x86::Instruction::is_data : 0) |
                    (from.facts.described ? x86::Instruction::described : 0)};
    }
    return true;
  }

  void add_blocks() {
    program_.blocks = Zeroed<Block>(starts_.size() + 1);
    program_.blocks.back().first = static_cast<x86::InstructionId>(code_.size());
    for (BlockId id = 0; id < starts_.size(); ++id) program_.blocks[id].first = starts_[id];
    for (BlockId id = 0; id < starts_.size(); ++id) {
      const Instruction& first = code_[starts_[id]];
      if (id == 0 || opens_function(first, code_[starts_[id] - 1])) {
        program_.functions.push_back({.first_member = id,
                                      .guarded = first.facts.guarded,
                                      .open = first.facts.open,
                                      .fixed_frame = first.facts.fixed_frame});
      }
      x86::Function& function = program_.functions.back();

      Block& block = program_.blocks[id];
      block.function = static_cast<x86::FunctionId>(program_.functions.size() - 1);
      block.rank = function.block_count++;
      block.instructions_before = function.instruction_count;
      function.instruction_count += program_.end(id) - block.first;
      block.entered = true;
      block.called = first.facts.called;
      block.starts_function = first.starts_function;
      block.certain = first.facts.certain;
      program_.members.push_back(id);

      const auto ids = program_.ids(id);
      const auto real =
          std::ranges::find_if(ids, [&](auto i) { return code_[i].offset != nowhere; });
      if (real != ids.end()) by_offset_.emplace_back(code_[*real].offset, id);
    }
    if (!std::ranges::is_sorted(by_offset_)) std::ranges::sort(by_offset_);
  }

  [[nodiscard]] BlockId block_at(std::uint32_t offset) const {
    const auto found = std::ranges::lower_bound(by_offset_, std::pair(offset, BlockId{0}));
    return found != by_offset_.end() && found->first == offset ? found->second : none;
  }

  void link(BlockId id) {
    Block& block = program_.blocks[id];
    const Instruction& last = code_[program_.last(id)];
    const x86::Form& form = program_.form(program_.last(id));
    const bool runs_on = form.falls_through() && last.facts.continues;
    block.next = runs_on && id + 1 < program_.block_count() ? id + 1 : none;
    block.target =
        form.flow == Flow::branch || form.flow == Flow::jump ? block_at(last.target) : none;
    block.leaves = last.facts.leaves;
    // The prover takes all but the flags to be live at an import, as we may where they are dead.
    const auto leave_as = [&](Block::Exit exit) {
      block.exit = exit;
      block.leaves |= !last.facts.flags_dead;
    };
    if (form.flow == Flow::call || form.flow == Flow::indirect_call) {
      leave_as(Block::Exit::call_out);
    } else if (form.flow == Flow::ret) {
      leave_as(Block::Exit::ret);
    } else if (form.falls_through()) {
      block.leaves |= block.next == none || (form.has_target() && block.target == none);
    } else if (block.target == none) {
      leave_as(Block::Exit::import);
    }
  }

  std::span<const Instruction> code_;
  x86::Program& program_;
  std::vector<std::uint32_t> starts_;
  std::vector<std::pair<std::uint32_t, BlockId>> by_offset_;  // of each block's first real member
};

}  // namespace

Mask proved_junk(const Stream& stream) {
  Mask junk(stream.size());
  if (!stream.has_code()) return junk;
  const std::string bytes = code_bytes(stream, stream.size());
  const Image image{.file = as_bytes(bytes),
                    .format = stream.format,
                    .arch = stream.arch,
                    .sections = {{.size = bytes.size(), .executable = true}}};
  x86::Program program(image);
  if (auto& idle = idle_decoder(stream.arch)) program.decoder = std::move(idle);
  if (!Layout(stream, program).build()) {
    program = x86::Program(image);
    if (!Layout(stream, program).build()) return junk;
  }

  const prove::Proofs proofs = prove::find_junk(program);
  for (std::size_t i = 0; i < junk.size(); ++i) {
    // Addresses here are not the file's, so a NOP that happens to align something is junk too.
    const bool idles = proofs.roles[i] == prove::Role::padding && stream.code[i].facts.certain;
    junk[i] = (proofs.roles[i] == prove::Role::junk || idles) && !stream.code[i].is_padding;
  }
  idle_decoder(stream.arch) = std::move(program.decoder);
  return junk;
}

}  // namespace malrefine::stream
