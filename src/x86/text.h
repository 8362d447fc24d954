// Instructions and registers as people read them: Intel syntax, in lower case.
#pragma once

#include <string>
#include <string_view>

#include "x86/form.h"

namespace malrefine::x86 {

[[nodiscard]] std::string_view mnemonic_of(const Form& form);

// Junk and padding repeat a few instructions many times, so recent texts are kept.
class Formatter {
 public:
  explicit Formatter(Arch arch) : arch_(arch) {}

  // Valid until the next call.
  [[nodiscard]] std::string_view text_of(const Decoded& instruction);

 private:
  struct Entry {
    Bytes bytes;
    std::string text;
  };

  Arch arch_;
  std::array<Entry, 512> recent_;
};

// The narrowest name that covers the cell's parts in `locations`, such as `ah`, `esi` or `CF`.
[[nodiscard]] std::string_view name_of(Arch arch, Cell cell, Locations locations);

}  // namespace malrefine::x86
