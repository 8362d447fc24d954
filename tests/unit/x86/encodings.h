// Instructions to check: every opcode, under the prefixes and operand shapes that can matter.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "random.h"
#include "state.h"

namespace malrefine::x86 {

using Code = std::array<std::byte, longest_instruction>;

struct Encoding {
  Code code;
  Form form;

  [[nodiscard]] Bytes bytes() const { return Bytes(code).first(form.length); }
  [[nodiscard]] Decoded decoded() const { return {&form, code.data(), code_address}; }
};

[[nodiscard]] std::string hex(Bytes bytes);

// None is a barrier. Fixed addresses lie in the data page, and branches stay in the code page.
// Accesses through fs, which holds the test's own thread data, are left to gs.
[[nodiscard]] const std::vector<Encoding>& encodings(Arch arch);

// Random bytes, with more prefixes and opcode escapes than chance would give.
[[nodiscard]] Code random_code(Arch arch, Random& random);

}  // namespace malrefine::x86
