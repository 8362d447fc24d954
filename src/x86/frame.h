// How a function uses its stack.
//
// Offsets count from the stack pointer at the function's entry. The analysis follows the stack
// pointer and the registers at a known distance from it. A pointer that went through memory, or
// had an unknown index added, is taken to stay within the object it points to; in raw code, which
// no compiler vouches for, it is taken to reach anywhere.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "x86/leftovers.h"
#include "x86/program.h"

namespace malrefine::x86 {

struct StackFact {
  std::int32_t height : 31 = 0;  // the stack pointer before the instruction
  bool exact : 1 = false;        // otherwise it is an estimate
  std::int32_t reach = nowhere;  // the lowest address it accesses or makes without using rsp
};

struct Frame {
  // The lowest address that is read, or pointed to, while it is below the stack pointer, or read
  // with what it held there.
  std::int32_t floor = nowhere;
  Cells touches = 0;
  bool takes_return_address = false;
  bool returns_elsewhere = false;
  bool may_skip_caller = false;     // by dropping its return address, as far as the estimates tell
  bool returns_unbalanced = false;  // as far as the estimates tell
  bool jumps_with_frame = false;    // through a pointer
  bool writes_handler_chain = false;
  bool finds_handler_chain = false;  // and so may change it through a pointer
};

// Instructions of a function are numbered block by block, with one spare number after each block.
[[nodiscard]] inline std::uint32_t first_slot(const Block& block) {
  return block.instructions_before + block.rank;
}
[[nodiscard]] inline std::uint32_t slot_count(const Function& function) {
  return function.instruction_count + function.block_count;
}

class FrameAnalysis {
 public:
  struct Options {
    Cells pointers = 0xffff;                    // the registers to follow
    std::function<bool(std::uint32_t)> ignore;  // by slot
    std::span<StackFact> facts;                 // filled by slot, if not empty
    bool all_written = false;  // as if ignored instructions had left something in every free slot
  };

  explicit FrameAnalysis(const Program& program) : program_(program) {}

  [[nodiscard]] Frame run(FunctionId function, const Options& options);

 private:
  struct Saved {
    std::int32_t at = nowhere;
    std::int32_t value = nowhere;

    bool operator==(const Saved&) const = default;
  };

  struct State {
    std::array<std::int32_t, 16> offset;  // of each register: `nowhere` if it is no stack address
    std::array<Saved, 4> saved{};         // stack addresses that were pushed
    Leftovers leftovers;
    std::int32_t height_at_call = nowhere;
    Cells followed = 0;
    bool exact = true;        // otherwise the stack pointer's offset is an estimate
    bool exact_frame = true;  // the same, for rbp
    bool called = true;       // offset 0 holds a return address

    bool operator==(const State&) const = default;
    void set(Cell c, std::int32_t value);
  };

  class Step;

  // Returns the instruction's reach.
  std::int32_t step(State& state, const Decoded& instruction);
  void arrive(BlockId block, const State& state);
  void visit(BlockId block);

  const Program& program_;
  const Options* options_ = nullptr;
  Frame frame_;
  bool escapes_ = false, reads_other_ = false;
  std::optional<State> at_call_;  // where an unwinder would find the frame
  std::vector<State> states_;
  std::vector<std::uint32_t> state_of_;  // by rank
  std::vector<std::uint8_t> visits_;
  std::vector<BlockId> pending_;
};

}  // namespace malrefine::x86
