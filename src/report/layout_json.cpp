#include "report/layout_json.h"

#include "base/json.h"

#include "x86/text.h"

namespace malrefine::report {
namespace {

using namespace x86;

bool is_junk(const prove::Finding& finding) { return finding.kind != prove::Kind::padding; }

// As in the terminal's listing, a function reaches to the start of the next.
void each_function(const Program& program, const auto& visit) {
  InstructionId begin = 0;
  for (BlockId block = 1; block <= program.block_count(); ++block) {
    if (block < program.block_count() && !program.blocks[block].starts_function) continue;
    const InstructionId end = program.blocks[block].first;
    visit(std::exchange(begin, end), end);
  }
}

void put_address(JsonBuilder& json, std::string_view before, Address address) {
  std::string text;
  append_address(text, address);
  put(json, before, text);
}

void put_sections(JsonBuilder& json, const Image& image) {
  json.append_raw(R"(,"sections":[)");
  for (const Section& section : image.sections) {
    if (&section != image.sections.data()) json.append_comma();
    put(json, R"({"name":)", json_name(section.name));
    put_address(json, R"(,"address":)", section.address);
    put(json, R"(,"offset":)", section.offset);
    put(json, R"(,"size":)", section.size);
    put(json, R"(,"executable":)", section.executable);
    json.end_object();
  }
  json.end_array();
}

void put_functions(JsonBuilder& json, const prove::Analysis& analysis) {
  // Names may share their bytes, so that together they are far longer than the file.
  constexpr std::size_t max_name = 512;
  const auto& findings = analysis.proofs.findings;
  std::size_t next = 0, written = 0;
  json.append_raw(R"(,"functions":[)");
  each_function(analysis.program, [&](InstructionId begin, InstructionId end) {
    const std::size_t first = next;
    bool has_junk = false;
    for (; next < findings.size() && analysis.proofs.instructions(findings[next])[0] < end; ++next)
      has_junk |= is_junk(findings[next]);
    if (!has_junk) return;
    const Address address = analysis.program.at(begin).address;
    put_address(json, written++ == 0 ? R"({"address":)" : R"(,{"address":)", address);
    if (const Symbol* symbol = analysis.image->symbol_at(address))
      put(json, R"(,"name":)", json_name(symbol->name.substr(0, max_name)));
    put(json, R"(,"instructions":)", end - begin);
    put(json, R"(,"first_finding":)", first);
    put(json, R"(,"findings":)", next - first);
    json.end_object();
  });
  json.end_array();
}

struct Mark {
  std::uint32_t finding;  // from 1, or 0 for an instruction that is not junk
  std::uint32_t place;    // among the finding's instructions
};

Zeroed<Mark> marks_of(const prove::Analysis& analysis) {
  Zeroed<Mark> marks(analysis.program.instructions.size());
  std::uint32_t number = 0;
  for (const prove::Finding& finding : analysis.proofs.findings) {
    ++number;
    if (!is_junk(finding)) continue;
    std::uint32_t place = 0;
    for (const InstructionId id : analysis.proofs.instructions(finding))
      marks[id] = {number, place++};
  }
  return marks;
}

}  // namespace

std::string layout_json(const prove::Analysis& analysis) {
  JsonBuilder json;
  put(json, R"(,"size":)", analysis.image->file.size());
  put_sections(json, *analysis.image);
  put_functions(json, analysis);
  return std::string(json);
}

std::string listing_json(const prove::Analysis& analysis, unsigned context) {
  const Program& program = analysis.program;
  const Zeroed<Mark> marks = marks_of(analysis);
  Formatter formatter(analysis.image->arch);
  JsonBuilder json;
  const auto put_row = [&](InstructionId id) {
    if (const auto [finding, place] = marks[id]; finding != 0) {
      put(json, ",[", finding - 1);
      put(json, ",", place);
    } else {
      put_address(json, ",[", program.at(id).address);
      put(json, ",", formatter.text_of(program.at(id)));
    }
    json.end_array();
  };
  json.append_raw(R"(,"listing":[null)");
  InstructionId shown_to = 0;
  each_function(program, [&](InstructionId begin, InstructionId end) {
    for (InstructionId id = begin; id < end; ++id) {
      if (marks[id].finding == 0) continue;
      const InstructionId from = id - std::min(id - begin, context);
      if (shown_to != 0 && (from > shown_to || shown_to == begin)) json.append_raw(",null");
      for (shown_to = std::max(shown_to, from); shown_to < std::min(end, id + context + 1);)
        put_row(shown_to++);
    }
  });
  json.end_array();
  return std::string(json);
}

}  // namespace malrefine::report
