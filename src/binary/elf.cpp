// The tables of an ELF file that say where code starts: symbols, initialisers and unwind data.
#include "binary/elf.h"

#include <algorithm>

#include "binary/cursor.h"
#include "binary/eh_frame.h"
#include "binary/elf_constants.h"

namespace malrefine {
namespace {

using namespace elf;
using Kind = Entry::Kind;

// Tags come from the file; the ones that matter are far fewer than this.
constexpr std::size_t max_dynamic_tags = 1024;

const ElfSection* section_named(const ElfLayout& layout, std::string_view name) {
  const auto found = std::ranges::find(layout.sections, name, &ElfSection::name);
  return found != layout.sections.end() && found->range.begin != 0 ? &*found : nullptr;
}

Result<ElfDynamic> read_dynamic(const Image& image, const ElfLayout& layout) {
  ElfDynamic dynamic;
  if (!layout.dynamic) return dynamic;
  Cursor cursor(image, *layout.dynamic);
  if (cursor.empty())
    return fail(
        "its dynamic section is not in the file: it holds only debug information, or is damaged",
        "give the executable itself");
  while (const auto tag = cursor.word(image.word_size())) {
    dynamic[tag] = cursor.word(image.word_size());
    if (dynamic.size() > max_dynamic_tags) return damaged("its dynamic section has no end");
  }
  return dynamic;
}

// The number of dynamic symbols is stated nowhere; a hash table covers all that can be looked up.
std::optional<std::uint64_t> count_exports(const Image& image, const ElfDynamic& dynamic) {
  if (!dynamic.contains(dt_gnu_hash)) {
    if (!dynamic.contains(dt_hash)) return 0;
    return read_le<std::uint32_t>(image.bytes_at(dynamic(dt_hash)), 4);
  }
  Cursor table(image, dynamic(dt_gnu_hash));
  const std::uint64_t bucket_count = table.u32(), first = table.u32(), filter_words = table.u32();
  std::uint64_t last = 0;
  for (auto buckets = table.skip(4 + filter_words * image.word_size()).take(4 * bucket_count);
       !buckets.empty();)
    last = std::max<std::uint64_t>(last, buckets.u32());
  if (last >= first && last != 0)
    for (table.skip(4 * (last - first)); table.ok() && table.u32() % 2 == 0;) ++last;
  return table.ok() ? std::optional(last + 1) : std::nullopt;
}

void read_symbols(ImageBuilder& image, const ElfSymbolTable& table, Kind kind) {
  const auto count = table.records.size() / table.record_size();
  image.symbols.reserve(image.symbols.size() + count);
  image.symbol_ranges.reserve(image.symbol_ranges.size() + count);
  for (std::uint64_t index = 1; const auto symbol = table.at(index); ++index) {
    if (!symbol->defined) continue;
    if (symbol->type == stt_func || symbol->type == stt_ifunc) {
      image.add_entry(symbol->value, kind);
      image.symbols.push_back({symbol->value, name_in(table.names, symbol->name)});
      if (symbol->size != 0)
        image.symbol_ranges.push_back({symbol->value, symbol->value + symbol->size});
    } else if (symbol->type == stt_object && image.is_code(symbol->value)) {
      if (!image.holds_entry_point(symbol->value, symbol->size))
        image.add_data(symbol->value, symbol->size);
    } else if (symbol->type == stt_notype) {
      image.add_entry(symbol->value, Kind::pointer);
    }
  }
}

void read_all_symbols(ImageBuilder& image, const ElfLayout& layout, const ElfDynamic& dynamic,
                      ElfSymbolTable exports) {
  if (dynamic.contains(dt_symtab)) {
    const auto records = count_exports(image, dynamic).and_then([&](std::uint64_t count) {
      return slice(exports.records, 0, count * exports.record_size());
    });
    if (!records) image.warn("the table of exported symbols is damaged, and is ignored");
    exports.records = records.value_or(Bytes{});
    read_symbols(image, exports, Kind::function);
    image.add_data(dynamic(dt_symtab), exports.records.size());
    image.add_data(dynamic(dt_strtab), std::min(dynamic(dt_strsz), exports.names.size()));
  }
  const auto all = std::ranges::find(layout.sections, sht_symtab, &ElfSection::type);
  if (all != layout.sections.end() && all->link < layout.sections.size())
    read_symbols(image, {all->bytes, layout.sections[all->link].bytes, image.arch}, Kind::declared);
}

void read_initialisers(ImageBuilder& image, const ElfLayout& layout, const ElfDynamic& dynamic) {
  const auto read_array = [&](Address start, std::uint64_t size) {
    size = std::min(size, image.bytes_at(start).size());
    for (std::uint64_t at = 0; at < size && image.afford(8); at += image.word_size())
      if (const auto function = image.pointer_at(start + at); function && *function != 0)
        image.add_entry(*function, Kind::function);
  };
  for (const auto tag : {dt_init, dt_fini})
    if (dynamic(tag) != 0) image.add_entry(dynamic(tag), Kind::function);
  read_array(dynamic(dt_init_array), dynamic(dt_init_arraysz));
  read_array(dynamic(dt_fini_array), dynamic(dt_fini_arraysz));
  read_array(dynamic(dt_preinit_array), dynamic(dt_preinit_arraysz));
  if (layout.dynamic) return;
  for (const ElfSection& section : layout.sections)
    if (section.type >= sht_init_array && section.type <= sht_preinit_array)
      read_array(section.range.begin, section.range.end - section.range.begin);
}

void read_unwind_data(ImageBuilder& image, const ElfLayout& layout) {
  if (layout.eh_frame_header && read_eh_frame_header(image, *layout.eh_frame_header)) return;
  if (const auto* const section = section_named(layout, ".eh_frame")) {
    read_eh_frame(image, section->range.begin);
  } else if (!layout.eh_frame_header && section_named(layout, ".gopclntab")) {
    return;  // Go's linker writes none, and its files are large to search
  } else if (const auto start = find_eh_frame(image)) {
    read_eh_frame(image, *start);
  } else if (layout.eh_frame_header) {
    image.distrust_unwind_data(".eh_frame_hdr");
  }
}

}  // namespace

std::optional<ElfSymbol> ElfSymbolTable::at(std::uint64_t index) const {
  constexpr std::uint16_t first_reserved_section = 0xff00;
  Cursor record(records);
  ElfSymbol symbol{.name = record.skip(index * record_size()).u32()};
  if (arch == Arch::x86) symbol.value = record.u32(), symbol.size = record.u32();
  symbol.type = record.u8() & 0xf;
  const auto section = record.skip(1).u16();
  symbol.defined = section != 0 && section < first_reserved_section;
  if (arch == Arch::x64) symbol.value = record.u64(), symbol.size = record.u64();
  return record.ok() ? std::optional(symbol) : std::nullopt;
}

Result<> load_elf(ImageBuilder& image) {
  const auto layout = map_elf(image);
  if (!layout) return std::unexpected(layout.error());
  const auto dynamic = read_dynamic(image, *layout);
  if (!dynamic) return std::unexpected(dynamic.error());
  const ElfSymbolTable symbols{image.bytes_at((*dynamic)(dt_symtab)),
                               image.bytes_at((*dynamic)(dt_strtab)), image.arch};
  if (auto read = read_elf_relocations(image, *layout, *dynamic, symbols); !read) return read;
  read_initialisers(image, *layout, *dynamic);
  read_all_symbols(image, *layout, *dynamic, symbols);
  if (image.entry_point != 0) image.claim_code(image.entry_point);
  for (const Entry& entry : image.entries)
    if (entry.kind == Kind::function) image.claim_code(entry.address);
  read_unwind_data(image, *layout);

  image.global_offset_table = (*dynamic)(dt_pltgot);
  for (const auto* const name : {".got.plt", ".got"})
    if (const auto* const got = section_named(*layout, name); got && !image.global_offset_table)
      image.global_offset_table = got->range.begin;
  return {};
}

}  // namespace malrefine
