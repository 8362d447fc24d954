// The tables of a PE file that name code or the slots through which it calls other files.
#include "binary/pe.h"

#include <algorithm>

#include "binary/cursor.h"
#include "binary/eh_frame.h"

namespace malrefine {
namespace {

using Directory = PeLayout::Directory;
using Kind = Entry::Kind;

// A .NET file has native code only if it is mixed-mode or compiled ahead of time.
Result<> require_native_code(ImageBuilder& image, Directory clr) {
  constexpr std::uint32_t header_size = 72, il_only = 1;
  Cursor header(image, clr.address);
  if (clr.address == 0 || header.u32() < header_size) return {};
  const Address metadata = image.base + header.skip(4).u32();
  const auto metadata_size = header.u32(), flags = header.u32();
  if (!as_text(image.bytes_at(metadata)).starts_with("BSJB")) return {};
  if ((flags & il_only) && header.skip(44).u32() == 0) {
    return fail("it is a .NET assembly without native code",
                "use a .NET decompiler; only x86 and x64 code can be analysed");
  }
  image.add_data(metadata, metadata_size);
  image.warn("it is a .NET assembly, of which only the native code is analysed");
  return {};
}

// `origin` is what the table's addresses are counted from.
void read_import_names(ImageBuilder& image, Address origin, Address library, Address names,
                       Address slots) {
  const unsigned word = image.word_size();
  Cursor lookup(image, names);
  Address slot = slots;
  for (; const auto value = lookup.word(word); slot += word) {
    const bool by_ordinal = value >> (8 * word - 1);
    const auto name = by_ordinal ? "" : name_in(image.bytes_at(origin + value), 2);
    if (!image.afford(sizeof(Import) + name.size())) return;
    image.imports.push_back({slot, std::string(name)});
    if (image.origins) {
      image.origins->push_back({slot, name_in(image.bytes_at(origin + library))});
      if (by_ordinal) image.origins->back().ordinal = static_cast<std::uint16_t>(value);
    }
    if (!name.empty() && image.is_code(origin + value))
      image.add_data(origin + value, name.size() + 3);
  }
  image.add_data(names, slot - slots);
  image.add_data(slots, slot - slots);
}

void read_imports(ImageBuilder& image, Directory directory) {
  for (Cursor table(image, directory.address); image.afford(20);) {
    const auto names = table.u32(), library = table.skip(8).u32(), slots = table.u32();
    if (library == 0 || slots == 0) return;
    const bool has_names = names != 0 && image.section_at(image.base + names);
    read_import_names(image, image.base, library, image.base + (has_names ? names : slots),
                      image.base + slots);
  }
}

void read_delay_imports(ImageBuilder& image, Directory directory) {
  const auto first = image.imports.size();
  for (Cursor table(image, directory.address); image.afford(32);) {
    // Visual C++ 6 wrote whole addresses, and left the first bit clear.
    const auto attributes = table.u32(), library = table.u32();
    const auto slots = table.skip(4).u32(), names = table.u32();
    if (library == 0 || slots == 0 || names == 0 || !table.skip(12).ok()) break;
    const Address origin = attributes % 2 == 0 && slots >= image.base ? 0 : image.base;
    read_import_names(image, origin, library, origin + names, origin + slots);
  }
  // Until the first call, each slot leads to the stub that fills it.
  for (const Import& import : std::span(image.imports).subspan(first))
    image.add_entry(Cursor(image, import.slot).word(image.word_size()), Kind::pointer);
}

void read_exports(ImageBuilder& image, Directory directory) {
  Cursor header(image, directory.address);
  const std::uint64_t count = header.skip(20).u32(), name_count = header.u32();
  const auto next_table = [&](std::uint64_t size) {
    const Bytes bytes = image.bytes_at(image.base + header.u32());
    if (bytes.size() < size) image.warn("the export table is damaged, and is read in part");
    return bytes.first(std::min(size, bytes.size()));
  };
  const Bytes addresses = next_table(4 * count);
  Cursor names(next_table(4 * name_count)), indices(next_table(2 * name_count));
  // An address inside the directory is the name of a function in another DLL.
  const auto address_of = [&](std::uint64_t index) -> Address {
    const auto rva = read_le<std::uint32_t>(addresses, 4 * index).value_or(0);
    return rva == 0 || image.base + rva - directory.address < directory.size ? 0 : image.base + rva;
  };
  for (std::uint64_t index = 0; index < addresses.size() / 4; ++index)
    if (const Address address = address_of(index)) image.add_entry(address, Kind::pointer);
  while (!names.empty() && !indices.empty()) {
    const auto name = name_in(image.bytes_at(image.base + names.u32()));
    if (const Address address = address_of(indices.u16())) image.symbols.push_back({address, name});
  }
}

void read_tls_callbacks(ImageBuilder& image, Directory directory) {
  const std::uint64_t word = image.word_size();
  Cursor callbacks(image, Cursor(image, directory.address).skip(3 * word).word(word));
  while (const Address callback = callbacks.word(word))
    if (image.claim_code(callback)) image.add_entry(callback, Kind::function);
}

void read_load_config(ImageBuilder& image, Directory directory) {
  const bool wide = image.arch == Arch::x64;
  const Bytes bytes = image.bytes_at(directory.address);
  const Bytes config = bytes.first(std::min<std::size_t>(bytes.size(), Cursor(bytes).u32()));
  const auto read_table = [&](std::uint64_t field, std::uint64_t extra_size, Kind kind) {
    Cursor fields = Cursor(config).skip(field);
    const Address start = fields.word(image.word_size());
    const auto size = (fields.word(image.word_size()) & UINT32_MAX) * (4 + extra_size);
    if (start == 0 || size == 0) return;
    Cursor table = Cursor(image, start).take(size);
    if (!table.ok()) return image.distrust_unwind_data("a table in the load configuration");
    image.add_data(start, size);
    for (; !table.empty(); table.skip(extra_size)) image.add_entry(image.base + table.u32(), kind);
  };
  const auto guard_extra = Cursor(config).skip(wide ? 0x90 : 0x58).u32() >> 28;
  if (!wide) read_table(0x40, 0, Kind::function);               // SafeSEH handlers
  read_table(wide ? 0x80 : 0x50, guard_extra, Kind::declared);  // targets of indirect calls
  read_table(wide ? 0xb0 : 0x70, guard_extra, Kind::label);     // of longjmp
  read_table(wide ? 0x108 : 0xa4, guard_extra, Kind::label);    // of exception handlers
  image.add_data(directory.address, config.size());
}

void read_coff_symbols(ImageBuilder& image, const PeLayout& layout) {
  constexpr std::uint16_t function_type = 0x20;
  for (Cursor table(layout.coff_symbols); !table.empty();) {
    Cursor name = table.take(8);
    const auto value = table.u32();
    const std::size_t section = table.u16(), type = table.u16();
    table.skip(std::uint64_t{18} * table.skip(1).u8());  // auxiliary records
    if (type != function_type || section - 1 >= layout.section_addresses.size()) continue;
    const Address address = layout.section_addresses[section - 1] + value;
    image.add_entry(address, Kind::declared);
    const auto short_name = name_in(name.rest());
    image.symbols.push_back(
        {address, name.u32() != 0 ? short_name : name_in(layout.coff_names, name.u32())});
  }
}

}  // namespace

Result<> load_pe(ImageBuilder& image) {
  const auto layout = map_pe(image);
  if (!layout) return std::unexpected(layout.error());
  const auto& directories = layout->directories;
  if (auto native = require_native_code(image, directories[PeLayout::clr]); !native) return native;

  const auto read = [&](PeLayout::Index index, auto reader) {
    if (directories[index].address != 0) reader(image, directories[index]);
  };
  read(PeLayout::imports, read_imports);
  read(PeLayout::delay_imports, read_delay_imports);
  read(PeLayout::exports, read_exports);
  read(PeLayout::tls, read_tls_callbacks);
  read(PeLayout::load_config, read_load_config);
  read_coff_symbols(image, *layout);
  read_pe_relocations(image, *layout);
  image.sort_relocations();
  if (image.arch == Arch::x64) read(PeLayout::exceptions, read_pe_unwind_data);
  for (const Section& section : image.sections)
    if (section.name == ".eh_frame" || section.name == ".eh_fram")
      read_eh_frame(image, section.address);

  // Windows ignores most sizes, so one that takes in the entry point is not to be believed.
  for (const auto& [address, size] : directories)
    if (size <= image.bytes_at(address).size() && !image.holds_entry_point(address, size))
      image.add_data(address, size);
  return {};
}

}  // namespace malrefine
