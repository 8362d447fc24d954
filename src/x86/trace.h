// Decodes everything that direct jumps and calls reach, and collects what needs a closer look.
#pragma once

#include <tbb/enumerable_thread_specific.h>

#include <deque>
#include <vector>

#include "x86/survey.h"

namespace malrefine::x86 {

// An instruction that holds or computes an address in the code.
struct Mention {
  Position source = none;
  Position target = none;
  bool doubtful = false;  // may well be a plain number

  auto operator<=>(const Mention&) const = default;
};

// Each list is sorted.
struct Leads {
  std::vector<Position> callees;
  std::vector<Position> indirect_jumps;
  std::vector<Position> system_calls;  // whether they return is not decided yet
  std::vector<Mention> mentions;
};

// Below this, numbers are too common to be taken for addresses.
inline constexpr Address lowest_plausible_address = 0x10000;

class Tracer {
 public:
  explicit Tracer(const Survey& survey) : survey_(survey) {}

  // Stops at calls: their targets come back as leads, to be shared out among the threads.
  [[nodiscard]] Leads trace(const std::vector<Position>& roots);

  void add_jump(Position from, Position to) { add_jump(workers_.local(), from, to); }

 private:
  struct Worker {
    Leads leads;
    std::vector<Position> pending;
    std::deque<Survey::Jump> jumps;
  };

  void trace_run(Worker& worker, Position at);
  bool follow(Worker& worker, Position at, const Decoded& instruction);
  void add_references(Worker& worker, Position at, const Decoded& instruction);
  void add_jump(Worker& worker, Position from, Position to);

  const Survey& survey_;
  tbb::enumerable_thread_specific<Worker> workers_;
};

}  // namespace malrefine::x86
