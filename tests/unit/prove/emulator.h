// Runs raw code in Unicorn until control leaves it.
//
// What Unicorn gives a flag that the architecture leaves undefined can depend on instructions long
// past. Such flags are therefore set here, after each instruction, as the state asks.
#pragma once

#include <unicorn/unicorn.h>

#include <memory>

#include "assembler.h"
#include "state.h"

namespace malrefine::testing {

class Emulator {
 public:
  explicit Emulator(Arch arch);
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;

  void load(const Code& code);

  // Gives nothing if the code faults, or takes over `max_steps`.
  [[nodiscard]] std::optional<State> run(const State& start, std::size_t max_steps);

  // Whether the last run did what no proof covers: it left its stack, or worked out an address in
  // the code and then read from it or went there. So it is, too, if Unicorn was not to be trusted.
  [[nodiscard]] bool strayed() const { return strayed_; }

  // Whether any run since `load` has reached the instruction.
  [[nodiscard]] bool has_run(Address address) const {
    return facts_.at(address - code_base).has_value();
  }

 private:
  struct Facts {
    bool is_faithful = false, pushes = false, is_indirect = false;
    Address displacement = 0, returns_to = 0;
    std::uint64_t undefined = 0;
    // For a shift, which changes no flag if its count is zero.
    std::uint8_t count_mask = 0;
    std::optional<std::uint8_t> count;  // otherwise it is in cl
  };

  void open();
  void step(Address address);
  void read_code(Address address);
  [[nodiscard]] bool account_for(Address address);
  [[nodiscard]] std::uint64_t undefined_by(const Facts& facts) const;
  [[nodiscard]] Facts decode(Address address) const;
  [[nodiscard]] std::uint64_t read(int reg) const;
  void write(int reg, std::uint64_t value);

  Arch arch_;
  std::span<const int> general_;
  int pc_;
  std::unique_ptr<uc_engine, decltype(&uc_close)> engine_{nullptr, uc_close};
  std::unique_ptr<uc_context, decltype(&uc_context_free)> at_reset_{nullptr, uc_context_free};
  std::size_t loads_ = 0;
  Code code_;
  std::vector<std::optional<Facts>> facts_;  // by offset
  alignas(memory_size) std::array<std::uint8_t, memory_size> memory_{};

  const State* start_ = nullptr;
  std::size_t steps_left_ = 0;
  Facts last_;  // of the instruction that ran last, with the stack pointer and flags before it
  Address last_stack_ = 0;
  std::uint64_t last_flags_ = 0;
  std::vector<Address> return_addresses_;
  bool gave_up_ = false, strayed_ = false;
};

}  // namespace malrefine::testing
