#include "exercise.h"

#include <simdjson.h>
#include <tbb/global_control.h>

#include <algorithm>

#include "patch/clean.h"
#include "report/calls.h"
#include "report/listing.h"
#include "report/scan_json.h"
#include "stream/opcodes.h"
#include "target.h"

namespace malrefine::fuzz {
namespace {

constexpr std::string_view name = "sample";

std::string text_of(const Document& document) {
  std::string text;
  for (std::size_t part = 0; part < document.parts; ++part) text += document.render(part);
  return text;
}

void check_json(const std::string& line) {
  simdjson::dom::parser parser;
  require(parser.parse(line).error() == simdjson::SUCCESS, "the JSON is well formed");
  require(line.find('\n') >= line.size() - 1, "the JSON is one line");
}

void render(const prove::Analysis& analysis) {
  check_json(text_of(report::scan_json(name, analysis, report::calls_json(analysis, 2))));
  const std::string listing = text_of(report::scan_listing(name, analysis, {.padding = true})) +
                              text_of(report::calls_listing(name, analysis, {}));
  require(!listing.contains('\x1b'), "a sample cannot send escape codes to a terminal");
  text_of(stream::opcode_lines(name, analysis, {.bytes = true}));
  text_of(stream::opcode_lines(name, analysis, {.refined = true, .by_function = true}));
}

void check_findings(const prove::Analysis& analysis) {
  const prove::Proofs& proofs = analysis.proofs;
  std::vector<bool> seen(analysis.program.instructions.size());
  for (const prove::Finding& finding : proofs.findings) {
    require(finding.count != 0, "a finding has instructions");
    for (const x86::InstructionId id : proofs.instructions(finding)) {
      require(!seen[id], "an instruction is in one finding at most");
      require(
          proofs.roles[id] != prove::Role::junk || !analysis.program.instructions[id].must_stay(),
          "an instruction that must stay is not junk");
      seen[id] = true;
    }
  }
}

// Sections may share bytes of the file, so instructions apart in memory can still overlap there.
void check_real_code_is_kept(const prove::Analysis& analysis, Bytes cleaned) {
  const x86::Program& program = analysis.program;
  for (x86::InstructionId id = 0; id < program.instructions.size(); ++id) {
    const Bytes before = program.bytes(id);
    require(analysis.proofs.roles[id] == prove::Role::junk ||
                std::ranges::equal(before, cleaned.subspan(program.offset(id), before.size())),
            "cleaning changes no instruction but junk");
  }
}

void clean_and_restore(const prove::Analysis& analysis) {
  const Bytes original = analysis.content.bytes;
  const patch::Cleaned cleaned = patch::clean(analysis);
  require(cleaned.bytes.size() == original.size(), "a cleaned copy has the same size");
  check_real_code_is_kept(analysis, cleaned.bytes);

  const std::string record = patch::undo_record(name, original, cleaned.bytes, cleaned.changes);
  const auto restored = patch::UndoFile::parse(as_bytes(record)).and_then([&](const auto& undo) {
    return undo.restore(name, cleaned.bytes);
  });
  require(restored && std::ranges::equal(*restored, original), "undoing gives back the original");
}

}  // namespace

void exercise(Bytes file, const LoadOptions& options) {
  // With one thread, an input always gives the same coverage.
  static const tbb::global_control serial(tbb::global_control::max_allowed_parallelism, 1);
  const auto analysis = prove::analyse({.bytes = file}, options);
  if (!analysis) {
    check_json(report::error_json(name, analysis.error()));
    return;
  }
  check_findings(*analysis);
  render(*analysis);
  clean_and_restore(*analysis);
}

}  // namespace malrefine::fuzz
