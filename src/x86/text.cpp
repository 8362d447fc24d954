#include "x86/text.h"

#include <algorithm>

#include "x86/zydis.h"

namespace malrefine::x86 {
namespace {

ZydisFormatter make_formatter() {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, 0);
  for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                             ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING})
    ZydisFormatterSetProperty(&formatter, padding, ZYDIS_PADDING_DISABLED);
  return formatter;
}

}  // namespace

std::string_view mnemonic_of(const Form& form) {
  const auto* name = ZydisMnemonicGetStringWrapped(static_cast<ZydisMnemonic>(form.mnemonic));
  return {name->data, name->size};
}

std::string_view Formatter::text_of(const Decoded& instruction) {
  const Form& form = *instruction.form;
  const Bytes bytes(instruction.bytes, form.length);
  Entry& entry = recent_[std::hash<std::string_view>{}(as_text(bytes)) % recent_.size()];
  if (std::ranges::equal(entry.bytes, bytes)) return entry.text;

  static const ZydisFormatter formatter = make_formatter();
  ZydisView view;
  std::array<char, 256> text;
  const bool formatted =
      view.decode(arch_, bytes) &&
      ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &view.info, view.operand.data(),
                                                   view.info.operand_count_visible, text.data(),
                                                   text.size(), instruction.address, nullptr));

  entry.bytes = formatted && !view.has(ZYDIS_ATTRIB_IS_RELATIVE) ? bytes : Bytes{};
  return entry.text = formatted ? std::string_view(text.data()) : mnemonic_of(form);
}

std::string_view name_of(Arch arch, Cell c, Locations locations) {
  static constexpr std::array flags{"CF", "PF", "AF", "ZF", "SF", "OF", "DF"};
  const auto name = [](ZydisRegisterClass kind, unsigned id) {
    return ZydisRegisterGetString(ZydisRegisterEncode(kind, static_cast<ZyanU8>(id)));
  };
  if (c >= cell::cf) return flags.at(c - cell::cf);
  if (c >= cell::xmm0) return name(ZYDIS_REGCLASS_XMM, c - cell::xmm0);
  const unsigned parts = locations.parts_of(c);
  if (parts == 1) return name(ZYDIS_REGCLASS_GPR8, c < 4 ? c : c + 4);
  if (parts == 2 && c < 4) return name(ZYDIS_REGCLASS_GPR8, c + 4);
  if (parts < 4) return name(ZYDIS_REGCLASS_GPR16, c);
  return name(parts < 8 || arch == Arch::x86 ? ZYDIS_REGCLASS_GPR32 : ZYDIS_REGCLASS_GPR64, c);
}

}  // namespace malrefine::x86
