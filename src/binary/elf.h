// ELF files. Linux reads only the program headers, so they decide where every byte lies. Section
// headers, which a sample is free to forge, only refine that picture where they agree with it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "binary/builder.h"

namespace malrefine {

struct ElfSection {
  std::string_view name;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  AddressRange range;  // empty unless it is loaded from the file
  Bytes bytes;
};

struct ElfLayout {
  std::vector<ElfSection> sections;  // by index; none if their headers are not to be trusted

  std::optional<Address> dynamic;
  std::optional<Address> eh_frame_header;
};

// Fills in the architecture, the entry point and the sections of `image`.
[[nodiscard]] Result<ElfLayout> map_elf(ImageBuilder& image);

// The values in the dynamic section, by tag.
struct ElfDynamic : std::map<std::uint64_t, std::uint64_t> {
  [[nodiscard]] std::uint64_t operator()(std::uint64_t tag) const {
    return contains(tag) ? at(tag) : 0;
  }
};

struct ElfSymbol {
  std::uint32_t name = 0;
  std::uint8_t type = 0;
  bool defined = false;  // at an address in this file
  Address value = 0;
  std::uint64_t size = 0;
};

struct ElfSymbolTable {
  Bytes records;
  Bytes names;
  Arch arch = Arch::x86;

  [[nodiscard]] std::uint64_t record_size() const { return arch == Arch::x64 ? 24 : 16; }
  [[nodiscard]] std::optional<ElfSymbol> at(std::uint64_t index) const;
};

[[nodiscard]] Result<> read_elf_relocations(ImageBuilder& image, const ElfLayout& layout,
                                            const ElfDynamic& dynamic,
                                            const ElfSymbolTable& symbols);

[[nodiscard]] Result<> load_elf(ImageBuilder& image);

}  // namespace malrefine
