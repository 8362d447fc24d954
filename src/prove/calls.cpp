#include "prove/calls.h"

#include "base/parallel.h"

namespace malrefine::prove {
namespace {

using namespace x86;

// On each side of a call. It keeps the output linear in the size of a file that is nearly all junk.
constexpr unsigned max_removed = 256;

}  // namespace

Calls::Calls(const Analysis& analysis, unsigned context)
    : program_(analysis.program),
      proofs_(analysis.proofs),
      context_(context),
      preceding_(program_.block_count(), none) {
  const auto origins = read_origins(*analysis.image);
  for (const CallTarget& target : find_call_targets(analysis)) {
    const auto origin = std::ranges::lower_bound(origins, target.import->slot, {}, &Origin::slot);
    if (origin != origins.end() && origin->slot == target.import->slot)
      calls_.push_back({target, *origin, program_.last(target.block)});
  }
  // Of several ways into a block, the one that needs no jump counts.
  for (BlockId id = 0; id < program_.block_count(); ++id) {
    const BlockId next = following(id);
    if (next != none && (preceding_[next] == none || next == program_.blocks[id].next))
      preceding_[next] = id;
  }
  parallel_each(calls_.size(), 1024, [&](std::size_t i) { judge(calls_[i]); });
}

BlockId Calls::following(BlockId id) const {
  const Block& block = program_.blocks[id];
  const bool leads_on =
      block.next == none && block.exit == Block::Exit::flow && !is_kept(program_.last(id));
  const BlockId next = leads_on ? block.target : block.next;
  return block.is_padding || next == none || program_.blocks[next].called ? none : next;
}

// Goes on from the last of `ids`, which is in `block`.
void Calls::extend(std::vector<InstructionId>& ids, BlockId block, bool forwards) const {
  InstructionId id = ids.back();
  for (unsigned kept = 0, removed = 0; kept < context_ && removed < max_removed;) {
    if (id == (forwards ? program_.last(block) : program_.blocks[block].first)) {
      block = forwards ? following(block) : preceding_[block];
      if (block == none) return;
      id = forwards ? program_.blocks[block].first : program_.last(block);
    } else {
      id = forwards ? id + 1 : id - 1;
    }
    ids.push_back(id);
    ++(is_kept(id) ? kept : removed);
  }
}

std::vector<InstructionId> Calls::around(const Call& call) const {
  std::vector ids{call.instruction};
  extend(ids, call.block, false);
  std::ranges::reverse(ids);
  extend(ids, call.block, true);
  return ids;
}

void Calls::judge(Call& call) const {
  const Image& image = *program_.image;
  // Windows x64 compilers put a NOP after a call that would otherwise end an unwind region.
  const auto is_expected = [&](InstructionId id) {
    return image.format == Format::pe && image.arch == Arch::x64 && id > 0 &&
           program_.form(id).op == Op::nop && program_.form(id).length == 1 &&
           program_.blocks[program_.block_of(id - 1)].calls() &&
           program_.blocks[program_.block_of(id)].first == id;
  };
  for (const InstructionId id : around(call)) {
    call.junk += proofs_.roles[id] == Role::junk && !is_expected(id);
    call.displaced |= !proofs_.displaced.empty() && proofs_.is_displaced[program_.block_of(id)];
  }
}

}  // namespace malrefine::prove
