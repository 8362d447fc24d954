// Checks the prover's findings by running code with and without them.
#pragma once

#include <array>
#include <string>

#include "emulator.h"
#include "prove/proofs.h"

namespace malrefine::testing {

struct Tally {
  std::size_t programs = 0;  // that had a finding, and ran to an end
  std::size_t comparisons = 0;
  std::array<std::size_t, prove::kind_names.size()> findings{};  // that control passed through
};

class Replay {
 public:
  // With a format other than raw, the code is proved as if it were a function of an executable.
  Replay(Arch arch, Format format) : arch_(arch), format_(format), emulator_(arch) {}

  // Describes a finding that changes what the program does, or is empty.
  [[nodiscard]] std::string fault(const Lines& lines, std::span<const State> states);

  // Drops lines for as long as there is still a fault.
  [[nodiscard]] Lines shrink(Lines lines, std::span<const State> states);

  Tally tally;

 private:
  [[nodiscard]] std::string compare(const State& want, const State& start);
  [[nodiscard]] bool is_excused(const Code& code, const Code& patched, State start);

  Arch arch_;
  Format format_;
  Emulator emulator_;
};

}  // namespace malrefine::testing
