// Runs one instruction: on this machine's processor where it can, and on Unicorn otherwise.
#pragma once

#include <memory>

#include "state.h"

namespace malrefine::x86 {

class Processor {
 public:
  virtual ~Processor() = default;

  [[nodiscard]] virtual bool is_emulated() const = 0;

  // Puts an instruction at `code_address`. It must not be a system call or a far transfer.
  virtual void load(Bytes instruction) = 0;
  [[nodiscard]] virtual State run(const State& before) = 0;
};

// Only one may exist at a time. Null if the kernel does not run code of this mode.
[[nodiscard]] std::unique_ptr<Processor> native_processor(Arch arch);

[[nodiscard]] std::unique_ptr<Processor> emulated_x86_processor();

}  // namespace malrefine::x86
