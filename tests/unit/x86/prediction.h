// What `execute` says an instruction does to a given state.
#pragma once

#include <vector>

#include "encodings.h"
#include "x86/execute.h"

namespace malrefine::x86 {

// `Samples` whose inputs are those of a state, and whose unknowns all have the bits of `filler`.
class StateSamples : public Samples {
 public:
  StateSamples(const State& state, Wide filler) : state_(state), filler_(filler) {}

  [[nodiscard]] Value fresh(unsigned width) const { return truncate(filler_, width); }
  [[nodiscard]] Value input(Cell c, unsigned /*generation*/, unsigned width) const {
    return truncate(state_.get(c), width);
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): `Machine` binds statically
  [[nodiscard]] Value load(Value address, unsigned /*generation*/, unsigned width) const {
    if (!in_page(address, width / 8)) return fresh(width);
    Value value = 0;
    std::memcpy(&value, &state_.memory[address - data_page], width / 8);
    return value;
  }

  [[nodiscard]] static bool in_page(Value address, unsigned size) {
    return address >= data_page && address + size <= data_page + page_size;
  }

 private:
  const State& state_;
  Wide filler_;
};

struct Access {
  std::size_t offset;  // in the data page
  unsigned size;
  bool is_store;
};

struct Prediction {
  State after;
  std::vector<Access> accesses;
  bool leaves_page = false;
};

[[nodiscard]] inline Prediction predict(Arch arch, const Decoded& instruction, const State& before,
                                        Wide filler) {
  StateSamples samples(before, filler);
  Machine machine(samples, arch);
  Prediction result{.after = before};
  execute(machine, instruction, [&](Wide address, unsigned width, bool is_store) {
    if (StateSamples::in_page(address, width / 8)) {
      result.accesses.emplace_back(address - data_page, width / 8, is_store);
    } else {
      result.leaves_page = true;
    }
  });
  for_each_cell(instruction.form->writes.cells(),
                [&](Cell c) { result.after.set(c, machine.get(c)); });
  for (const auto& [address, value, width] : machine.slots())
    if (StateSamples::in_page(address, width / 8))
      std::memcpy(&result.after.memory[address - data_page], &value, width / 8);
  return result;
}

}  // namespace malrefine::x86
