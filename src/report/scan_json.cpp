#include "report/scan_json.h"

#include "base/json.h"

#include "prove/why.h"
#include "report/instruction_json.h"
#include "report/layout_json.h"

namespace malrefine::report {
namespace {

using namespace x86;

constexpr unsigned schema = 1;
constexpr std::size_t findings_per_part = 2048;

class Writer {
 public:
  explicit Writer(const prove::Analysis& analysis)
      : analysis_(analysis), program_(analysis.program), proofs_(analysis.proofs) {}

  std::string head(std::string_view name) {
    const Image& image = *analysis_.image;
    put(json_, R"({"schema":)", schema);
    put(json_, R"(,"path":)", json_name(name));
    put(json_, R"(,"sha256":)", analysis_.sha256);
    put(json_, R"(,"format":)", name_of(image.format));
    put(json_, R"(,"arch":)", name_of(image.arch));
    put(json_, R"(,"instructions":)", program_.instructions.size());
    put(json_, R"(,"packed":)", image.packed.has_value());
    put(json_, R"(,"coverage":{"executable":)", program_.coverage.total);
    put(json_, R"(,"reached":)", program_.coverage.reached);
    put(json_, R"(,"guessed":)", program_.coverage.guessed);
    json_.append_raw(R"(},"warnings":)");
    json_.append(analysis_.warnings());
    json_.append_raw(layout_json(analysis_));
    json_.append_raw(R"(,"findings":[)");
    return std::string(json_);
  }

  std::string findings(std::size_t first) {
    for (std::size_t i = first; i < std::min(first + findings_per_part, proofs_.findings.size());
         ++i) {
      const prove::Finding& finding = proofs_.findings[i];
      if (i > 0) json_.append_comma();
      put(json_, R"({"kind":)", name_of(finding.kind));
      json_.append_raw(finding.proved ? R"(,"certainty":"proved")" : R"(,"certainty":"likely")");
      if (finding.kind == prove::Kind::learned)
        json_.append_raw(std::format(R"(,"probability":{:.4f})", finding.probability));
      prove::append_why(blank(), program_, proofs_, finding);
      put(json_, R"(,"why":)", text_);
      end_with(proofs_.instructions(finding));
    }
    return std::string(json_);
  }

  std::string tail() {
    json_.append_raw(R"(],"displaced":[)");
    for (const prove::Displaced& displaced : proofs_.displaced) {
      if (&displaced != proofs_.displaced.data()) json_.append_comma();
      append_address(blank(), program_.at(displaced.from).address);
      put(json_, R"({"from":)", text_);
      end_with(proofs_.instructions(program_, displaced));
    }
    json_.end_array();
    return std::string(json_);
  }

 private:
  std::string& blank() { return text_.clear(), text_; }

  void end_with(std::span<const InstructionId> instructions) {
    json_.append_raw(R"(,"instructions":[)");
    for (const InstructionId& id : instructions) {
      if (&id != instructions.data()) json_.append_comma();
      instruction_.start(json_, id);
      json_.end_object();
    }
    json_.append_raw("]}");
  }

  const prove::Analysis& analysis_;
  const Program& program_;
  const prove::Proofs& proofs_;
  InstructionJson instruction_{program_};
  JsonBuilder json_;
  std::string text_;
};

}  // namespace

Document scan_json(std::string_view name, const prove::Analysis& analysis, const Document& more) {
  const std::size_t last = (analysis.proofs.findings.size() / findings_per_part) + 2;
  return {last + more.parts + 2,
          [&analysis, last, more, path = std::string(name)](std::size_t part) {
            if (part > last + more.parts) return std::string("}\n");
            if (part > last) return more.render(part - last - 1);
            Writer writer(analysis);
            if (part == 0) return writer.head(path);
            return part == last ? writer.tail() : writer.findings((part - 1) * findings_per_part);
          }};
}

std::string error_json(std::string_view name, const Error& error) {
  JsonBuilder json;
  put(json, R"({"schema":)", schema);
  put(json, R"(,"path":)", json_name(name));
  put(json, R"(,"error":)", error.message());
  json.append_raw("}\n");
  return std::string(json);
}

}  // namespace malrefine::report
