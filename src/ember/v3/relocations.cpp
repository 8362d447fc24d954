// Base relocations, and the dynamic ones that the load configuration points to. Both are lists of
// the same blocks.
#include <algorithm>
#include <array>

#include "ember/v3/directories.h"

namespace malrefine::ember::v3 {
namespace {

// How long the entries of a block are, and which bits of two entries must differ.
struct EntryFormat {
  std::size_t size = 2;
  std::uint16_t mask = 0xffff;
};

class BlockWalker {
 public:
  explicit BlockWalker(Image& image) : image_(image) {}

  // Whether there is a block.
  bool walk(std::uint64_t rva, std::uint64_t size, EntryFormat format = {}) {
    bool has_block = false;
    for (const std::uint64_t end = rva + size; rva < end;) {
      const auto block = block_at(rva);
      if (!block) break;
      has_block = true;
      const auto entries = image_.bytes_at(rva + 8, std::max(block->size, 8U) - 8);
      entries ? check_repeats(*entries, format) : image_.warn(Warning::relocation_entries_unmapped);
      if (block->size == 0) break;
      rva += block->size;
    }
    return has_block;
  }

 private:
  std::optional<pe::RelocationBlock> block_at(std::uint64_t rva) {
    const auto block = image_.read<pe::RelocationBlock>(rva, Warning::relocation_block_unmapped);
    const std::uint64_t limit = image_.headers().optional.sizeof_image;
    if (!block || (block->page <= limit && block->size <= limit)) return block;
    image_.warn(block->page > limit ? Warning::relocation_page_outside
                                    : Warning::relocation_block_too_large);
    return std::nullopt;
  }

  void check_repeats(Bytes entries, EntryFormat format) {
    if (image_.warned(Warning::relocation_repeated)) return;
    const auto key = [&](std::size_t index) -> std::size_t {
      return read_le<std::uint16_t>(entries, index * format.size).value_or(0) & format.mask;
    };
    const std::size_t count = entries.size() / format.size;
    for (std::size_t index = 0; index < count; ++index) {
      if (seen_[key(index)]) return image_.warn(Warning::relocation_repeated);
      seen_[key(index)] = true;
    }
    for (std::size_t index = 0; index < count; ++index) seen_[key(index)] = false;
    image_.afford(entries.size());
  }

  Image& image_;
  std::bitset<1 << 16> seen_;  // clear between blocks, until the one warning is raised
};

class DynamicWalker {
 public:
  explicit DynamicWalker(Image& image) : image_(image), blocks_(image) {}

  // Whether there is an entry of a kind that pefile reads, and none that makes it fail.
  bool walk(std::uint64_t rva, std::uint64_t size) {
    const std::size_t symbol_size = image_.headers().is_64() ? 8 : 4;
    bool has_entry = false;
    for (const std::uint64_t end = rva + size; rva < end && !has_failed_;) {
      const auto entry = image_.bytes_at(rva, symbol_size + 4);
      if (!entry) image_.warn(Warning::relocation_block_unmapped);
      if (!entry || !image_.holds(*entry, symbol_size + 4)) break;
      std::uint64_t symbol = 0;
      std::memcpy(&symbol, entry->data(), symbol_size);
      const std::uint32_t length = read_le<std::uint32_t>(*entry, symbol_size).value_or(0);
      rva += entry->size();
      has_entry |= symbol >= 3;
      if (symbol == 7) {
        check_overrides(rva);
      } else if (symbol >= 6) {
        blocks_.walk(rva, length);
      } else if (symbol >= 3) {
        blocks_.walk(rva, length, {.size = symbol == 3 ? 4U : 2U, .mask = 0xfff});
      }
      rva += length;
    }
    return has_entry && !has_failed_;
  }

 private:
  // Reads a structure of `Words` words and steps over it.
  template <std::size_t Words>
  auto take(std::uint64_t& rva, Warning if_short) {
    const auto words =
        image_.read<std::array<std::uint32_t, Words>>(rva, Warning::directory_failed, if_short);
    has_failed_ |= !words && !image_.offset_of(rva);
    rva += 4 * Words;
    return words;
  }

  void check_overrides(std::uint64_t rva) {
    const auto header = take<1>(rva, Warning::override_header_short);
    if (!header) return;
    for (const std::uint64_t end = rva + header->front(); rva < end;) {
      const auto record = take<4>(rva, Warning::override_record_short);
      if (!record) return;
      const auto [function, decisions, addresses_size, blocks_size] = *record;
      for (std::uint32_t left = addresses_size / 4; left > 0; --left)
        if (!take<1>(rva, Warning::override_record_short)) return;
      blocks_.walk(rva, blocks_size);
      rva += blocks_size;
    }
    const auto decisions = take<2>(rva, Warning::decision_header_short);
    if (!decisions) return;
    for (std::uint32_t left = decisions->back() / 8; left > 0; --left)
      if (!take<2>(rva, Warning::decision_node_short)) return;
  }

  Image& image_;
  BlockWalker blocks_;
  bool has_failed_ = false;
};

struct ConfigLayout {
  std::string_view field_sizes;  // one digit for each field
  std::size_t table_field;       // where DynamicValueRelocTableOffset lies
  std::size_t longest_without;   // pefile looks for that field in any longer structure
};
constexpr ConfigLayout layout_32{"4422444444444422444444444224444444444422444444444444", 136, 128};
constexpr ConfigLayout layout_64{"4422444888888422888888884224488888888422844888888888", 224, 208};

// The stated size if a field ends there, and otherwise that of all the fields that pefile knows.
std::size_t config_size(const ConfigLayout& layout, std::uint32_t stated) {
  std::size_t size = 0;
  for (const char digit : layout.field_sizes) {
    size += static_cast<std::size_t>(digit - '0');
    if (size == stated) break;
  }
  return size;
}

std::optional<std::uint64_t> find_dynamic_table(Image& image, std::uint64_t config_rva) {
  const ConfigLayout& layout = image.headers().is_64() ? layout_64 : layout_32;
  const auto rest = image.bytes_at(config_rva, UINT64_MAX);
  if (!rest) {
    image.warn(Warning::load_config_unmapped);
    return std::nullopt;
  }
  const std::size_t size = config_size(layout, read_le<std::uint32_t>(*rest, 0).value_or(0));
  if (!image.holds(*rest, size) || size <= layout.longest_without) return std::nullopt;
  if (size < layout.table_field + 6) {
    image.reject("a load configuration of unusual size, which EMBER takes for no PE");
    return std::nullopt;
  }
  const std::uint64_t offset = read_le<std::uint32_t>(*rest, layout.table_field).value_or(0);
  const std::size_t section = read_le<std::uint16_t>(*rest, layout.table_field + 4).value_or(0);
  if (offset == 0 || section == 0 || section > image.sections().size()) return std::nullopt;
  return image.sections()[section - 1].header.address + offset;
}

}  // namespace

bool has_relocations(Image& image, pe::Directory directory) {
  return BlockWalker(image).walk(directory.address, directory.size);
}

bool has_dynamic_relocations(Image& image, pe::Directory load_config) {
  if (!image.headers().has_known_magic()) {
    image.warn(Warning::load_config_of_unknown_magic);
    return false;
  }
  const auto rva = find_dynamic_table(image, load_config.address);
  if (!rva) return false;
  struct Table {
    std::uint32_t version, size;
  };
  const auto table = image.read<Table>(*rva, Warning::dynamic_table_unmapped);
  if (!table) {
    if (!image.is_spent() && image.offset_of(*rva))
      image.reject("the dynamic relocation table is cut short");
    return false;
  }
  if (table->version != 1) image.warn(Warning::dynamic_table_version);
  return table->version == 1 && DynamicWalker(image).walk(*rva + sizeof(Table), table->size);
}

}  // namespace malrefine::ember::v3
