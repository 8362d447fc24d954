// Just enough of an assembler to write test programs as text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "binary/image.h"

namespace malrefine::testing {

inline constexpr Address code_base = 0x40'0000;
inline constexpr std::size_t max_code_size = 0xf00;

using Code = std::vector<std::byte>;

// Each line is a label (`L1:`), data (`db 0x87, 0xc0` or `address L1`) or an instruction in Intel
// syntax (`add dword [esp+ecx*4-8], 1`). Labels start with L, and `Lout` lies past the code.
using Lines = std::vector<std::string>;

// Splits at each `;`.
[[nodiscard]] Lines lines_of(std::string_view text);

[[nodiscard]] bool can_assemble(Arch arch, std::string_view line);

// Fails if a line has no encoding, or names a label that is missing.
[[nodiscard]] std::optional<Code> assemble(Arch arch, const Lines& lines);

}  // namespace malrefine::testing
