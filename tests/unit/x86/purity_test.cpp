// A pure form may be removed, so it must do nothing that a proof does not see.
#include <algorithm>

#include "on_processor.h"
#include "prediction.h"

namespace malrefine::x86 {
namespace {

using Purity = OnProcessor;

void copy_accessed(const Prediction& prediction, bool stores, const Page& from, Page& to) {
  for (const auto& [offset, size, is_store] : prediction.accesses)
    if (is_store == stores) std::copy_n(&from[offset], size, &to[offset]);
}

TEST_P(Purity, MeansNoFaultAndOnlyTheAccessesThatExecuteReports) {
  const auto check = [&](const Encoding& encoding, const State& before,
                         const State& after) -> std::string {
    if (after.next != encoding.decoded().end()) return "faults or jumps";
    if (after.untracked != before.untracked) return "writes a register without a cell";
    const Prediction prediction = predict(arch, encoding.decoded(), before, 0);
    if (prediction.leaves_page) return "reports an access far from rsp";
    if (encoding.form.accesses_stack == prediction.accesses.empty())
      return "`accesses_stack` disagrees with the accesses";

    State other = before;
    other.memory = inputs.other_memory();
    copy_accessed(prediction, false, before.memory, other.memory);
    const State other_after = processor->run(other);
    if (const Locations wrong = differences(arch, after, other_after))
      return "an unreported load goes into" + names(wrong);
    copy_accessed(prediction, true, after.memory, other.memory);
    if (other.memory != other_after.memory) return "makes an unreported store, or load for a store";
    return {};
  };
  EXPECT_FALSE(for_each_run(4, [](const Form& form) { return form.pure; }, check).empty());
}

INSTANTIATE_TEST_SUITE_P(, Purity, both_modes, mode_name);

}  // namespace
}  // namespace malrefine::x86
