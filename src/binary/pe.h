// PE files, read the way Windows loads them, which is more lenient than the specification.
#pragma once

#include <array>
#include <cstdint>

#include "base/error.h"
#include "binary/builder.h"

namespace malrefine {

struct PeLayout {
  enum Index : std::uint8_t {
    exports = 0,
    imports = 1,
    resources = 2,
    exceptions = 3,
    certificates = 4,  // has a file offset where the others have an address
    relocations = 5,
    debug = 6,
    tls = 9,
    load_config = 10,
    import_slots = 12,
    delay_imports = 13,
    clr = 14,
  };
  struct Directory {
    Address address = 0;  // 0 if there is none
    std::uint32_t size = 0;
  };
  std::array<Directory, 16> directories;
  std::vector<Address> section_addresses;  // in the order of the headers
  Bytes coff_symbols;
  Bytes coff_names;
  bool may_move = false;  // a DLL, a driver, or a program that asks for a random base
};

// Fills in the sections of `image` and all else that the headers state.
[[nodiscard]] Result<PeLayout> map_pe(ImageBuilder& image);

void read_pe_relocations(ImageBuilder& image, const PeLayout& layout);
void read_pe_unwind_data(ImageBuilder& image, PeLayout::Directory table);

[[nodiscard]] Result<> load_pe(ImageBuilder& image);

}  // namespace malrefine
