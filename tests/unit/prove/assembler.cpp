#include "assembler.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <unordered_map>

namespace malrefine::testing {
namespace {

using Labels = std::map<std::string, Address, std::less<>>;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (const auto range : text | std::views::split(separator)) {
    std::string_view piece(range);
    while (piece.starts_with(' ')) piece.remove_prefix(1);
    while (piece.ends_with(' ')) piece.remove_suffix(1);
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

// Zero, which Zydis takes for "none", if no value has the name.
template <class Enum, Enum last, const char* (*name_of)(Enum)>
Enum named(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Enum> all;
    for (int i = 1; i <= last; ++i) all[name_of(static_cast<Enum>(i))] = static_cast<Enum>(i);
    return all;
  }();
  const auto found = table.find(name);
  return found == table.end() ? Enum{} : found->second;
}

constexpr auto register_named =
    named<ZydisRegister, ZYDIS_REGISTER_MAX_VALUE, ZydisRegisterGetString>;
constexpr auto mnemonic_named =
    named<ZydisMnemonic, ZYDIS_MNEMONIC_MAX_VALUE, ZydisMnemonicGetString>;

std::int64_t number(std::string_view text) { return std::stoll(std::string(text), nullptr, 0); }

bool is_label(std::string_view text) { return text.starts_with('L'); }

std::string_view label_in(std::string_view line) {
  line.remove_prefix(std::min(line.find('L'), line.size()));
  return line.substr(0, line.find_first_of("+-],"));
}

void parse_memory(std::string_view text, Arch arch, Address label, ZydisEncoderOperand& operand) {
  static const std::map<std::string_view, std::uint16_t> sizes{
      {"byte ", 1}, {"word ", 2}, {"dword ", 4}, {"qword ", 8}, {"oword ", 16}};
  const std::size_t open = text.find('[');
  operand.type = ZYDIS_OPERAND_TYPE_MEMORY;
  auto& memory = operand.mem;
  memory.size = open != 0 ? sizes.at(text.substr(0, open)) : arch == Arch::x64 ? 8 : 4;
  text = text.substr(open + 1, text.size() - open - 2);
  while (!text.empty()) {
    if (text.starts_with('+')) text.remove_prefix(1);
    const std::string_view term = text.substr(0, text.find_first_of("+-", 1));
    text.remove_prefix(term.size());
    const std::size_t star = term.find('*');
    const ZydisRegister reg = register_named(term.substr(0, star));
    if (reg == ZYDIS_REGISTER_NONE) {
      memory.displacement += is_label(term) ? static_cast<std::int64_t>(label) : number(term);
    } else if (star == std::string_view::npos) {
      memory.base = reg;
    } else {
      memory.index = reg;
      memory.scale = static_cast<std::uint8_t>(number(term.substr(star + 1)));
    }
  }
}

// Without `labels`, only the length of the result is right.
bool append(Code& code, Arch arch, std::string_view line, const Labels* labels) {
  ZydisEncoderRequest request{};
  request.machine_mode =
      arch == Arch::x64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32;
  const std::string_view name = line.substr(0, line.find(' '));
  const auto operands = split(line.substr(name.size()), ',');
  if (name == "db") {
    for (const auto text : operands) code.push_back(static_cast<std::byte>(number(text)));
    return true;
  }
  const Address here = code_base + code.size();
  Address label = here;
  if (const std::string_view named = label_in(line); labels != nullptr && !named.empty()) {
    if (!labels->contains(named)) return false;
    label = labels->find(named)->second;
  }
  if (name == "address") {
    code.append_range(std::as_bytes(std::span(&label, 1)).first(arch == Arch::x64 ? 8 : 4));
    return true;
  }
  request.mnemonic = mnemonic_named(name);
  for (const std::string_view text : operands) {
    auto& operand = request.operands[request.operand_count++];
    operand.type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (text.ends_with(']')) {
      parse_memory(text, arch, label, operand);
    } else if (is_label(text)) {
      operand.imm.u = label;
      const bool is_short = name.starts_with("loop") || name.ends_with("cxz");
      if (is_short || name.starts_with('j') || name == "call") {
        request.branch_width = is_short ? ZYDIS_BRANCH_WIDTH_8 : ZYDIS_BRANCH_WIDTH_32;
        const std::size_t prefixes = name == "jecxz" && arch == Arch::x64 ? 1 : 0;
        operand.imm.u -= here + (is_short ? 2 + prefixes : name == "jmp" || name == "call" ? 5 : 6);
      }
    } else if (const ZydisRegister reg = register_named(text); reg != ZYDIS_REGISTER_NONE) {
      operand.type = ZYDIS_OPERAND_TYPE_REGISTER;
      operand.reg.value = reg;
    } else {
      operand.imm.s = number(text);
    }
  }
  std::array<std::byte, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize length = bytes.size();
  if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, bytes.data(), &length))) return false;
  code.append_range(std::span(bytes).first(length));
  return true;
}

}  // namespace

Lines lines_of(std::string_view text) { return std::ranges::to<Lines>(split(text, ';')); }

bool can_assemble(Arch arch, std::string_view line) {
  Code code;
  return line.ends_with(':') || append(code, arch, line, nullptr);
}

std::optional<Code> assemble(Arch arch, const Lines& lines) {
  Labels labels{{"Lout", code_base + max_code_size + 16}};
  Code code;
  for (const bool is_final : {false, true}) {
    code.clear();
    for (const std::string& line : lines) {
      if (line.ends_with(':')) {
        labels.emplace(line.substr(0, line.size() - 1), code_base + code.size());
      } else if (!append(code, arch, line, is_final ? &labels : nullptr)) {
        return std::nullopt;
      }
    }
  }
  if (code.empty() || code.size() > max_code_size) return std::nullopt;
  return code;
}

}  // namespace malrefine::testing
