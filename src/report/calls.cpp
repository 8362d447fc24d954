#include "report/calls.h"

#include <map>

#include "prove/calls.h"
#include "report/instruction_json.h"
#include "report/style.h"

namespace malrefine::report {
namespace {

using namespace x86;
using prove::Call;
using prove::Role;

constexpr std::size_t calls_per_part = 256;
constexpr std::size_t column_width = 56;

// By `prove::Via` and by `prove::Role`.
constexpr std::array via_names{"table", "thunk", "register"};
constexpr std::array role_names{"real", "junk", "likely", "padding", "connector"};
constexpr std::string_view role_signs = " -?.>";

std::string import_name(const Call& call) {
  const auto& [slot, library, ordinal] = call.origin;
  return (library.empty() ? "" : printable(library) + "!") +
         (ordinal ? std::format("#{}", *ordinal) : printable(call.import->name));
}

void put_name(JsonBuilder& json, std::string_view before, std::string_view name) {
  json.append_raw(before);
  name.empty() ? json.append_null() : put(json, "", json_name(name));
}

class Report {
 public:
  Report(const prove::Analysis& analysis, const ListingOptions& options)
      : program_(analysis.program),
        proofs_(analysis.proofs),
        calls_(analysis, options.context),
        style_(options.colour ? coloured : plain) {}

  [[nodiscard]] std::size_t parts() const { return (calls_.all().size() / calls_per_part) + 1; }

  [[nodiscard]] std::string json(std::size_t part) const {
    JsonBuilder json;
    InstructionJson instruction(program_);
    if (part == 0) json.append_raw(R"(,"calls":[)");
    for (const Call& call : calls_in(part)) {
      if (&call != calls_.all().data()) json.append_comma();
      instruction.start(json, call.instruction);
      put_facts(json, call);
      const auto ids = calls_.around(call);
      for (const bool cleaned : {false, true}) {
        json.append_raw(cleaned ? R"(,"cleaned":[)" : R"(,"original":[)");
        for (bool is_first = true; const InstructionId id : ids) {
          if (cleaned && !calls_.is_kept(id)) continue;
          if (!std::exchange(is_first, false)) json.append_comma();
          instruction.start(json, id);
          put(json, R"(,"role":)", role_names.at(std::to_underlying(proofs_.roles[id])));
          json.end_object();
        }
        json.end_array();
      }
      json.end_object();
    }
    if (part + 1 == parts()) json.end_array();
    return std::string(json);
  }

  [[nodiscard]] std::string listing(std::string_view name, std::size_t part) const {
    std::string out;
    Formatter formatter(program_.image->arch);
    for (const Call& call : calls_in(part)) {
      append_heading(out, name, call);
      append_columns(out, formatter, call);
      out += '\n';
    }
    return out;
  }

  [[nodiscard]] std::string summary(std::string_view name) const {
    struct Tally {
      std::size_t calls = 0, padded = 0;
      const Call* first = nullptr;
    };
    std::map<Address, Tally> by_slot;
    std::size_t padded = 0;
    for (const Call& call : calls_.all()) {
      Tally& tally = by_slot.try_emplace(call.origin.slot, Tally{.first = &call}).first->second;
      ++tally.calls;
      tally.padded += call.is_padded();
      padded += call.is_padded();
    }
    std::vector<std::pair<std::string, Tally>> rows;
    rows.reserve(by_slot.size());
    for (const auto& [slot, tally] : by_slot) rows.emplace_back(import_name(*tally.first), tally);
    std::ranges::stable_sort(rows, [](const auto& a, const auto& b) {
      return std::tie(b.second.padded, a.first) < std::tie(a.second.padded, b.first);
    });
    std::string out = std::format("{}{}: {} to {}, {} padded{}\n", style_.heading, name,
                                  counted(calls_.all().size(), "call"),
                                  counted(rows.size(), "import"), padded, style_.reset);
    if (!rows.empty()) out += "   calls  padded  import\n";
    for (const auto& [import, tally] : rows)
      out += std::format("{:8}{:8}  {}\n", tally.calls, tally.padded, import);
    return out;
  }

 private:
  [[nodiscard]] std::span<const Call> calls_in(std::size_t part) const {
    const auto rest = std::span(calls_.all()).subspan(part * calls_per_part);
    return rest.first(std::min(rest.size(), calls_per_part));
  }

  [[nodiscard]] bool is_jump(const Call& call) const {
    return !program_.blocks[call.block].calls();
  }

  void put_facts(JsonBuilder& json, const Call& call) const {
    put_name(json, R"(,"library":)", call.origin.library);
    put_name(json, R"(,"name":)", call.import->name);
    json.append_raw(R"(,"ordinal":)");
    call.origin.ordinal ? json.append(*call.origin.ordinal) : json.append_null();
    put(json, R"(,"via":)", via_names.at(std::to_underlying(call.via)));
    put(json, R"(,"tail":)", is_jump(call));
    put(json, R"(,"guessed":)", !program_.blocks[call.block].certain);
    put(json, R"(,"padded":)", call.is_padded());
    put(json, R"(,"junk":)", call.junk);
    put(json, R"(,"displaced":)", call.displaced);
  }

  void append_heading(std::string& out, std::string_view name, const Call& call) const {
    out += std::format("{}{}: {} {} at {:#x}{}", style_.heading, name,
                       is_jump(call) ? "jump to" : "call to", import_name(call),
                       program_.at(call.instruction).address, style_.reset);
    if (!program_.blocks[call.block].certain) out += ", in guessed code";
    if (call.is_padded()) {
      out += std::format(", {}padded with {}{}{}{}", style_.junk,
                         call.junk == 0 ? "" : counted(call.junk, "junk instruction"),
                         call.junk != 0 && call.displaced ? " and " : "",
                         call.displaced ? "displaced code" : "", style_.reset);
    }
    out += '\n';
  }

  // As the file has them and, beside a padded call, as they are after cleaning.
  void append_columns(std::string& out, Formatter& formatter, const Call& call) const {
    const auto ids = calls_.around(call);
    auto cleaned = ids | std::views::filter([&](InstructionId id) { return calls_.is_kept(id); });
    auto beside = call.is_padded() ? cleaned.begin() : cleaned.end();
    if (call.is_padded())
      out += std::format("  {:<{}}after cleaning\n", "before cleaning", column_width);
    const auto append = [&](InstructionId id) {
      const Role role = proofs_.roles[id];
      const bool is_call = id == call.instruction;
      const Decoded instruction = program_.at(id);
      out += is_call                     ? style_.heading
             : role == Role::junk        ? style_.junk
             : role == Role::likely_junk ? style_.likely
             : role == Role::connector   ? style_.displaced
             : role == Role::padding     ? style_.context
                                         : "";
      const std::size_t start = out.size();
      out.append(1, is_call ? '*' : role_signs[std::to_underlying(role)]).append(" ");
      append_address(out, instruction.address);
      out.append("  ").append(formatter.text_of(instruction));
      const std::size_t width = out.size() - start;
      out += style_.reset;
      return width;
    };
    for (const InstructionId id : ids) {
      const std::size_t width = append(id);
      if (beside != cleaned.end()) {
        out.append(column_width - std::min(width, column_width - 1), ' ');
        append(*beside++);
      }
      out += '\n';
    }
  }

  const Program& program_;
  const prove::Proofs& proofs_;
  prove::Calls calls_;
  Style style_;
};

}  // namespace

Document calls_listing(std::string_view name, const prove::Analysis& analysis,
                       const ListingOptions& options) {
  const auto report = std::make_shared<const Report>(analysis, options);
  const std::size_t last = options.summary_only ? 0 : report->parts();
  return {last + 1, [report, last, path = printable(name)](std::size_t part) {
            return part == last ? report->summary(path) : report->listing(path, part);
          }};
}

Document calls_json(const prove::Analysis& analysis, unsigned context) {
  const auto report = std::make_shared<const Report>(analysis, ListingOptions{.context = context});
  return {report->parts(), [report](std::size_t part) { return report->json(part); }};
}

}  // namespace malrefine::report
