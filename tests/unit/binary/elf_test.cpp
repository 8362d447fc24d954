#include "sample.h"

namespace malrefine {
namespace {

// clang-format off

// Addresses equal offsets. Constants start at 0x200 and code at 0x800, in one executable segment;
// variables start at 0xc00. The third program header is free.
constexpr std::size_t spare_segment = 0xb0, section_table = 0xe00;

Sample elf64() {
  Sample s{.bytes = std::string(0x1000, '\0')};
  s.text(0, "\177ELF\2\1\1").u16(16, {3, 62}).u64(24, {0x800, 64}).u16(52, {64, 56, 3, 64});
  s.u32(0x40, {1, 5}).u64(0x48, {0, 0, 0, 0xc00, 0xc00});
  return s.u32(0x78, {1, 6}).u64(0x80, {0xc00, 0xc00, 0, 0x200, 0x400});
}

Sample elf32() {
  Sample s{.bytes = std::string(0x1000, '\0')};
  s.text(0, "\177ELF\1\1\1").u16(16, {2, 3}).u32(24, {0x800, 52}).u16(40, {52, 32, 3});
  s.u32(52, {1, 0, 0, 0, 0xc00, 0xc00, 5}).u32(84, {1, 0xc00, 0xc00, 0, 0x200, 0x200, 6});
  return s;
}

Sample& segment(Sample& s, std::int64_t type, std::int64_t address, std::int64_t size = 0) {
  return s.u32(spare_segment, {type, 4}).u64(spare_segment + 8, {address, address, 0, size, size});
}

Sample& dynamic(Sample& s, Sample::Values tags) { return segment(s, 2, 0xd00).u64(0xd00, tags); }

Sample& section(Sample& s, std::size_t index, std::int64_t name, std::int64_t type,
                std::int64_t flags, std::int64_t address, std::int64_t size) {
  const auto at = section_table + 64 * index;
  return s.u32(at, {name, type}).u64(at + 8, {flags, address, address, size}).u32(at + 40, {3});
}

// .rodata, .text, their names, and room for a fifth.
Sample& sections(Sample& s) {
  s.u64(40, {section_table}).u16(60, {5, 3}).text(0xf81, ".rodata").text(0xf89, ".text");
  section(s, 1, 1, 1, 2, 0x200, 0x600), section(s, 2, 9, 1, 6, 0x800, 0x200);
  return section(s, 3, 0, 3, 0, 0xf80, 0x20);
}

Sample& symbol(Sample& s, std::size_t index, std::int64_t type, std::int64_t value,
               std::int64_t size) {
  const auto at = 0x300 + 24 * index;
  return s.u32(at, {1}).u16(at + 4, {type, value != 0}).u64(at + 8, {value, size}).text(0x401, "f");
}

// A CIE and one FDE for 0x800 to 0x840, which does `push rbp; mov rbp, rsp` and later `leave`.
constexpr std::size_t augmentation = 0x50c, fde = 0x520, program = 0x535, lsda = 0x600;

Sample& frames(Sample& s) {
  s.u32(0x500, {0x1c}).text(0x508, "\1zRLP").u8(0x50e, {1, 0x78, 16, 7, 0x1b, 0x1b, 3});
  s.u8(0x519, {0x0c, 7, 8});
  s.u32(fde, {0x20, 0x24, 0x800 - 0x528, 0x40}).u8(0x530, {4}).u32(0x531, {lsda - 0x531});
  s.u8(program, {0x41, 0x0e, 16, 0x43, 0x0d, 6, 0x50, 0x0a, 0x0c, 7, 8, 0x41, 0x0b});
  s.u8(lsda, {0xff, 0xff, 1, 4, 8, 5, 0x30, 0});
  return segment(s, 0x6474e550, 0x480).u8(0x480, {1, 0x1b, 3, 0x3b}).u32(0x484, {0x7c, 1, 0, 0xa0});
}

TEST(Elf, Headers) {
  check(elf64(), {
      {"segments alone", [](Sample&) {},
       {"elf x64", "code 0+c00", "variables c00+200", "function 800", "data 0-e8", "relocatable",
        "!warning", "!packed"}},
      {"Linux ignores class and byte order", [](Sample& s) { s.u8(4, {1, 2}); }, {"function 800"}},
      {"RELRO", [](Sample& s) { segment(s, 0x6474e552, 0xc00, 0x80); },
       {"constants c00+80", "variables c80+180"}},
      {"a later segment wins", [](Sample& s) { segment(s, 1, 0x900, 0x10).u64(0xb8, {0xf00}); },
       {"code 0+900", "constants 900+10 from f00", "code 910+2f0 from 910"}},
      {"code that is loaded twice", [](Sample& s) { segment(s, 1, 0x900, 0x10).u64(0xc0, {0x5000}); },
       {"data 900-910", "second address"}},
      {"ARM", [](Sample& s) { s.u16(18, {183}); }, {"architecture is AARCH64"}},
      {"big-endian", [](Sample& s) { s.u8(5, {2}).u16(18, {0x1400}); }, {"architecture is PPC"}},
      {"object", [](Sample& s) { s.u16(16, {1}); }, {"object file"}},
      {"core", [](Sample& s) { s.u16(16, {4}); }, {"core dump"}},
      {"cut in the header", [](Sample& s) { s.bytes.resize(60); }, {"truncated"}},
      {"cut in a segment", [](Sample& s) { s.bytes.resize(0xd00); }, {"truncated"}},
      {"UPX", [](Sample& s) { s.text(0xec, "UPX!"); }, {"packed"}},
  });
}

TEST(Elf, SectionHeadersCountOnlyWhereTheyAgreeWithTheSegments) {
  Sample sample = elf64();
  check(sections(sample), {
      {"honest", [](Sample&) {}, {"constants 200+600 from 200 .rodata", "code 800+200", "!code a00"}},
      {"wrong offset", [](Sample& s) { s.u64(section_table + 128 + 24, {0x700}); },
       {"code 0+c00 from 0", "contradict"}},
      {"entry point in .rodata", [](Sample& s) { s.u64(24, {0x200}); }, {"function 200"}},
      {"code between sections", [](Sample& s) { s.u8(0xa10, {0xc3}); }, {"code a00+200"}},
      {"cut off", [](Sample& s) { s.bytes.resize(0xe10); }, {"code 0+c00", "ignored"}},
      {"static initialisers", [](Sample& s) { section(s, 4, 0, 14, 3, 0xc00, 8).u64(0xc00, {0x810}); },
       {"function 810"}},
      {"local symbols", [](Sample& s) {
         section(s, 4, 0, 2, 0, 0x300, 96);
         symbol(s, 1, 2, 0x810, 8), symbol(s, 2, 1, 0x820, 4), symbol(s, 3, 1, 0x800, 8); },
       {"declared 810", "range 810-818", "data 820-824", "!data 800"}},
  });
}

TEST(Elf, DynamicTables) {
  const auto rela = [](Sample& s, Sample::Values record) {
    symbol(dynamic(s, {7, 0x200, 8, 24, 6, 0x300, 5, 0x400}), 1, 2, 0, 0).u64(0x200, record);
  };
  check(elf64(), {
      {"relative", [&](Sample& s) { rela(s, {0xc00, 8, 0x810}); }, {"relocation c00+8 to 810"}},
      {"import", [&](Sample& s) { rela(s, {0xc00, 1L << 32 | 7}); }, {"import c00 \"f\"", "8 to 0"}},
      {"own symbol", [&](Sample& s) { rela(s, {0xc00, 1L << 32 | 1, 2}), symbol(s, 1, 2, 0x810, 0); },
       {"relocation c00+8 to 812", "!import"}},
      {"resolver", [&](Sample& s) { rela(s, {0xc00, 37, 0x810}); }, {"function 810", "import c00"}},
      {"no such symbol", [&](Sample& s) { rela(s, {0xc00, 9999L << 32 | 7}); }, {"damaged"}},
      {"table outside the file", [](Sample& s) { dynamic(s, {7, 0x9000, 8, 24}); }, {"damaged"}},
      {"RELR", [](Sample& s) { dynamic(s, {36, 0x200, 35, 16}).u64(0x200, {0xc00, 5}).u64(0xc10, {9}); },
       {"relocation c00+8", "relocation c10+8 to 9", "!relocation c08"}},
      {"initialisers are relocated", [](Sample& s) {
         dynamic(s, {12, 0x820, 25, 0xc00, 27, 8, 7, 0x200, 8, 24}).u64(0x200, {0xc00, 8, 0x810}); },
       {"function 810", "function 820"}},
      {"exports end with the last hash chain", [](Sample& s) {
         dynamic(s, {6, 0x300, 5, 0x400, 0x6ffffef5, 0x200}).u32(0x200, {1, 1, 0, 0, 1, 2, 3});
         symbol(s, 1, 2, 0x810, 0), symbol(s, 2, 2, 0x820, 0), symbol(s, 3, 2, 0x830, 0); },
       {"symbol 810 f", "function 820", "!830"}},
      {"static resolvers are found by shape", [](Sample& s) { s.u64(0x200, {0xc00, 37, 0x810}); },
       {"function 810", "import c00"}},
  });
  check(elf32(), {
      {"addends are stored in place", [](Sample& s) {
         s.u32(116, {2, 0xd00, 0xd00}).u32(0xd00, {3, 0xc40, 17, 0x200, 18, 8});
         s.u32(0x200, {0x801, 8}).u32(0x801, {0xc00}); },
       {"elf x86 base 0 got c40", "relocation 801+4 to c00", "!relocatable"}},
  });
}

TEST(Elf, UnwindData) {
  Sample sample = elf64();
  check(frames(sample.u64(24, {0x900})), {
      {"rows, and a landing pad", [](Sample&) {},
       {"declared 800", "range 800-840 listed", "label 830",
        "row 801 r4\nrow 804 r5\nrow 814 r4\nrow 815 r5\n", "!warning"}},
      {"no header points to it", [](Sample& s) {
         s.u32(spare_segment, {0}).text(0x50b, {"\0\1\x78\x10\1\x1b\0\0\0\0\0\0\0\0", 14}); },
       {"range 800-840 none"}},
      {"a signal frame starts early", [](Sample& s) { s.u8(augmentation, {'S'}); }, {"!declared"}},
      {"landing pad outside the code", [](Sample& s) { s.u8(lsda + 3, {5, 8, 5, 0x80, 0x70}); },
       {"range 800-840 opaque", "!label"}},
      {"unknown instruction", [](Sample& s) { s.u8(program, {0x3f}); },
       {"range 800-c00 opaque", "warning .eh_frame is damaged"}},
      {"no such CIE", [](Sample& s) { s.u32(fde + 4, {0x9999}); }, {"range 0-c00 opaque"}},
      {"a section header hides the function", [](Sample& s) {
         section(sections(s), 2, 9, 1, 6, 0x900, 0x100), section(s, 1, 1, 1, 2, 0x200, 0x700); },
       {"declared 800"}},
  });
}

TEST(Go, FunctionTables) {
  const auto relative = [](Sample& s, std::int64_t magic, std::int64_t text) -> Sample& {
    s.u32(0x200, {magic, 0x08010000}).u64(0x208, {1, 0, text, 0x100, 0, 0, 0, 0x200});
    return s.text(0x301, "main.f").u32(0x400, {0x10, 0x20, 0x50}).u32(0x420, {0x10, 1, 0, 8, 1});
  };
  const std::vector<std::string_view> found = {
      "range 810-850 listed prologue 0 parent 0 fixed", "symbol 810 main.f", "label 818"};
  check(elf64(), {
      {"1.16", [](Sample& s) {
         s.u32(0x200, {0xfffffffa, 0x08010000}).u64(0x208, {1, 0, 0x100, 0, 0, 0, 0x200});
         s.text(0x301, "main.f").u64(0x400, {0x810, 0x20, 0x850, 0, 0x810}).u32(0x428, {1, 0, 8, 1}); },
       found},
      {"1.18", [&](Sample& s) { relative(s, 0xfffffff0, 0x800); }, found},
      {"1.20", [&](Sample& s) { relative(s, 0xfffffff1, 0x800); }, found},
      {"1.26 leaves the start to the module", [&](Sample& s) {
         relative(s, 0xfffffff1, 0).u64(0xc00, {0x200, 0x300}).u64(0xcb0, {0x800}); }, found},
      {"describes another program", [&](Sample& s) { relative(s, 0xfffffff1, 0x9000); }, {"!range"}},
  });
}

// clang-format on

}  // namespace
}  // namespace malrefine
