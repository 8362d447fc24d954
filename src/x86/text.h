// Instructions and registers as people read them: Intel syntax, in lower case.
#pragma once

#include <string>
#include <string_view>

#include "x86/form.h"

namespace malrefine::x86 {

[[nodiscard]] std::string_view mnemonic_of(const Form& form);

void append_text(std::string& out, Arch arch, const Decoded& instruction);

// The narrowest name that covers the cell's parts in `locations`, such as `ah`, `esi` or `CF`.
[[nodiscard]] std::string_view name_of(Arch arch, Cell cell, Locations locations);

}  // namespace malrefine::x86
