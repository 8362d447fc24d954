#include "replay.h"

#include <algorithm>
#include <format>

#include "base/text.h"
#include "binary/load.h"
#include "x86/text.h"

namespace malrefine::testing {
namespace {

using Deletion = std::vector<x86::InstructionId>;

constexpr std::size_t max_steps = 400, longest_instruction = 15;

struct Run {
  State start, end;
};

// Where the prover itself holds that control may arrive from elsewhere, in any state.
std::vector<Address> entries(const x86::Program& program) {
  std::vector<Address> all;
  for (x86::BlockId id = 0; id < program.block_count(); ++id) {
    const x86::Block& block = program.blocks[id];
    if (!block.certain) continue;
    for (const x86::InstructionId instruction : program.ids(id))
      if (program.functions[block.function].open || (block.entered && instruction == block.first))
        all.push_back(program.at(instruction).address);
  }
  return all;
}

Code without(Code code, const x86::Program& program, const Deletion& deletion) {
  for (const x86::InstructionId id : deletion)
    std::ranges::fill(std::span(code).subspan(program.offset(id), program.form(id).length),
                      std::byte{0x90});
  return code;
}

std::string listing(const x86::Program& program, const prove::Proofs& proofs,
                    const Deletion& deletion) {
  const Image& image = *program.image;
  std::string text = std::format("{} at {:#x}: ", name_of(image.arch), image.base);
  append_hex(text, image.file);
  x86::Formatter formatter(image.arch);
  for (x86::InstructionId id = 0; id < program.instructions.size(); ++id) {
    const char mark = std::ranges::contains(deletion, id)     ? '-'
                      : proofs.roles[id] == prove::Role::junk ? '.'
                                                              : ' ';
    text += std::format("\n  {} {:x}  ", mark, program.at(id).address);
    text += formatter.text_of(program.at(id));
  }
  return text + "\n(- deleted, . other junk)";
}

}  // namespace

std::string Replay::compare(const State& want, const State& start) {
  const auto end = emulator_.run(start, max_steps * longest_instruction);
  return end ? difference(want, *end, format_ == Format::raw) : "it faults or hangs";
}

// A compiled function does not count on what its new frame happens to hold.
bool Replay::is_excused(const Code& code, const Code& patched, State start) {
  if (format_ == Format::raw) return false;
  start.clears_new_slots = true;
  emulator_.load(code);
  const auto want = emulator_.run(start, max_steps);
  const bool says_nothing = !want || emulator_.strayed();
  emulator_.load(patched);
  return says_nothing || compare(*want, start).empty();
}

std::string Replay::fault(const Lines& lines, std::span<const State> states) {
  const auto code = assemble(arch_, lines);
  if (!code) return {};
  Image image = load_image(*code, {.raw = arch_, .base = code_base}).value();
  image.format = format_;
  const x86::Program program = x86::recover(image).value();
  const prove::Proofs proofs = prove::find_junk(program);

  std::vector<prove::Finding> findings = proofs.findings;
  std::erase_if(findings, [](const prove::Finding& finding) {
    return !finding.proved || finding.kind == prove::Kind::padding;
  });
  if (findings.empty()) return {};

  std::vector<Run> runs;
  emulator_.load(*code);
  Random random(code->size());
  const std::vector<Address> other_entries = entries(program);
  for (State start : states) {
    if (!other_entries.empty() && random.one_in(3)) start.pc = random.pick(other_entries);
    if (const auto end = emulator_.run(start, max_steps); end && !emulator_.strayed())
      runs.push_back({start, *end});
  }
  if (runs.empty()) return {};
  ++tally.programs;

  std::vector<Deletion> deletions;
  Deletion all, some;
  for (const prove::Finding& finding : findings) {
    const auto members = proofs.instructions(finding);
    all.append_range(members);
    if (random.one_in(2)) some.append_range(members);
    const auto was_run = [&](auto id) { return emulator_.has_run(program.at(id).address); };
    if (std::ranges::none_of(members, was_run)) continue;
    ++tally.findings.at(static_cast<std::size_t>(finding.kind));
    deletions.emplace_back(std::from_range, members);
  }
  if (findings.size() > 1) deletions.push_back(all);
  if (findings.size() > 2) deletions.push_back(some);

  for (const Deletion& deletion : deletions) {
    const Code patched = without(*code, program, deletion);
    if (patched == *code) continue;
    emulator_.load(patched);
    for (const Run& run : runs) {
      ++tally.comparisons;
      const std::string change = compare(run.end, run.start);
      if (!change.empty() && !is_excused(*code, patched, run.start))
        return std::format("from {:#x}, {}\n{}", run.start.pc, change,
                           listing(program, proofs, deletion));
    }
  }
  return {};
}

Lines Replay::shrink(Lines lines, std::span<const State> states) {
  const auto drop = [&](std::size_t first, std::size_t second) {
    Lines fewer = lines;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(second));
    if (first != second) fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(first));
    if (!fault(fewer, states).empty()) lines = std::move(fewer);
  };
  for (std::size_t before = 0; std::exchange(before, lines.size()) != lines.size();) {
    for (std::size_t i = lines.size(); i-- > 0;) drop(i, i);
    if (lines.size() != before) continue;
    // The halves of a pair often can go only together.
    for (std::size_t i = 0; i < lines.size(); ++i)
      for (std::size_t j = i + 1; j < lines.size(); ++j) drop(i, j);
  }
  return lines;
}

}  // namespace malrefine::testing
