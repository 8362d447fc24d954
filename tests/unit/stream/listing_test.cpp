#include <gtest/gtest.h>

#include "reading.h"

namespace malrefine::stream {
namespace {

struct ListingCase {
  std::string_view why, line, want;
};

// Each line stands between a `nop` and a `hlt`.
void check(std::span<const ListingCase> cases, const std::string& before, std::string_view after) {
  for (const auto& [why, line, want] : cases) {
    const std::string middle = want.empty() ? " " : " " + std::string(want) + " ";
    EXPECT_EQ(read_as(std::string(before).append(line).append(after)),
              "f\t\tnop" + middle + "hlt\n")
        << why;
  }
}

TEST(Listing, ReadsObjdump) {
  constexpr ListingCase cases[] = {
      {"integer move", "  1:\t48 c7 00 00 00 00 00 \tmovq   $0x0,(%rax)", "mov"},
      {"vector move", "  1:\tmovq   %xmm0,%rax", "movq"},
      {"a symbol is no operand", "  1:\tmovq   $0x0,0x10(%rip)  # 18 <command>", "mov"},
      {"size from the accumulator", "  1:\tf3 48 ab\trep stos %rax,%es:(%rdi)", "stosq"},
      {"size from Intel's operand", "  1:\tmovs   DWORD PTR es:[edi],DWORD PTR ds:[esi]", "movsd"},
      {"prefixes", "  1:\tdata16 cs nopw 0x0(%rax,%rax,1)", "nop"},
      {"two-byte nop", "  1:\t66 90\txchg   %ax,%ax", "nop"},
      {"AT&T swaps x87 names", "  1:\tfsubrp %st,%st(1)", "fsubp"},
      {"but not towards st", "  1:\tfsubr  %st(1),%st", "fsubr"},
      {"waiting form", "  1:\tfstsw  %ax", "fwait fnstsw"},
      {"a wait that only the bytes show", "  1:\t9b d9 e8\tfld1", "fwait fld1"},
      {"hint", "  1:\tjne,pt 20", "jnz"},
      {"a mnemonic of hexadecimal digits", "  1:\t27\tdaa", "daa"},
      {"drawn jumps", "  1:\t|  \\-> 31 c0\txor    %eax,%eax", "xor"},
      {"an instruction newer than the decoder", "  1:\tfrob   %eax", "frob"},
      {"the rest of a long instruction's bytes", "  8:\t00 00 00 ", ""},
      {"undecodable", "  1:\tff\t(bad)", ""},
      {"relocation", "\t\t\t5: R_X86_64_PLT32\tcall-0x4", ""},
      {"symbol", "0000000000000010 <add>:", ""},
  };
  check(cases, "\nadd:     file format elf64-x86-64\n\n  0:\tnop\n", "\n  9:\thlt\n");
}

TEST(Listing, ReadsIda) {
  constexpr ListingCase cases[] = {
      {"tabs among the bytes", ".text:00401001 8D 44 24\t08\t\t       lea     eax, [esp+8]", "lea"},
      {"bytes that spell directives", ".text:00401001 DD DB\t\t fstp st(3)", "fstp"},
      {"more bytes than shown", ".text:00401001 C7 05 00 00 00 00+\t mov dword_0, 1", "mov"},
      {"no bytes", ".text:00401001                 retn    4", "ret"},
      {"a packer's segment", "\xe9 x:00401001 F3 A5\t rep movsd", "movsd"},
      {"breakpoint", ".text:00401001 CC\t int\t3\t; Trap to Debugger", "int3"},
      {"label on the same line", ".text:00401001 again:  dec ecx", "dec"},
      {"comment in Latin-1", ".text:00401001\t\t ; \xcd\xcd push \x18j", ""},
      {"label", ".text:00401001\t\t loc_401001:\t ; CODE XREF: start", ""},
      {"function named like a mnemonic", ".text:00401001\t\t enter\t proc near", ""},
      {"variable named like a mnemonic", ".text:00401001\t\t str\t = dword ptr  8", ""},
      {"data named like a mnemonic", ".data:00402000 00 00\t test\t dw 0", ""},
      {"data", ".data:00402000 61 64 64 00\t db 'add',0", ""},
      {"structure", ".rdata:00402000 00 00 00+\t riid IID <0>", ""},
      {"alignment", ".text:00401001 CC CC CC\t align 10h", ""},
      {"import", ".idata:00403000 ?? ?? ?? ??\t extrn Sleep:dword", ""},
      {"directive", ".text:00401001\t\t assume es:nothing, ss:nothing", ""},
  };
  check(cases, ".text:00401000\t\t ; Segment type: Pure code\r\n.text:00401000 90\t nop\r\n",
        "\r\n.text:00401009 F4\t hlt\r\n");
}

TEST(Listing, ReadsIdaWithoutAddresses) {
  EXPECT_EQ(
      read_as("\t\tpublic start\nstart\t\tproc near\n\t\tpush\tebp\n\t\tretn\nstart\t\tendp\n"),
      "f\t\tpush ret\n");
}

TEST(Listing, RefusesOtherProcessorsAndListingsWithoutCode) {
  EXPECT_TRUE(read_as("a:  file format elf32-littlearm\n  0:\tmov r0, r1\n").contains("not x86"));
  EXPECT_TRUE(read_as(".data:00402000 00 db 0\n.data:00402001 00 db 0\n").contains("is empty"));
}

}  // namespace
}  // namespace malrefine::stream
