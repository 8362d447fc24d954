// Deleting a proved finding, alone or with all the others, changes nothing that is live.
//
// For a longer campaign, set MALREFINE_PROGRAMS (for each test) and MALREFINE_SEED. Program number
// n has the seed MALREFINE_SEED + n, and depends on nothing else.
#include <gtest/gtest.h>

#include <cstdlib>
#include <format>
#include <print>

#include "generator.h"
#include "replay.h"

namespace malrefine::testing {
namespace {

constexpr std::size_t states_per_program = 8, max_faults = 5;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

void campaign(Arch arch, Format format) {
  const std::uint64_t first = setting("MALREFINE_SEED", 1);
  const std::uint64_t count = setting("MALREFINE_PROGRAMS", 3000);
  Replay replay(arch, format), shrinker(arch, format);
  std::size_t faults = 0;
  for (std::uint64_t seed = first; seed < first + count && faults < max_faults; ++seed) {
    Random random(seed);
    const Lines lines = random_program(arch, format == Format::raw && random.one_in(2), random);
    std::vector<State> states(states_per_program);
    for (State& state : states) state = random_state(arch, random);
    if (replay.fault(lines, states).empty()) continue;
    ++faults;
    ADD_FAILURE() << "seed " << seed << ": "
                  << shrinker.fault(shrinker.shrink(lines, states), states);
  }

  const Tally& tally = replay.tally;
  std::print("{} programs replayed, {} comparisons", tally.programs, tally.comparisons);
  for (const auto kind :
       {prove::Kind::identity, prove::Kind::cancelling, prove::Kind::dead, prove::Kind::detour}) {
    const std::size_t findings = tally.findings.at(static_cast<std::size_t>(kind));
    std::print(", {} {}", findings, name_of(kind));
    if (faults == 0 && count >= 500) {
      EXPECT_GE(findings, count / 10) << name_of(kind);
    }
  }
  std::println();
}

TEST(Soundness, RawX86) { campaign(Arch::x86, Format::raw); }
TEST(Soundness, RawX64) { campaign(Arch::x64, Format::raw); }
TEST(Soundness, ExecutableX86) { campaign(Arch::x86, Format::elf); }
TEST(Soundness, ExecutableX64) { campaign(Arch::x64, Format::elf); }

}  // namespace
}  // namespace malrefine::testing
