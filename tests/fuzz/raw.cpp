// Bare code. The first byte chooses the architecture, the base and whether there is a second entry.
#include "exercise.h"
#include "target.h"

using namespace malrefine;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const Bytes code = std::as_bytes(std::span(data, size)).subspan(1);
  const Arch arch = (data[0] & 1) != 0 ? Arch::x64 : Arch::x86;
  const Address top = arch == Arch::x64 ? UINT64_MAX : UINT32_MAX;
  const std::array<Address, 4> bases{0, 0x40'0000, 0x7fff'fff0, top - code.size()};
  LoadOptions options{.raw = arch, .base = bases.at((data[0] >> 1) & 3)};
  if (const unsigned entry = data[0] >> 3; entry != 0) options.entries = {options.base + entry};
  fuzz::exercise(code, options);
  return 0;
}
