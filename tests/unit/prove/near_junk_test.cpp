// Code in which something looks like junk for a reason that random programs seldom hit upon.
#include <gtest/gtest.h>

#include "replay.h"

namespace malrefine::testing {
namespace {

struct Case {
  std::string_view why;
  std::string_view code;
};

void replay_all(Format format, std::initializer_list<Case> cases) {
  Replay replay(Arch::x86, format);
  Random random(1);
  std::vector<State> states(64);
  for (State& state : states) state = random_state(Arch::x86, random);
  for (const auto& [why, code] : cases) {
    ASSERT_TRUE(assemble(Arch::x86, lines_of(code))) << why;
    EXPECT_EQ(replay.fault(lines_of(code), states), "") << why;
  }
}

// clang-format off
TEST(NearJunk, RawCode) {
  replay_all(Format::raw, {
      {"a slot is read after the stack grows over it again",
       "push eax; pop eax; sub esp, 4; pop ebx; ret"},
      {"a slot that the stack grew over is live where control leaves",
       "push ecx; pop ecx; lea esp, [esp-4]"},
      {"a jump that only a detour leads to does not fall through",
       "push eax; jmp L3; L1:; jmp L4; L2:; ret; L3:; pop eax; jmp L1; L4:; pop ecx; jmp L2"},
      {"a loop is made of jumps that each look like a detour",
       "L0:; jmp L2; L1:; dec edi; jz L3; jmp L0; L2:; jmp L1; L3:; dec edi"},
      {"the way to an indirect jump is entered in the middle",
       "push L2; jnb L1; ret; L1:; pop ecx; L2:; movd esi, xmm1; jmp ecx"},
  });
}

TEST(NearJunk, Executables) {
  replay_all(Format::elf, {
      {"a push overwrites a slot that was given up and is taken back",
       "lea esp, [esp+4]; push edx; pop edx; lea esp, [esp-4]"},
      {"a function runs on into another, which returns its flags",
       "cmp edi, 2; call L1; setb al; call L2; L1:; call L3; L2:; ret; L3:; ret"},
      {"a dead store would reach a live slot if the stack were not moved around it",
       "sub esp, 16; mov eax, 1; mov [esp-8], eax; add esp, 16; mov eax, [esp-8]; xor edx, 3"},
      {"a callee returns to its caller's caller",
       "push eax; pop ecx; call L1; sub ecx, ecx; L1:; add esp, 4; ret"},
      {"it does so after a call of its own",
       "call L1; setle cl; L1:; call L2; cmp ecx, eax; ret;"
       "L2:; cmp al, cl; call L3; pop edx; L3:; ret"},
      {"flags are live across a call once the pair that saved them is gone",
       "cmp edx, [esp]; lahf; call L1; sahf; lahf; L1:; ret"},
  });
}
// clang-format on

}  // namespace
}  // namespace malrefine::testing
