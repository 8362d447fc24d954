#include "stream/opcodes.h"

#include "base/text.h"
#include "x86/text.h"

namespace malrefine::stream {
namespace {

using namespace x86;
using prove::Role;

constexpr BlockId blocks_per_part = 1 << 13;

class Lines {
 public:
  Lines(std::string_view name, const prove::Analysis& analysis, const Options& options)
      : name_(printable(name)),
        program_(analysis.program),
        proofs_(analysis.proofs),
        options_(options) {}

  std::string operator()(std::size_t part) const {
    const auto begin = static_cast<BlockId>(part * blocks_per_part);
    const BlockId end = std::min(begin + blocks_per_part, program_.block_count());
    std::string out;
    if (part == 0 && !options_.by_function) out = name_ + "\t\t";
    bool has_words = line_has_words(begin);
    const auto add = [&](InstructionId id) {
      if (std::exchange(has_words, true)) out += ' ';
      if (options_.bytes) {
        append_hex(out, program_.bytes(id));
      } else {
        out += mnemonic_of(program_.form(id));
      }
    };
    for (BlockId block = begin; block < end; ++block) {
      if (starts_line(block)) {
        if (block != 0) out += '\n';
        out.append(name_).append(":");
        append_address(out, program_.at(program_.blocks[block].first).address);
        out += "\t\t";
        has_words = false;
      }
      for_each_kept(block, add);
    }
    const bool is_last = end - begin < blocks_per_part;
    if (is_last && (end != 0 || !options_.by_function)) out += '\n';
    return out;
  }

 private:
  [[nodiscard]] bool starts_line(BlockId block) const {
    return options_.by_function &&
           (block == 0 || (program_.blocks[block].starts_function && !is_moved(block)));
  }

  [[nodiscard]] bool is_moved(BlockId block) const {
    return options_.refined && proofs_.is_displaced[block];
  }

  [[nodiscard]] bool keeps(InstructionId id) const {
    if (!options_.refined) return true;
    const Role role = proofs_.roles[id];
    return role == Role::real || role == Role::likely_junk ||
           (role == Role::padding && options_.keep_padding);
  }

  // Visits what the stream has in the place of a block.
  template <class Visit>
  void for_each_kept(BlockId block, const Visit& visit) const {
    const auto visit_block = [&](BlockId which) {
      for (const InstructionId id : program_.ids(which))
        if (keeps(id)) visit(id);
    };
    if (is_moved(block)) return;
    visit_block(block);
    const InstructionId last = program_.last(block);
    if (!options_.refined || proofs_.roles[last] != Role::connector) return;
    for (const auto& displaced :
         std::ranges::equal_range(proofs_.displaced, last, {}, &prove::Displaced::from))
      std::ranges::for_each(displaced.blocks, visit_block);
  }

  // Whether the line that is open at a block has a word on it already.
  [[nodiscard]] bool line_has_words(BlockId block) const {
    bool found = false;
    while (block > 0 && !found) {
      for_each_kept(--block, [&](InstructionId) { found = true; });
      if (starts_line(block)) break;
    }
    return found;
  }

  std::string name_;
  const Program& program_;
  const prove::Proofs& proofs_;
  Options options_;
};

}  // namespace

Document opcode_lines(std::string_view name, const prove::Analysis& analysis,
                      const Options& options) {
  return {(analysis.program.block_count() / blocks_per_part) + 1, Lines(name, analysis, options)};
}

}  // namespace malrefine::stream
