#include "prove/detours.h"

namespace malrefine::prove {
namespace {

using namespace x86;

constexpr std::size_t max_detour_blocks = 64;

class Detour {
 public:
  explicit Detour(Body& body) : body_(body), program_(body.program) {}

  bool remove(BlockId from) {
    const Block& block = program_.blocks[from];
    if (block.exit != Block::Exit::flow || block.target == none || !is_removable_jump(from))
      return false;
    if (!list_fall_path(from) || !list_jump_path(from)) return false;

    const GroupId group = body_.groups().add(Kind::detour);
    // Junk on either path may be half of a pair, which deleting the jump alone would unbalance.
    for (const BlockId id : taken_) absorb(id, group);
    for (const BlockId id : fallen_) {
      if (id == fallen_.back() || program_.blocks[id].is_padding) continue;
      if (program_.blocks[id].predecessors != 0 || program_.form(program_.last(id)).has_target())
        absorb(id, group);
    }
    body_.remove(last_of(from), group);
    for (const BlockId id : fallen_)
      if (!program_.blocks[id].is_padding) body_.ledger.fallen_into[id] = true;

    // The jumps that only this one led to can no longer be reached.
    for (const BlockId id : taken_) {
      const Block& hop = program_.blocks[id];
      if (body_.function().open || hop.predecessors != 1 || hop.entered ||
          body_.ledger.fallen_into[id])
        break;
      if (is_removable_jump(id)) body_.remove(last_of(id), group);
    }
    return true;
  }

 private:
  [[nodiscard]] Place last_of(BlockId block) const { return {block, body_.end(block) - 1}; }

  [[nodiscard]] bool is_removable_jump(BlockId block) const {
    const InstructionId id = program_.last(block);
    const Form& form = program_.form(id);
    return (form.flow == Flow::jump || form.flow == Flow::branch) && !form.writes &&
           !form.barrier && !program_.instructions[id].must_stay() &&
           body_.remains(last_of(block).slot);
  }

  [[nodiscard]] bool is_inside(BlockId id) const {
    const Block& block = program_.blocks[id];
    return block.function == body_.id && !(block.starts_function && block.certain);
  }

  // The blocks that control would run through were the jump gone, up to the first with something
  // left.
  bool list_fall_path(BlockId from) {
    fallen_.clear();
    for (BlockId id = program_.adjacent(from); id != none && fallen_.size() < max_detour_blocks;
         id = program_.adjacent(id)) {
      fallen_.push_back(id);
      if (program_.blocks[id].is_padding) {
        if (std::ranges::any_of(program_.ids(id), [&](InstructionId i) {
              return program_.instructions[i].must_stay();
            }))
          return false;
        continue;
      }
      if (!is_inside(id)) return false;
      if (body_.remaining(body_.begin(id)) != body_.end(id)) return true;
      // A jump over padding is never patched, so it would still be taken.
      if (program_.form(program_.last(id)).has_target() && is_padding(program_.last(id)))
        return true;
    }
    return false;
  }

  // The blocks of junk and jumps that the jump leads through before it meets the other path.
  bool list_jump_path(BlockId from) {
    taken_.clear();
    for (BlockId id = program_.blocks[from].target;
         id != none && id != from && taken_.size() < max_detour_blocks;) {
      if (const auto meeting = std::ranges::find(fallen_, id); meeting != fallen_.end()) {
        fallen_.erase(meeting + 1, fallen_.end());
        return true;
      }
      if (!is_inside(id)) return false;
      const Block& block = program_.blocks[id];
      // A jump that is junk already joins this finding, and so is gone when this one is.
      const InstructionId last = program_.last(id);
      const bool jumps = program_.form(last).flow == Flow::jump &&
                         !program_.instructions[last].has(Instruction::is_data) &&
                         (body_.remains(last_of(id).slot) || is_padding(last));
      if (body_.remaining(body_.begin(id)) < body_.end(id) - (jumps ? 1 : 0)) return false;
      taken_.push_back(id);
      id = jumps ? block.target : program_.adjacent(id);
    }
    return false;
  }

  [[nodiscard]] bool is_padding(InstructionId id) const {
    return body_.groups()[body_.ledger.group_of(id)].kind == Kind::padding;
  }

  void absorb(BlockId block, GroupId group) const {
    for (const InstructionId id : program_.ids(block))
      if (body_.ledger.is_removed(id) && !is_padding(id))
        body_.groups().merge(group, body_.ledger.group_of(id));
  }

  Body& body_;
  const Program& program_;
  std::vector<BlockId> fallen_, taken_;
};

}  // namespace

bool remove_detours(Body& body) {
  Detour detour(body);
  bool removed = false;
  for_each_from_entry(body.program, body.id,
                      [&](BlockId block) { removed |= detour.remove(block); });
  // A jump may lead over later jumps that are detours themselves.
  if (removed)
    for (const BlockId block : body.blocks() | std::views::reverse) detour.remove(block);
  return removed;
}

}  // namespace malrefine::prove
