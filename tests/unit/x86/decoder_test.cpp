// The trie must answer as `describe` does, whichever instruction taught it a form.
#include "x86/decoder.h"

#include <gtest/gtest.h>

#include <tuple>

#include "encodings.h"
#include "x86/zydis.h"

namespace malrefine::x86 {
namespace {

auto fields(const MemoryOperand& m) {
  return std::tuple(m.base, m.index, m.scale, m.address_width, m.displacement_scale, m.relative,
                    m.per_thread, m.read, m.written, m.size);
}

auto fields(const Form& f) {
  return std::tuple(f.reads, f.writes, f.kills, f.length, f.flow, f.op, f.pure, f.accesses_stack,
                    f.accesses_other, f.barrier, f.unusual, f.refers, f.landing, f.system_call,
                    f.key_length, f.displacement_offset, f.displacement_size, f.immediate_offset,
                    f.immediate_size, f.width, f.mnemonic, f.pointers, f.operands,
                    fields(f.memory));
}

// Whether the displacement and the immediate that `Decoded` reads are those that Zydis does.
bool reads_same_values(Arch arch, const Decoded& instruction) {
  const Form& form = *instruction.form;
  ZydisView view;
  if (!view.decode(arch, {instruction.bytes, form.length})) return false;
  const auto low_bits = [](std::uint64_t value, unsigned width) {
    return width == 0 ? 0 : Samples::constant(value, width);
  };
  for (const auto& operand : view.operands().first(view.info.operand_count_visible))
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
        low_bits(operand.mem.disp.value ^ instruction.displacement(), form.memory.address_width) !=
            0)
      return false;
  const auto& immediate = view.info.raw.imm[0];
  return low_bits(immediate.value.u ^ instruction.immediate(), immediate.size) == 0;
}

testing::AssertionResult agrees(Arch arch, Decoder& decoder, Bytes bytes) {
  const FormId id = decoder.decode(bytes);
  auto want = describe(arch, bytes);
  if (want && want->length == 5 &&
      std::ranges::equal(bytes.first(5), as_bytes({"\xe8\0\0\0\0", 5}))) {
    want->flow = Flow::next;
    want->op = Op::push_address;
  }
  const bool same = id == 0 ? !want
                            : want && fields(decoder.form(id)) == fields(*want) &&
                                  reads_same_values(arch, {&decoder.form(id), bytes.data()});
  if (same) return testing::AssertionSuccess();
  return testing::AssertionFailure() << hex(bytes);
}

TEST(Decoder, AgreesWithDescribeOnRandomBytes) {
  Random random(4);
  for (const Arch arch : {Arch::x86, Arch::x64}) {
    Decoder decoder(arch);
    for (int i = 0; i < 60'000; ++i) {
      Code code = random_code(arch, random);
      ASSERT_TRUE(agrees(arch, decoder, code));
      const auto form = describe(arch, code);
      if (!form) continue;
      // The same form with other values, and cut short.
      for (int variant = 0; variant < 3; ++variant) {
        for (std::byte& byte : std::span(code).subspan(form->key_length))
          byte = variant == 0 ? std::byte{0} : static_cast<std::byte>(random.number());
        ASSERT_TRUE(agrees(arch, decoder, code));
      }
      ASSERT_TRUE(agrees(arch, decoder, Bytes(code).first(random.below(form->length + 1))));
    }
    EXPECT_FALSE(decoder.exhausted());
  }
}

// Chance seldom finds the one value of an immediate that changes a form.
TEST(Decoder, AgreesWithDescribeOnEveryTwoByteStart) {
  for (const Arch arch : {Arch::x86, Arch::x64}) {
    Decoder decoder(arch);
    for (unsigned start = 0; start < 0x10000; ++start)
      ASSERT_TRUE(agrees(arch, decoder, Code{std::byte(start >> 8), std::byte(start)}));
  }
}

}  // namespace
}  // namespace malrefine::x86
