#include "prove/displaced.h"

#include <tbb/enumerable_thread_specific.h>

#include "base/parallel.h"
#include "prove/detours.h"

namespace malrefine::prove {
namespace {

using namespace x86;

constexpr std::size_t max_displaced_blocks = 256;

class Search {
 public:
  Search(const Program& program, Proofs& proofs, std::vector<Displaced>& found)
      : program_(program), proofs_(proofs), found_(found) {}

  void run(FunctionId function) {
    // A real jump over displaced code also fits, taking all up to the jump into that code for
    // moved. That reading is the longer one, so straight pieces go first.
    for (const bool may_branch : {false, true}) {
      for_each_from_entry(program_, function, [&](BlockId block) {
        if (ends_in_jump(block) && !proofs_.is_displaced[block]) put_back(block, may_branch);
      });
    }
    for (const BlockId block : program_.blocks_of(function))
      if (ends_in_jump(block) && !proofs_.is_displaced[block] && skips_nothing(block))
        role_of_jump(block) = Role::connector;
  }

 private:
  [[nodiscard]] Role& role_of_jump(BlockId block) const {
    return proofs_.roles[program_.last(block)];
  }

  [[nodiscard]] bool ends_in_jump(BlockId id) const {
    const Block& block = program_.blocks[id];
    return block.next == none && block.exit == Block::Exit::flow && block.target != none &&
           role_of_jump(id) == Role::real &&
           program_.blocks[block.target].function == block.function;
  }

  [[nodiscard]] bool is_private(BlockId id) const {
    return program_.blocks[id].predecessors == 1 && !program_.blocks[id].entered;
  }

  [[nodiscard]] BlockId after_padding(BlockId block) const {
    const BlockId next = program_.adjacent(block);
    return next != none && program_.blocks[next].is_padding ? program_.adjacent(next) : next;
  }

  [[nodiscard]] bool is_empty(BlockId block) const {
    return std::ranges::none_of(program_.ids(block), [&](InstructionId id) {
      return proofs_.roles[id] == Role::real || proofs_.roles[id] == Role::likely_junk;
    });
  }

  void put_back(BlockId from, bool may_branch) {
    const BlockId resume = after_padding(from);
    BlockId id = program_.blocks[from].target;
    if (resume == none || id == resume || proofs_.is_displaced[resume] || !is_private(id)) return;
    std::vector<BlockId> moved;
    while (id != resume) {
      if (id == none || id == from || moved.size() == max_displaced_blocks) return;
      const Block& block = program_.blocks[id];
      if (block.function != program_.blocks[from].function || block.entered ||
          proofs_.is_displaced[id] || role_of_jump(id) == Role::connector ||
          std::ranges::contains(moved, id))
        return;
      if (!may_branch && program_.form(program_.last(id)).flow == Flow::branch) return;
      moved.push_back(id);
      const bool falls =
          block.next != none || role_of_jump(id) == Role::junk || role_of_jump(id) == Role::padding;
      if (!falls && (!ends_in_jump(id) || (block.target != resume && !is_private(block.target))))
        return;
      id = block.next != none ? block.next : falls ? after_padding(id) : block.target;
    }
    if (!ends_in_jump(moved.back())) return;
    role_of_jump(from) = Role::connector;
    for (const BlockId block : moved) {
      proofs_.is_displaced[block] = true;
      if (ends_in_jump(block)) role_of_jump(block) = Role::connector;
    }
    found_.push_back({program_.last(from), std::move(moved)});
  }

  // Whether the jump only leads over junk, displaced code, or bytes that are no code at all.
  [[nodiscard]] bool skips_nothing(BlockId from) const {
    const BlockId target = program_.blocks[from].target;
    if (target <= from || target - from > max_displaced_blocks ||
        program_.blocks[target].starts_function)
      return false;
    return std::ranges::all_of(std::views::iota(from + 1, target), [&](BlockId id) {
      const Block& block = program_.blocks[id];
      return block.is_padding ||
             (block.function == program_.blocks[from].function &&
              (proofs_.is_displaced[id] || (is_empty(id) && role_of_jump(id) != Role::connector)));
    });
  }

  const Program& program_;
  Proofs& proofs_;
  std::vector<Displaced>& found_;
};

}  // namespace

void find_displaced(const Program& program, Proofs& proofs) {
  tbb::enumerable_thread_specific<std::vector<Displaced>> found;
  parallel_ranges(program.functions.size(), 256, [&](std::size_t begin, std::size_t end) {
    Search search(program, proofs, found.local());
    for (std::size_t function = begin; function < end; ++function)
      search.run(static_cast<FunctionId>(function));
  });
  for (auto& some : found) proofs.displaced.append_range(some | std::views::as_rvalue);
  std::ranges::sort(proofs.displaced, {}, &Displaced::from);
}

}  // namespace malrefine::prove
