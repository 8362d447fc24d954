// PE, ELF and raw code as one description: where the bytes lie in memory, and everything that the
// file's tables say about its code. Nothing here decodes instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace malrefine {

using Address = std::uint64_t;

enum class Format : std::uint8_t { pe, elf, raw };
enum class Arch : std::uint8_t { x86, x64 };

[[nodiscard]] std::string_view name_of(Format format);
[[nodiscard]] std::string_view name_of(Arch arch);

struct AddressRange {
  Address begin = 0;
  Address end = 0;

  [[nodiscard]] bool contains(Address address) const { return address >= begin && address < end; }
};

// File bytes that are loaded into memory. The zero-filled tail of a section is not included.
struct Section {
  std::string name;
  Address address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  bool executable = false;  // may hold code
  bool writable = false;    // while the program runs, so not ELF's RELRO
};

// An address at which control may arrive from outside the code that can be followed.
struct Entry {
  enum class Kind : std::uint8_t {
    function,  // certainly called: entry point, TLS callback, initialiser, exported ELF function
    declared,  // certainly code, but perhaps a split-off part: a local symbol, an unwind range
    label,     // certainly code, inside a function: a landing pad, a longjmp or EH continuation
    pointer,   // code or data: a PE export, a symbol without a type
  };
  Address address = 0;
  Kind kind = Kind::function;
};

// A function, or a part of one, whose extent a table states.
struct FunctionRange : AddressRange {
  enum class Handler : std::uint8_t {
    none,
    listed,  // a handler covers it, and every place where it resumes is an entry or a pointer
    opaque,  // a handler covers it, and may resume anywhere
  };
  Handler handler = Handler::none;
  bool fixed_frame = false;         // a table gives the stack depth at every instruction (Go)
  std::uint16_t prologue_size = 0;  // bytes that PE unwind codes describe
  Address parent = 0;               // start of the range that this one continues, or 0
};

// An address at which DWARF call-frame information changes. An unwinder that stops here reads the
// stack pointer and `frame_register`, numbered as in instruction encodings (4 is rsp, 5 is rbp).
struct UnwindRow {
  Address address = 0;
  std::uint8_t frame_register = 4;
};

// Bytes that the loader rewrites.
struct Relocation {
  Address address = 0;
  Address target = 0;  // the address stored there at the preferred base; 0 if not in this file
  std::uint8_t size = 0;
};

// A slot that the loader fills with a function found by name, or chosen by an ELF resolver.
struct Import {
  Address slot = 0;
  std::string name;  // empty for an ordinal or a resolver
};

struct Symbol {
  Address address = 0;
  std::string_view name;  // points into the file
};

struct Image {
  Bytes file;
  Format format = Format::raw;
  Arch arch = Arch::x86;
  Address base = 0;
  Address global_offset_table = 0;  // what position-independent ELF32 code adds its offsets to
  bool relocatable = false;         // every absolute address in the file has a relocation

  // Each list is sorted by address. Sections overlap neither in memory nor, where executable, in
  // the file, and they lie inside it. Function ranges do not overlap.
  std::vector<Section> sections;
  std::vector<Entry> entries;
  std::vector<FunctionRange> functions;
  std::vector<UnwindRow> unwind_rows;
  std::vector<Relocation> relocations;
  std::vector<Import> imports;
  std::vector<Symbol> symbols;     // function names, at most one for an address
  std::vector<AddressRange> data;  // tables and objects known to lie in executable sections

  std::optional<std::uint64_t> checksum_offset;  // of a PE checksum that is set
  bool is_signed = false;
  std::optional<std::string> packed;  // why the file looks packed
  std::vector<std::string> warnings;  // oddities that did not stop the analysis

  [[nodiscard]] unsigned word_size() const { return arch == Arch::x64 ? 8 : 4; }
  [[nodiscard]] const Section* section_at(Address address) const;
  [[nodiscard]] const FunctionRange* function_at(Address address) const;
  [[nodiscard]] const Import* import_at(Address slot) const;
  [[nodiscard]] const Symbol* symbol_at(Address address) const;

  // From `address` to the end of its section; empty if it is not in the file.
  [[nodiscard]] Bytes bytes_at(Address address) const;

  // The pointer-sized word at `address` once the file is loaded at its preferred base.
  [[nodiscard]] std::optional<Address> pointer_at(Address address) const;
};

}  // namespace malrefine
