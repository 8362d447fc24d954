#include "state.h"

#include <algorithm>
#include <cstring>
#include <format>

#include "assembler.h"

namespace malrefine::testing {
namespace {

constexpr std::size_t rbp = 5, rsi = 6, rdi = 7;

std::uint64_t random_value(Random& random) {
  const std::uint64_t power = std::uint64_t{1} << random.pick({0, 4, 7, 8, 15, 16, 31, 32, 63});
  return random.pick<std::uint64_t>({random.bits(), random.bits(), random.bits(), random.below(4),
                                     power, power - 1, -power, random.bits() * power});
}

Address random_pointer(Random& random) {
  return first_stack_pointer + random.pick({0xa0, 0xa4, 0xa8, 0x400, 0x404, 0x500});
}

}  // namespace

State random_state(Arch arch, Random& random) {
  const std::size_t word = arch == Arch::x64 ? 8 : 4;
  State state{.flags = 0x202 | (status_bits & random.pick<std::uint64_t>(
                                                  {random.bits(), random.bits(), 0, status_bits})),
              .pc = code_base,
              .keeps_undefined_flags = random.one_in(2)};
  const std::uint64_t common = random_value(random);
  const bool alike = random.one_in(4);
  for (auto& value : state.general)
    value = alike && !random.one_in(4) ? common : random_value(random);
  state.general[State::rsp] = first_stack_pointer;
  state.general[rbp] = random_pointer(random);
  state.general[rsi] = random_pointer(random);
  state.general[rdi] = 1 + random.below(3);  // for a loop that is entered in the middle
  for (auto& halves : state.vector) halves = {random_value(random), random_value(random)};

  for (std::size_t at = 0; at < memory_size; at += 8) {
    const std::uint64_t value = random.bits();
    std::memcpy(&state.memory[at], &value, 8);
  }
  const Address caller = 0x7654'3210;
  std::memcpy(&state.memory[first_stack_pointer - memory_base], &caller, word);
  return state;
}

std::string difference(const State& want, const State& got, bool status_is_live) {
  const auto describe = [](const std::string& what, std::uint64_t wanted, std::uint64_t found) {
    return std::format("{} is {:#x}, not {:#x}", what, found, wanted);
  };
  if (want.pc != got.pc) return describe("the destination", want.pc, got.pc);
  for (std::size_t i = 0; i < want.general.size(); ++i)
    if (want.general[i] != got.general[i])
      return describe(std::format("register {}", i), want.general[i], got.general[i]);
  for (std::size_t i = 0; i < want.vector.size(); ++i)
    if (want.vector[i] != got.vector[i]) return std::format("xmm{} differs", i);
  if (((want.flags ^ got.flags) & ~(status_is_live ? 0 : status_bits)) != 0)
    return describe("rflags", want.flags, got.flags);

  const std::size_t top = want.general[State::rsp] - memory_base;
  const auto live = std::span(want.memory).subspan(top);
  const auto [wanted, found] = std::ranges::mismatch(live, std::span(got.memory).subspan(top));
  if (wanted == live.end()) return {};
  return describe(std::format("[rsp+{}]", wanted - live.begin()), *wanted, *found);
}

}  // namespace malrefine::testing
