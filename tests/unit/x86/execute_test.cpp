// The values that `execute` computes, against a processor's.
//
// Each instruction is predicted twice, with unknowns of all zeros and of all ones. The bits on
// which the two agree are the ones that it claims to know.
#include "on_processor.h"
#include "prediction.h"

namespace malrefine::x86 {
namespace {

using Execute = OnProcessor;

std::string check_values(Arch arch, const Encoding& encoding, const State& before,
                         const State& after) {
  if (after.faulted()) return {};
  const Prediction zeros = predict(arch, encoding.decoded(), before, 0);
  const Prediction ones = predict(arch, encoding.decoded(), before, ~Wide{0});
  if (zeros.leaves_page) return "reports an access that would have faulted";

  Locations wrong;
  for_each_cell(encoding.form.writes.cells(), [&](Cell c) {
    Wide known = ~(zeros.after.get(c) ^ ones.after.get(c));
    // `popf` ignores some bits. Proofs ask only whether it gives back what was there.
    if (c == cell::system && zeros.after.get(c) != before.get(c)) known &= direction_flag;
    if (((zeros.after.get(c) ^ after.get(c)) & known) != 0) wrong |= Locations::of(c);
  });
  if (wrong) return "has the wrong value in" + names(wrong);

  for (const auto& [offset, size, is_store] : zeros.accesses)
    for (std::size_t at = offset; at < offset + size; ++at) {
      const unsigned claimed = zeros.after.memory[at];
      if (((claimed ^ after.memory[at]) & ~(claimed ^ ones.after.memory[at])) != 0)
        return "stores the wrong value";
    }
  return {};
}

TEST_P(Execute, ComputesWhatTheProcessorDoes) {
  // An address through gs is unknown.
  const auto computes = [](const Form& form) {
    return (form.op != Op::unknown || form.pure) && !form.memory.per_thread;
  };
  const auto check = [&](const auto&... run) { return check_values(arch, run...); };
  EXPECT_FALSE(for_each_run(6, computes, check).empty());
}

TEST_P(Execute, FindsTheDestinationOfIndirectTransfers) {
  const auto is_indirect = [](const Form& form) {
    return form.flow != Flow::next && !form.has_target() && !form.memory.per_thread;
  };
  const auto check = [&](const Encoding& encoding, const State& before, const State& after) {
    StateSamples samples(before, 0);
    Machine machine(samples, arch);
    const bool right = after.faulted() || destination(machine, encoding.decoded()) == after.next;
    return right ? "" : "goes elsewhere";
  };
  EXPECT_FALSE(for_each_run(6, is_indirect, check).empty());
}

INSTANTIATE_TEST_SUITE_P(, Execute, both_modes, mode_name);

}  // namespace
}  // namespace malrefine::x86
