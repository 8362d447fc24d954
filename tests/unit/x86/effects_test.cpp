// What a form says it reads, writes and kills, against what a processor does.
#include "on_processor.h"

namespace malrefine::x86 {
namespace {

using Effects = OnProcessor;

bool goes_where_it_says(Arch arch, const Decoded& instruction, Address next) {
  const Address target = instruction.target() & (arch == Arch::x64 ? ~Address{0} : 0xffff'ffff);
  switch (instruction.form->flow) {
    case Flow::next:
      return next == instruction.end();
    case Flow::branch:
      return next == instruction.end() || next == target;
    case Flow::call:
    case Flow::jump:
      return next == target;
    default:
      return true;
  }
}

std::string check_writes(Arch arch, const Encoding& encoding, const State& before,
                         const State& after) {
  const Form& form = encoding.form;
  if (const Locations stray = differences(arch, before, after) - form.writes)
    return "also writes" + names(stray);
  const bool may_store = form.memory.written || form.accesses_stack ||
                         (form.accesses_other && !form.memory.accessed());
  if (!may_store && before.memory != after.memory) return "also writes memory";
  if (!after.faulted() && !goes_where_it_says(arch, encoding.decoded(), after.next))
    return std::format("goes to {:#x}", after.next);
  return {};
}

struct Run {
  const State& before;
  const State& after;
};

// The runs start with the same values only in what the form reads.
std::string check_reads(Arch arch, const Form& form, Run a, Run b) {
  if (a.after.next != b.after.next) return "where it goes depends on more than it reads";
  if (a.after.untracked != b.after.untracked)
    return "registers without a cell depend on more than it reads";
  if (a.before.memory == b.before.memory && a.after.memory != b.after.memory)
    return "what it stores depends on more than it reads";
  if (a.after.faulted()) return {};

  // A result may differ only where both runs left the old value, and that is not killed.
  const Locations changed =
      differences(arch, a.before, a.after) | differences(arch, b.before, b.after);
  const Locations differing = differences(arch, a.after, b.after);
  if (const Locations wrong = differing & changed)
    return "more than it reads goes into" + names(wrong);
  if (const Locations wrong = differing & form.kills) return "does not kill" + names(wrong);
  return {};
}

TEST_P(Effects, HoldForEveryFormThatIsNoBarrier) {
  const auto check = [&](const Encoding& encoding, const State& before, const State& after) {
    const Form& form = encoding.form;
    if (auto wrong = check_writes(arch, encoding, before, after); !wrong.empty()) return wrong;
    State other = inputs.vary(before, everything - form.reads - system_flags);
    if (!form.accesses_stack && !form.accesses_other) other.memory = inputs.other_memory();
    return check_reads(arch, form, {before, after}, {other, processor->run(other)});
  };
  const auto exercised = for_each_run(6, [](const Form&) { return true; }, check);

  // The emulator is a stand-in: it must cover what may be removed, and the rest as far as it can.
  std::set<std::string> missed;
  const auto expect_exercised = [&](const Form& form) {
    const bool required = processor->is_emulated() ? form.pure : !form.barrier;
    if (required && !exercised.contains(signature(form))) missed.insert(signature(form));
  };
  for (const Encoding& encoding : encodings(arch)) expect_exercised(encoding.form);
  Random random(3);
  for (int i = 0; i < 300'000; ++i)
    if (const auto form = describe(arch, random_code(arch, random))) expect_exercised(*form);
  for (const auto& name : missed) ADD_FAILURE() << name << " never ran, so it must be a barrier";
}

TEST(Forms, HaveTheSameEffectsThroughFsAsThroughGs) {
  const auto effects = [](const Form& f) {
    return std::tuple(f.reads, f.writes, f.kills, f.pure, f.barrier, f.accesses_stack,
                      f.accesses_other, f.memory.per_thread);
  };
  for (const Arch arch : {Arch::x86, Arch::x64})
    for (Encoding encoding : encodings(arch)) {
      if (encoding.code[0] != std::byte{0x65}) continue;
      encoding.code[0] = std::byte{0x64};
      const Form through_fs = describe(arch, encoding.bytes()).value_or(Form{});
      EXPECT_TRUE(effects(through_fs) == effects(encoding.form)) << hex(encoding.bytes());
    }
}

// One processor cannot show these, so they rest on the manuals.
TEST(Forms, AllowForOtherProcessors) {
  struct Case {
    std::string_view why;
    std::string_view code;
    Cell survivor;
  };
  constexpr Case cases[] = {
      {"fcomi keeps the flags on an unmasked exception", "\xdb\xf1", cell::zf},
      {"tzcnt may run as bsf, which leaves CF undefined", "\xf3\x0f\xbc\xc1", cell::cf},
      {"lzcnt may run as bsr, which keeps its destination", "\xf3\x0f\xbd\xc1", cell::rax},
      {"mul leaves ZF undefined", "\xf7\xe1", cell::zf},
      {"a shift by more than one leaves OF undefined", "\xc1\xe0\x02", cell::of},
  };
  for (const auto& [why, code, survivor] : cases) {
    const Form form = describe(Arch::x64, as_bytes(code)).value_or(Form{.kills = everything});
    const Locations live_before = (everything - form.kills) | form.reads;
    EXPECT_FALSE(Locations::of(survivor) - live_before) << why;
  }
}

INSTANTIATE_TEST_SUITE_P(, Effects, both_modes, mode_name);

}  // namespace
}  // namespace malrefine::x86
