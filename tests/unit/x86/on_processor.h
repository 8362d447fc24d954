// A fixture that tries a claim on every encoding, in each mode.
//
// Set MALREFINE_TEST_EMULATOR to run 32-bit code on Unicorn even where the kernel could run it.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "encodings.h"
#include "inputs.h"
#include "processor.h"

namespace malrefine::x86 {

[[nodiscard]] inline std::string mnemonic_name(const Form& form) {
  return ZydisMnemonicGetString(static_cast<ZydisMnemonic>(form.mnemonic));
}

// A mnemonic with the kinds and widths of its operands, as in "add r32 m32@64".
[[nodiscard]] inline std::string signature(const Form& form) {
  std::string text = mnemonic_name(form);
  for (const Operand& operand : form.operands) {
    if (operand.kind == Operand::Kind::none) continue;
    text += std::format(" {}{}", " rmi"[std::to_underlying(operand.kind)], operand.width);
    if (operand.kind == Operand::Kind::memory)
      text += std::format("@{}", form.memory.address_width);
  }
  return text;
}

class OnProcessor : public testing::TestWithParam<Arch> {
 protected:
  void SetUp() override {
    if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this processor has no AVX2";
    if (arch == Arch::x64 || std::getenv("MALREFINE_TEST_EMULATOR") == nullptr)
      processor = native_processor(arch);
    if (!processor) processor = emulated_x86_processor();
  }

  // Runs each wanted encoding on `states` states, or on more while its signature has only faulted.
  // `check(encoding, before, after)` says what is wrong, or nothing. Returns the signatures that
  // ran without a fault.
  template <class Wanted, class Check>
  std::set<std::string> for_each_run(int states, Wanted wanted, Check check) {
    const bool emulated = processor->is_emulated();
    std::set<std::string> mnemonics, signatures;
    std::map<std::string, std::string> failures;  // the first for each mnemonic
    std::size_t tried = 0, completed = 0;
    for (const Encoding& encoding : encodings(arch)) {
      ZydisView view;
      if (!wanted(encoding.form) || !view.decode(arch, encoding.bytes())) continue;
      if (emulated && !is_emulated_well(view)) continue;
      processor->load(encoding.bytes());
      bool ran = false;
      const std::string name = signature(encoding.form);
      const int least = emulated ? 1 : states, most = signatures.contains(name) ? least : 100;
      for (int i = 0; i < (ran ? least : most); ++i) {
        const State before = inputs.make(view, encoding.form);
        const State after = processor->run(before);
        ran |= !after.faulted();
        if (const std::string wrong = check(encoding, before, after); !wrong.empty())
          failures.try_emplace(mnemonic_name(encoding.form), hex(encoding.bytes()) + ": " + wrong);
      }
      ++tried;
      if (!ran) continue;
      ++completed;
      mnemonics.insert(mnemonic_name(encoding.form));
      signatures.insert(name);
    }
    for (const auto& [name, wrong] : failures) ADD_FAILURE() << name << " " << wrong;
    GTEST_LOG_(INFO) << std::format("{} of {} encodings ({} signatures, {} mnemonics) ran on {}",
                                    completed, tried, signatures.size(), mnemonics.size(),
                                    emulated ? "Unicorn" : "the processor");
    return signatures;
  }

  Arch arch = GetParam();
  Inputs inputs{arch};
  std::unique_ptr<Processor> processor;

 private:
  // Unicorn has no AVX, prefers a 66 prefix to f2 and f3, and rejects the alias f6 /1 of `test`.
  [[nodiscard]] static bool is_emulated_well(const ZydisView& view) {
    const auto& info = view.info;
    const auto has_prefix = [&](std::uint8_t prefix) {
      return std::ranges::any_of(std::span(info.raw.prefixes).first(info.raw.prefix_count),
                                 [&](const auto& found) { return found.value == prefix; });
    };
    return info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           !(has_prefix(0x66) && (has_prefix(0xf2) || has_prefix(0xf3))) &&
           !((info.opcode | 1) == 0xf7 && info.raw.modrm.reg == 1);
  }
};

inline const auto both_modes = testing::Values(Arch::x86, Arch::x64);

[[nodiscard]] inline std::string mode_name(const testing::TestParamInfo<Arch>& info) {
  return info.param == Arch::x64 ? "x64" : "x86";
}

}  // namespace malrefine::x86
