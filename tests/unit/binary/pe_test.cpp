#include "sample.h"

namespace malrefine {
namespace {

// clang-format off

// The base is 0x400000. .text is at 0x1000 in memory and 0x400 in the file; .rdata is at 0x2000 in
// memory, and `rdata` bytes earlier in the file.
constexpr std::size_t optional_header = 0x58, entry_point = 0x68, text_header = 0x148,
                      rdata_header = 0x170, rdata = 0x1a00;

Sample pe(Arch arch) {
  const bool wide = arch == Arch::x64;
  Sample s{.bytes = std::string(0xa00, '\0')};
  s.text(0, "MZ").u32(0x3c, {0x40}).text(0x40, "PE").u16(0x44, {wide ? 0x8664 : 0x14c, 2});
  s.u16(0x54, {0xf0, 2, wide ? 0x20b : 0x10b}).u32(entry_point, {0x1000});
  s.u32(wide ? 0x70 : 0x74, {0x400000}).u32(0x78, {0x1000, 0x200}).u32(0x90, {0x3000, 0x400});
  s.u16(0x9c, {3, 0x40}).u32(wide ? 0xc4 : 0xb4, {16});
  s.text(text_header, ".text").u32(text_header + 8, {0x180, 0x1000, 0x200, 0x400, 0, 0, 0, 0x60000020});
  s.text(rdata_header, ".rdata");
  return s.u32(rdata_header + 8, {0x400, 0x2000, 0x400, 0x600, 0, 0, 0, 0x40000040});
}

// Puts `words` at an address in .rdata.
Sample& at(Sample& s, std::size_t rva, Sample::Values words) { return s.u32(rva - rdata, words); }

// Points a directory at the start of .rdata.
Sample& directory(Sample& s, std::size_t index, std::int64_t size, Sample::Values words = {}) {
  const bool wide = s.bytes[optional_header + 1] == 2;
  return at(s.u32((wide ? 0xc8 : 0xb8) + 8 * index, {0x2000, size}), 0x2000, words);
}

// A function from 0x1010 to 0x1050 with a prologue of 4 bytes and a handler at 0x1100.
Sample& handler(Sample& s, Sample::Values data) {
  directory(s, 3, 24, {0x1010, 0x1050, 0x2100});
  return at(at(s, 0x2100, {0x409, 0x1100}), 0x2108, data);
}

TEST(Pe, OddHeadersLoadAsOnWindows) {
  check(pe(Arch::x86), {
      {"ordinary", [](Sample&) {},
       {"pe x86 base 400000", "code 401000+180 from 400 .text", "constants 402000+400",
        "function 401000", "!warning", "!packed", "!checksum", "!signed", "!relocatable"}},
      {"raw pointer is rounded down", [](Sample& s) { s.u32(text_header + 16, {0x100, 0x4ff}); },
       {"code 401000+180 from 400"}},
      {"virtual size 0", [](Sample& s) { s.u32(text_header + 8, {0}); }, {"code 401000+200"}},
      {"code past the virtual size", [](Sample& s) { s.u8(0x590, {0xc3}); }, {"code 401000+200"}},
      {"entry point in data", [](Sample& s) { s.u32(entry_point, {0x2000}); }, {"code 402000"}},
      {"entry point in the headers", [](Sample& s) { s.u32(entry_point, {0x200}); },
       {"function 400200", "data 40003c-400198"}},
      {"directories past the count", [](Sample& s) { directory(s, 5, 12).u32(0xb4, {5}); },
       {"!warning"}},
      {"absurd directory count", [](Sample& s) { s.u32(0xb4, {-1}); }, {"function 401000"}},
      {"no sections, low alignment, and the PE header inside the DOS header", [](Sample& s) {
         s = {.bytes = std::string(0x70, '\0')};
         s.text(0, "MZ").text(4, "PE").u16(8, {0x14c}).u16(0x1c, {0x10b}).u32(0x2c, {0x68});
         s.u32(0x38, {0x400000, 4, 4}); },
       {"code 400000+70 from 0", "function 400068"}},
      {"raw size past the end", [](Sample& s) { s.u32(rdata_header + 16, {0x600}); },
       {"constants 402000+400", "warning"}},
      {"checksum and signature", [](Sample& s) { s.u32(0x98, {1}).u32(0xd8, {0x900, 0x100}); },
       {"checksum 98", "signed"}},
      {"two sections share code", [](Sample& s) {
         s.u32(rdata_header + 20, {0x400, 0, 0, 0, 0x60000020}); },
       {"data 401000-401180", "code 402180", "second address"}},
  });
}

TEST(Pe, Refusals) {
  check(pe(Arch::x86), {
      {"DOS", [](Sample& s) { s.text(0x40, "NE"); }, {"16-bit"}},
      {"ARM", [](Sample& s) { s.u16(0x44, {0xaa64}); }, {"architecture is ARM64"}},
      {"wrong magic", [](Sample& s) { s.u16(optional_header, {0x20b}); }, {"damaged"}},
      {"cut in the section table", [](Sample& s) { s.bytes.resize(0x160); }, {"truncated"}},
      {"cut in the code, under a hostile name", [](Sample& s) {
         s.text(text_header, "\x1b").bytes.resize(0x570); }, {"truncated", R"(\u{1b}text)"}},
      {"cut in the relocations", [](Sample& s) { directory(s, 5, 0x400).bytes.resize(0x9f0); },
       {"truncated"}},
      {".NET", [](Sample& s) { directory(s, 14, 72, {72, 0, 0x2100, 4, 1}).text(0x700, "BSJB"); },
       {"without native code"}},
      {"mixed .NET", [](Sample& s) { directory(s, 14, 72, {72, 0, 0x2100, 4}).text(0x700, "BSJB"); },
       {"function 401000", "only the native code"}},
      {"imports that share one long list", [](Sample& s) {
         s.bytes.resize(0x4600), s.u32(rdata_header + 8, {0x4000, 0x2000, 0x4000});
         directory(s, 1, 20);
         for (std::size_t rva = 0x2000; rva < 0x6000; rva += 4) at(s, rva, {0x2000}); },
       {"far more than"}},
  });
}

TEST(Pe, Packing) {
  check(pe(Arch::x86), {
      {"by name", [](Sample& s) { s.text(text_header, "UPX1"); }, {"that UPX makes"}},
      {"by layout", [](Sample& s) { s.u32(text_header + 16, {0}); }, {"packed 384 bytes"}},
      {"by flags", [](Sample& s) { s.u32(text_header + 36, {0xe0000020}); }, {"writable section"}},
      {"by content", [](Sample& s) {
         s.u32(text_header + 8, {0x1000, 0x1000, 0x1000, 0xa00});
         for (std::mt19937 random(1); s.bytes.size() < 0x1a00;) s.bytes += char(random()); },
       {"compressed or encrypted"}},
  });
}

TEST(Pe, Tables) {
  check(pe(Arch::x86), {
      {"imports", [](Sample& s) {
         at(directory(s, 1, 40, {0x2100, 0, 0, 0x2300, 0x2200}), 0x2100, {0x2300, 0x80000001});
         s.text(0x902, "f"); }, {"import 402200 \"f\"", "import 402204 \"\""}},
      {"delay imports", [](Sample& s) {
         at(directory(s, 13, 64, {1, 0x2300, 0, 0x2200, 0x2100}), 0x2100, {0x2300});
         at(s, 0x2200, {0x401010}).text(0x902, "f"); }, {"import 402200 \"f\"", "pointer 401010"}},
      {"exports", [](Sample& s) {
         directory(s, 0, 0x100, {0, 0, 0, 0, 1, 2, 1, 0x2028, 0x2030, 0x2034, 0x2080, 0x1010, 0x2300, 1});
         s.text(0x900, "f").u32(entry_point, {0x2200}); },
       {"pointer 401010", "symbol 401010 f", "!402080", "data 402000-402100"}},
      {"TLS callbacks", [](Sample& s) { directory(s, 9, 24, {0, 0, 0, 0x402018, 0, 0, 0x401010}); },
       {"function 401010"}},
      {"load configuration", [](Sample& s) {
         at(at(directory(s, 10, 64, {0xac}), 0x2040, {0x402100, 1, 0, 0, 0x402104, 2, 1 << 28}),
            0x2070, {0x402120, 1});
         at(at(s, 0x2100, {0x1010, 0x1020, 0x103000}), 0x2120, {0x1040}); },
       {"function 401010", "declared 401020", "declared 401030", "label 401040"}},
      {"relocations", [](Sample& s) { directory(s, 5, 12, {0x1000, 12, 0x3001}).u32(0x401, {0x402000}); },
       {"relocation 401001+4 to 402000", "!relocation 401000", "relocatable"}},
      {"a fixed base needs none", [](Sample& s) { directory(s, 5, 12, {0x1000, 12, 0x3001}).u16(0x9e, {0}); },
       {"relocation 401001", "!relocatable"}},
      {"damaged relocations", [](Sample& s) { directory(s, 5, 20, {0x1000, 12, 0x3001, 0x2000, 4}); },
       {"relocation 401001", "relocations are damaged", "!relocatable"}},
      {"MinGW's pseudo-relocations", [](Sample& s) {
         at(directory(s, 1, 40, {0, 0, 0, 0x2300, 0x2200}), 0x2200, {0x2300});
         at(s, 0x2100, {0, 0, 1, 0x2200, 0x1012, 32}); }, {"relocation 401012+4 to 0"}},
      {"COFF symbols", [](Sample& s) {
         s.u32(0x4c, {0x900, 1}).text(0x900, "_f").u32(0x908, {0x10, 0x200001}); },
       {"declared 401010", "symbol 401010 _f"}},
  });
}

TEST(Pe, UnwindData) {
  check(pe(Arch::x64), {
      {"unknown handler", [](Sample& s) { handler(s, {0x12345678}); },
       {"range 401010-401050 opaque prologue 4", "declared 401010", "function 401100", "!warning"}},
      {"scope table", [](Sample& s) { handler(s, {1, 0x1014, 0x1020, 0x1060, 0x1030}); },
       {"listed", "declared 401060", "label 401030"}},
      {"a shape must fit every use", [](Sample& s) {
         at(handler(s, {1, 0x1014, 0x1020, 1, 0x1030}), 0x200c, {0x1060, 0x1070, 0x2200});
         at(s, 0x2200, {9, 0x1100, 0x12345678}); }, {"!listed", "!label"}},
      {"GCC", [](Sample& s) { handler(s, {0x0401ffff, 0x200504}); }, {"listed", "label 401030"}},
      {"FuncInfo", [](Sample& s) {
         at(handler(s, {0x2200}), 0x2200, {0x19930522, 1, 0x2240, 1, 0x2260});
         at(at(at(s, 0x2240, {-1, 0x1060}), 0x2260, {0, 0, 1, 1, 0x2280}), 0x228c, {0x1070}); },
       {"listed", "declared 401060", "declared 401070"}},
      {"packed FuncInfo", [](Sample& s) {
         handler(s, {0x2200}).u8(0x800, {0x18}).u32(0x801, {0x2220, 0x2240, 0x2280});
         s.u8(0x820, {2, 6}).u32(0x822, {0x1060}).u8(0x840, {2, 0, 0, 2}).u32(0x844, {0x2260});
         s.u8(0x860, {2, 0x10}).u32(0x862, {0x1070}).u8(0x866, {0x81, 0}).u8(0x880, {2, 8, 2}); },
       {"listed", "declared 401060", "declared 401070", "label 401030"}},
      {"stack cookie", [](Sample& s) {
         handler(s, {0x20}).text(0x500, "\x48\x83\xec\x28\x4d\x8b\x41\x38\x48\x8b\xca\x49\x8b\xd1\xe8");
         s.u8(0x513, {0xb8, 1, 0, 0, 0, 0x48, 0x83, 0xc4, 0x28, 0xc3}); }, {"listed"}},
      {"a chained range inherits the handler", [](Sample& s) {
         at(at(handler(s, {}), 0x200c, {0x1060, 0x1070, 0x2200}), 0x2200, {0x221, 0x1010, 0x1050, 0x2100}); },
       {"range 401060-401070 opaque prologue 2 parent 401010"}},
      {"a chain without end", [](Sample& s) { at(handler(s, {}), 0x2100, {0x21, 0x1010, 0x1050, 0x2100}); },
       {"range 401000-401180 opaque", "(.pdata) is damaged"}},
  });
}

// clang-format on

}  // namespace
}  // namespace malrefine
