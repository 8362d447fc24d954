#include "stream/opcodes.h"

#include "base/text.h"
#include "stream/walk.h"
#include "x86/text.h"

namespace malrefine::stream {
namespace {

using namespace x86;

constexpr BlockId blocks_per_part = 1 << 13;

class OpcodeLines {
 public:
  OpcodeLines(std::string_view name, const prove::Analysis& analysis, const Options& options)
      : name_(printable(name)),
        program_(analysis.program),
        walk_(analysis, options.refined, options.keep_padding),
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
      walk_.for_each_kept(block, add);
    }
    const bool is_last = end - begin < blocks_per_part;
    if (is_last && (end != 0 || !options_.by_function)) out += '\n';
    return out;
  }

 private:
  [[nodiscard]] bool starts_line(BlockId block) const {
    return options_.by_function &&
           (block == 0 || (program_.blocks[block].starts_function && !walk_.is_moved(block)));
  }

  // Whether the line that is open at a block has a word on it already.
  [[nodiscard]] bool line_has_words(BlockId block) const {
    bool found = false;
    while (block > 0 && !found) {
      walk_.for_each_kept(--block, [&](InstructionId) { found = true; });
      if (starts_line(block)) break;
    }
    return found;
  }

  std::string name_;
  const Program& program_;
  Walk walk_;
  Options options_;
};

}  // namespace

Document opcode_lines(std::string_view name, const prove::Analysis& analysis,
                      const Options& options) {
  return {(analysis.program.block_count() / blocks_per_part) + 1,
          OpcodeLines(name, analysis, options)};
}

}  // namespace malrefine::stream
