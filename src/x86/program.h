// The recovered code of an image: instructions and blocks in address order, and functions.
#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "base/error.h"
#include "base/zeroed.h"
#include "x86/code_space.h"
#include "x86/decoder.h"

namespace malrefine::x86 {

using InstructionId = std::uint32_t;
using BlockId = std::uint32_t;
using FunctionId = std::uint32_t;

struct Instruction {
  // A relocation, unwind data or another decoding depends on its bytes.
  static constexpr std::uint32_t pinned = 1U << 24;
  // Its bytes are also data, which the program may change: it stays, and it may read anything.
  static constexpr std::uint32_t is_data = 1U << 25;
  // Unwind data gives the stack depth right after it.
  static constexpr std::uint32_t described = 1U << 26;

  Position position;
  std::uint32_t bits;  // the form, and the flags above

  [[nodiscard]] bool has(std::uint32_t any) const { return (bits & any) != 0; }
  [[nodiscard]] bool must_stay() const { return has(pinned | is_data); }
};

// Instructions that run in a row. A call ends a block.
struct Block {
  enum class Exit : std::uint8_t {
    flow,      // to `next`, `target` or either
    call,      // of `target`, which returns to `next`
    call_out,  // of an import or a pointer, which returns to `next`
    ret,
    table,   // an indirect jump; `target` indexes `Program::tables`
    import,  // a jump to an import
  };

  InstructionId first;
  BlockId next;
  BlockId target;
  FunctionId function;
  std::uint32_t rank;                 // among the blocks of its function
  std::uint32_t instructions_before;  // in its function
  std::uint8_t predecessors;          // saturates
  Exit exit;
  bool leaves : 1;   // control may also go somewhere unknown
  bool entered : 1;  // or come from somewhere other than the blocks of its function
  bool called : 1;
  bool starts_function : 1;
  bool taken : 1;       // its address is stored or computed somewhere
  bool certain : 1;     // otherwise it is only guessed to be code
  bool is_padding : 1;  // between pieces of code, and never run
  bool jumps_to_pointer : 1;
  bool jumps_anywhere : 1;
  bool ends_program : 1;

  [[nodiscard]] bool calls() const { return exit == Exit::call || exit == Exit::call_out; }
};

// Blocks that share a stack frame: a function with its split-off parts, and any that only it jumps
// to.
struct Function {
  std::uint32_t first_member = 0;
  std::uint32_t block_count = 0;
  std::uint32_t instruction_count = 0;
  bool guarded = false;            // a handler may cover it
  bool open = false;               // any instruction may be entered
  bool fixed_frame = false;        // unwind data gives the stack depth everywhere
  bool returns = false;            // to the instruction after the call
  bool returns_elsewhere = false;  // it changes its return address
  bool installs_handler = false;   // for its caller, as __SEH_prolog4 does
  Cells touches = ~Cells{0};       // what a call of it may read or write
};

class Program {
 public:
  explicit Program(const Image& loaded)
      : image(&loaded), space(loaded), decoder(std::make_unique<Decoder>(loaded.arch)) {}

  [[nodiscard]] const Form& form(InstructionId id) const {
    return decoder->form(instructions[id].bits % Instruction::pinned);
  }
  [[nodiscard]] Decoded at(InstructionId id) const {
    return space.at(instructions[id].position, &form(id));
  }
  [[nodiscard]] Bytes bytes(InstructionId id) const { return {at(id).bytes, form(id).length}; }
  [[nodiscard]] std::uint64_t offset(InstructionId id) const {
    return at(id).bytes - image->file.data();
  }

  [[nodiscard]] BlockId block_count() const { return static_cast<BlockId>(blocks.size() - 1); }
  [[nodiscard]] InstructionId end(BlockId block) const { return blocks[block + 1].first; }
  [[nodiscard]] InstructionId last(BlockId block) const { return end(block) - 1; }
  [[nodiscard]] auto ids(BlockId block) const {
    return std::views::iota(blocks[block].first, end(block));
  }
  [[nodiscard]] BlockId block_of(InstructionId id) const {
    return static_cast<BlockId>(std::ranges::upper_bound(blocks, id, {}, &Block::first) -
                                blocks.begin() - 1);
  }

  // The block that starts at the byte after this one, or `none`.
  [[nodiscard]] BlockId adjacent(BlockId block) const {
    const InstructionId after = end(block);
    return after < instructions.size() &&
                   instructions[after].position ==
                       instructions[after - 1].position + form(after - 1).length
               ? block + 1
               : none;
  }

  // In address order.
  [[nodiscard]] std::span<const BlockId> blocks_of(FunctionId function) const {
    return std::span(members).subspan(functions[function].first_member,
                                      functions[function].block_count);
  }

  // Where control goes next, taking calls to return. May visit a block twice.
  template <class Visit>
  void for_each_successor(const Block& block, Visit visit) const {
    if (block.next != none) visit(block.next);
    if (block.exit == Block::Exit::flow && block.target != none) visit(block.target);
    if (block.exit == Block::Exit::table)
      for (const BlockId target : tables[block.target]) visit(target);
  }

  // Whether control may pass on from the block to another function, other than by a call.
  [[nodiscard]] bool jumps_out(const Block& block) const {
    bool found = block.exit == Block::Exit::import || block.leaves;
    if (!found && !block.calls())
      for_each_successor(block,
                         [&](BlockId to) { found |= blocks[to].function != block.function; });
    return found;
  }

  const Image* image;
  CodeSpace space;
  std::unique_ptr<Decoder> decoder;
  Zeroed<Instruction> instructions;
  Zeroed<Block> blocks;  // with one more at the end, which holds only `first`
  std::vector<std::vector<BlockId>> tables;
  std::vector<Function> functions;
  std::vector<BlockId> members;

  // Executable bytes: all, those of certain code, and those of guessed code.
  struct Coverage {
    std::uint64_t total = 0, reached = 0, guessed = 0;
  } coverage;
};

inline constexpr std::uint32_t max_instructions = 1U << 27;

// The program points into `image`, which must outlive it.
[[nodiscard]] Result<Program> recover(const Image& image);

}  // namespace malrefine::x86
