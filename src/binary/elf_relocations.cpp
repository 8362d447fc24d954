// The places that an ELF loader rewrites. An instruction with a relocation must never be patched,
// and a pointer that is missed hides a way into the code, so a table that cannot be read is fatal.
#include <algorithm>
#include <format>

#include "binary/cursor.h"
#include "binary/elf.h"
#include "binary/elf_constants.h"

namespace malrefine {
namespace {

using namespace elf;

enum class Table : std::uint8_t { rel, rela, relr };

// A symbol is tied to a library only through the version that it asks for.
class Libraries {
 public:
  Libraries() = default;
  Libraries(const Image& image, const ElfDynamic& dynamic, Bytes names) {
    if (!dynamic.contains(dt_versym) || !dynamic.contains(dt_verneed)) return;
    versions_ = image.bytes_at(dynamic(dt_versym));
    // Each record says how far on the next one is, or 0.
    Cursor needs(image, dynamic(dt_verneed));
    for (std::uint32_t left = version_bits, step = 1; step != 0; needs.skip(step)) {
      Cursor need = needs;
      const auto library = name_in(names, need.skip(4).u32());
      Cursor versions = Cursor(needs).skip(need.u32());
      for (step = 1; step != 0 && left > 0; versions.skip(step), --left) {
        Cursor version = versions;
        by_version_.emplace(version.skip(6).u16() & version_bits, library);
        step = version.skip(4).u32();
      }
      step = left == 0 ? 0 : need.u32();
    }
  }

  [[nodiscard]] std::string_view of(std::uint64_t symbol) const {
    const unsigned version =
        read_le<std::uint16_t>(versions_, 2 * symbol).value_or(0) & version_bits;
    const auto found = by_version_.find(version);
    return version < first_version || found == by_version_.end() ? "" : found->second;
  }

 private:
  static constexpr unsigned first_version = 2, version_bits = 0x7fff;

  Bytes versions_;
  std::map<unsigned, std::string_view> by_version_;
};

class RelocationReader {
 public:
  RelocationReader(ImageBuilder& image, const ElfDynamic& dynamic, const ElfSymbolTable& symbols)
      : image_(image),
        symbols_(symbols),
        libraries_(image.origins ? Libraries(image, dynamic, symbols.names) : Libraries()),
        word_(image.word_size()),
        irelative_(word_ == 8 ? r_x64_irelative : r_386_irelative) {}

  [[nodiscard]] bool read(Table table, Address start, std::uint64_t size) {
    Cursor records = Cursor(image_, start).take(size);
    if (size == 0 || !image_.afford(records.rest().size())) return true;
    image_.add_data(start, size);
    if (table == Table::relr) return read_bitmaps(records);
    image_.relocations.reserve(image_.relocations.size() + records.rest().size() / size_of(table));
    while (!records.empty())
      if (!read_record(records, table)) return false;
    return records.ok();
  }

  // A static executable applies its own IRELATIVE relocations, and only a section header says
  // where they are. Linkers put them just after the notes, where their shape gives them away.
  void find_irelative_records() {
    constexpr std::uint64_t search_size = 1 << 14;
    const Table table = word_ == 8 ? Table::rela : Table::rel;
    const Section& first = image_.sections.front();
    for (Cursor at = Cursor(image_, first.address).take(std::min(first.size, search_size));
         !at.empty(); at.skip(word_)) {
      Cursor record = at;
      const Address slot = record.word(word_);
      if (record.word(word_) == irelative_ && image_.section_at(slot) && !image_.is_code(slot) &&
          image_.is_code(table == Table::rela ? record.u64() : stored_at(slot)))
        std::ignore = read(table, at.address(), size_of(table));
    }
  }

 private:
  [[nodiscard]] std::uint64_t size_of(Table table) const {
    return std::uint64_t{word_} * (table == Table::rela ? 3 : 2);
  }

  [[nodiscard]] Address stored_at(Address address) const {
    return Cursor(image_, address).word(word_);
  }

  bool read_record(Cursor& records, Table table) {
    const Address address = records.word(word_);
    const auto info = records.word(word_);
    const auto addend = table == Table::rela ? records.word(word_) : stored_at(address);
    const auto type = word_ == 8 ? info & UINT32_MAX : info & 0xff;
    if (type == r_none) return true;
    Address target = 0;
    if (type == r_relative) {
      target = addend;
    } else if (type == irelative_) {
      image_.add_entry(addend, Entry::Kind::function);
      image_.imports.push_back({address});
    } else if (type == r_absolute || type == r_glob_dat || type == r_jump_slot) {
      const auto index = info >> (word_ == 8 ? 32 : 8);
      const auto symbol = symbols_.at(index);
      if (!symbol) return false;
      if (symbol->defined && symbol->type != stt_ifunc)
        target = symbol->value + (type == r_absolute ? addend : 0);
      if (type != r_absolute) add_import(address, *symbol, index);
      // Until the first call, the slot leads to the stub that binds it.
      if (type == r_jump_slot) image_.add_entry(stored_at(address), Entry::Kind::pointer);
    }
    const bool narrow =
        word_ == 4 || type == r_x64_pc32 || type == r_x64_32 || type == r_x64_size32;
    image_.add_relocation({address, narrow ? target & UINT32_MAX : target,
                           static_cast<std::uint8_t>(narrow ? 4 : 8)});
    return true;
  }

  void add_import(Address slot, const ElfSymbol& symbol, std::uint64_t index) {
    if (symbol.type == stt_object) return;
    const auto name = name_in(symbols_.names, symbol.name);
    if (!image_.afford(sizeof(Import) + name.size())) return;
    image_.imports.push_back({slot, std::string(name)});
    if (image_.origins && !symbol.defined) image_.origins->push_back({slot, libraries_.of(index)});
  }

  // RELR: an even word is an address, and an odd one a bitmap of the words that follow it.
  bool read_bitmaps(Cursor& words) {
    for (Address next = 0; !words.empty();) {
      const auto word = words.word(word_);
      const bool is_bitmap = word % 2 == 1;
      if (!is_bitmap) next = word;
      for (auto bits = is_bitmap ? word >> 1 : 1; bits != 0 && image_.afford(1); bits &= bits - 1) {
        const Address address = next + Address{word_} * std::countr_zero(bits);
        image_.add_relocation({address, stored_at(address), word_});
      }
      next += Address{word_} * (is_bitmap ? 8 * word_ - 1 : 1);
    }
    return words.ok();
  }

  ImageBuilder& image_;
  const ElfSymbolTable& symbols_;
  Libraries libraries_;
  std::uint8_t word_;
  std::uint32_t irelative_;
};

}  // namespace

Result<> read_elf_relocations(ImageBuilder& image, const ElfLayout& layout,
                              const ElfDynamic& dynamic, const ElfSymbolTable& symbols) {
  if (dynamic.contains(dt_android_rel) || dynamic.contains(dt_android_rela)) {
    return fail("its relocations are in Android's packed format, which is not supported",
                "extract the code and pass --raw x86 or --raw x64");
  }
  struct Location {
    Table table;
    Address start;
    std::uint64_t size;
  };
  std::vector<Location> tables = {
      {Table::relr, dynamic(dt_relr), dynamic(dt_relrsz)},
      {Table::relr, dynamic(dt_android_relr), dynamic(dt_android_relrsz)},
      {Table::rel, dynamic(dt_rel), dynamic(dt_relsz)},
      {Table::rela, dynamic(dt_rela), dynamic(dt_relasz)},
      {dynamic(dt_pltrel) == dt_rela ? Table::rela : Table::rel, dynamic(dt_jmprel),
       dynamic(dt_pltrelsz)}};
  for (const auto& [name, type, link, range, bytes] : layout.sections)
    if (!layout.dynamic && (type == sht_rel || type == sht_rela))
      tables.push_back(
          {type == sht_rel ? Table::rel : Table::rela, range.begin, range.end - range.begin});

  RelocationReader reader(image, dynamic, symbols);
  for (const auto& [table, start, size] : tables)
    if (!reader.read(table, start, size))
      return damaged(std::format("the relocations at {:#x} cannot be read", start));
  if (!layout.dynamic && layout.sections.empty()) reader.find_irelative_records();
  image.sort_relocations();
  return {};
}

}  // namespace malrefine
