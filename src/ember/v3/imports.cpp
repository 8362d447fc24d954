// The three kinds of import table. Only ordinary imports are listed, but delay imports are walked
// in the same way, and draw on the same allowance of thunks.
#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <string>

#include "ember/v3/alphabet.h"
#include "ember/v3/directories.h"
#include "ember/v3/ordinals.h"

namespace malrefine::ember::v3 {
namespace {

constexpr Alphabet function_alphabet("._?@$()<>");
constexpr Alphabet library_alphabet(R"(!#$%&'()-@^_`{}~+,.;=[]:\/)");
constexpr Alphabet printable_alphabet(" \t\n\v\f\r!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
constexpr std::size_t max_thunks = 8192;

struct Symbol {
  std::string_view name;  // empty for an ordinal
  std::uint16_t ordinal = 0;
};

// What the two kinds of descriptor have in common.
struct Descriptor {
  std::uint64_t name, lookup_table, address_table;
  bool has_absolute_addresses = false;
};

// A table is void if the addresses of its names repeat often or lie far apart.
class NameAddresses {
 public:
  void add(std::uint64_t address) {
    auto& seen = sorted_[address >> 32 != 0 ? 1 : 0];
    const auto place = std::ranges::lower_bound(seen, address);
    if (place != seen.end() && *place == address) {
      ++repeats_;
    } else {
      seen.insert(place, address);
    }
    is_spread_ |= seen.back() - seen.front() > (1 << 27);
  }
  [[nodiscard]] bool are_implausible() const { return repeats_ >= 15 || is_spread_; }

 private:
  std::array<std::vector<std::uint64_t>, 2> sorted_;  // below and from 2^32
  int repeats_ = 0;
  bool is_spread_ = false;
};

std::uint64_t relative(const Image& image, std::uint64_t address) {
  const OptionalHeader& header = image.headers().optional;
  const bool is_inside =
      address >= header.image_base && address - header.image_base < header.sizeof_image;
  return is_inside ? address - header.image_base : address;
}

std::uint64_t ordinal_flag(const Image& image) {
  return std::uint64_t{1} << (image.headers().is_64() ? 63 : 31);
}

std::optional<std::uint64_t> thunk_at(Image& image, std::uint64_t rva) {
  const Bytes bytes = image.bytes_at(rva, 8).value_or(Bytes{});
  if (image.headers().is_64()) return read_le<std::uint64_t>(bytes, 0);
  return read_le<std::uint32_t>(bytes, 0);
}

std::vector<std::uint64_t> read_thunks(Image& image, std::uint64_t start, std::uint64_t limit,
                                       bool are_absolute) {
  std::vector<std::uint64_t> thunks;
  const auto end_with = [&](Warning warning) {
    image.warn(warning);
    return std::move(thunks);
  };
  NameAddresses addresses;
  for (std::uint64_t rva = start; rva != 0; rva += image.headers().is_64() ? 8 : 4) {
    if (rva - start >= limit) return end_with(Warning::thunks_beyond_bounds);
    if (image.thunks_read > max_thunks) return end_with(Warning::too_many_imports);
    ++image.thunks_read;
    if (addresses.are_implausible()) return {};
    const auto stored = thunk_at(image, rva);
    if (!stored) {
      image.warn(Warning::thunk_unreadable);
      return {};
    }
    if (*stored == 0) break;
    const std::uint64_t thunk = are_absolute ? relative(image, *stored) : *stored;
    if (start <= thunk && thunk <= rva) return end_with(Warning::thunk_points_at_table);
    const bool is_ordinal = (thunk & ordinal_flag(image)) != 0;
    if (is_ordinal && (thunk & 0x7fff'0000) != 0) return {};
    if (!is_ordinal && thunk != 0) addresses.add(thunk);
    thunks.push_back(thunk);
  }
  return thunks;
}

// Nothing if the thunks void their descriptor.
std::optional<std::vector<Symbol>> symbols_of(Image& image, std::span<const std::uint64_t> thunks) {
  std::vector<Symbol> symbols;
  std::size_t invalid = 0;
  for (std::size_t index = 0; index < thunks.size(); ++index) {
    const std::uint64_t thunk = thunks[index];
    if ((thunk & ordinal_flag(image)) != 0) {
      const auto ordinal = static_cast<std::uint16_t>(thunk);
      if (ordinal != 0) symbols.push_back({.ordinal = ordinal});
      continue;
    }
    if (thunk == 0 || !image.bytes_at(thunk, 2)) return std::nullopt;
    const std::string_view name = image.name_at(thunk + 2);
    if (function_alphabet.spells(name)) {
      if (!name.empty()) symbols.push_back({.name = name});
    } else if (invalid++ == index && index > 1000) {
      return std::nullopt;
    }
  }
  return symbols;
}

// Tables that come before their descriptor must end before it does.
std::vector<Symbol> read_symbols(Image& image, const Descriptor& descriptor, std::uint64_t rva,
                                 std::uint64_t size, Warning if_void) {
  const std::uint64_t lower = std::min(descriptor.lookup_table, descriptor.address_table);
  const std::uint64_t limit = rva + size > lower
                                  ? rva + size - lower
                                  : image.file().size() - image.offset_of(rva).value_or(0);
  const bool absolute = descriptor.has_absolute_addresses;
  const auto lookups = read_thunks(image, descriptor.lookup_table, limit, absolute);
  const auto addresses = read_thunks(image, descriptor.address_table, limit, absolute);
  if (lookups.empty() && addresses.empty()) image.warn(Warning::no_thunks);
  auto symbols = symbols_of(image, lookups.empty() ? addresses : lookups);
  if (!symbols) image.warn(if_void);
  return std::move(symbols).value_or({});
}

struct OrdinaryTable {
  using Stored = pe::ImportDescriptor;
  static constexpr Warning if_unmapped = Warning::import_descriptor_unmapped;
  static constexpr Warning if_void = Warning::import_descriptor_void;
  static constexpr Warning if_too_empty = Warning::too_many_empty_import_descriptors;

  static Descriptor describe(const Image& /*image*/, const Stored& stored) {
    return {stored.name, stored.lookup_table, stored.address_table};
  }
};

struct DelayTable {
  struct Stored {
    std::uint32_t attributes, name, module, address_table, lookup_table, bound, unload, timestamp;
  };
  static constexpr Warning if_unmapped = Warning::delay_descriptor_unmapped;
  static constexpr Warning if_void = Warning::delay_descriptor_void;
  static constexpr Warning if_too_empty = Warning::too_many_empty_delay_descriptors;

  // Visual C++ 6 wrote absolute addresses and no attributes.
  static Descriptor describe(const Image& image, const Stored& stored) {
    if (stored.attributes != 0 || image.headers().coff.machine != pe::machine_x86)
      return {stored.name, stored.lookup_table, stored.address_table};
    return {relative(image, stored.name), relative(image, stored.lookup_table),
            relative(image, stored.address_table), true};
  }
};

// Calls `visit(library, symbols)` for each descriptor that has symbols, while that returns true.
template <class Table>
void walk_descriptors(Image& image, std::uint64_t rva, const auto& visit) {
  using Stored = Table::Stored;
  for (int empty = 0;; rva += sizeof(Stored)) {
    const auto stored = image.read<Stored>(rva, Table::if_unmapped);
    if (!stored || pe::is_zero(*stored)) return;
    const Descriptor descriptor = Table::describe(image, *stored);
    const auto symbols = read_symbols(image, descriptor, rva, sizeof(Stored), Table::if_void);
    if (empty == 6) return image.warn(Table::if_too_empty);
    if (symbols.empty()) {
      ++empty;
    } else if (!visit(image.name_at(descriptor.name), symbols)) {
      return;
    }
  }
}

std::string ordinal_name(std::string_view library, std::uint16_t ordinal) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  bool is_known = false;
  for (const auto& run : ordinal_runs) {
    if (!std::ranges::equal(library, run.library, {}, lower)) continue;
    is_known = true;
    if (ordinal < run.first) break;
    auto rest = run.names | std::views::split(' ') | std::views::drop(ordinal - run.first);
    if (!rest.empty() && !rest.front().empty()) return std::string(std::string_view(rest.front()));
  }
  return (is_known ? "ord" : std::string(library) + ":ordinal") + std::to_string(ordinal);
}

Texts names_of(std::string_view library, std::span<const Symbol> symbols) {
  Texts names;
  for (const auto& [name, ordinal] : symbols)
    name.empty() ? names.push_back(ordinal_name(library, ordinal)) : names.push_back(name);
  return names;
}

bool loads_libraries(const Symbol& symbol) {
  return symbol.name.starts_with("LoadLibrary") || symbol.name.starts_with("GetProcAddress");
}

struct BoundImport {
  std::uint32_t timestamp;
  std::uint16_t name, forwarder_count;
};

const MappedSection* section_holding(const Image& image, std::uint64_t offset) {
  for (const auto& section : image.sections())
    if (offset >= section.offset && offset - section.offset < section.header.raw_size)
      return &section;
  return nullptr;
}

// Where the forwarders of a bound import must end: with the section that holds `position`, or
// where the first one after `offset` starts.
std::optional<std::uint64_t> end_of_forwarders(const Image& image, std::uint64_t position,
                                               std::uint64_t offset) {
  if (const auto* section = section_holding(image, position))
    return section->header.raw_offset + image.contents(*section).size();
  std::uint64_t next = UINT64_MAX;
  for (const auto& section : image.sections())
    if (section.header.raw_offset > offset)
      next = std::min<std::uint64_t>(next, section.header.raw_offset);
  if (const auto* section = section_holding(image, next)) return section->header.raw_offset;
  return std::nullopt;
}

}  // namespace

std::vector<Library> read_imports(Image& image, pe::Directory directory) {
  std::vector<Library> libraries;
  std::map<std::string_view, std::size_t> places;
  std::size_t total = 0;
  std::ptrdiff_t loaders = 0;
  const auto add = [&](std::string_view name, std::span<const Symbol> symbols) {
    if (name.empty()) return true;
    if (!library_alphabet.spells(name)) name = "*invalid*";
    const auto [place, is_new] = places.emplace(name, libraries.size());
    if (is_new) libraries.push_back({.name = std::string(name)});
    libraries[place->second].functions = names_of(name, symbols);
    total += symbols.size();
    loaders += std::ranges::count_if(symbols, loads_libraries);
    return true;
  };
  walk_descriptors<OrdinaryTable>(image, directory.address, add);
  if (loaders == 2 && total < 20) image.warn(Warning::imports_of_a_packer);
  return libraries;
}

void check_delay_imports(Image& image, pe::Directory directory) {
  walk_descriptors<DelayTable>(image, directory.address, [&](const auto&...) {
    if (image.thunks_read > max_thunks) image.warn(Warning::too_many_delay_imports);
    return image.thunks_read <= max_thunks;
  });
}

// pefile takes this directory's address for a file offset, and in one place for an address too.
void check_bound_imports(Image& image, pe::Directory directory) {
  std::uint64_t position = directory.address;
  const auto next = [&] {
    position += sizeof(BoundImport);
    return image.unpack<BoundImport>(clip(image.file(), position - sizeof(BoundImport)));
  };
  const auto name_of = [&](const BoundImport& entry) {
    const auto name =
        until_nul(clip(image.file(), std::uint64_t{directory.address} + entry.name, 257));
    image.afford(name.size() + sizeof entry);
    return name;
  };
  const auto is_valid = [](std::string_view name) {
    return name.size() <= 256 && printable_alphabet.spells(name);
  };
  while (image.afford(3 * image.sections().size())) {
    const auto descriptor = next();
    if (!descriptor) return image.warn(Warning::bound_import_short);
    if (pe::is_zero(*descriptor)) return;
    const auto offset = image.offset_of(position);
    if (!offset) return image.warn(Warning::directory_failed);
    const auto end = end_of_forwarders(image, position, *offset);
    if (!end) return image.warn(Warning::bound_import_outside);
    const std::uint64_t room = (std::max(*end, *offset) - *offset) / sizeof(BoundImport);
    for (auto left = std::min<std::uint64_t>(descriptor->forwarder_count, room); left > 0; --left) {
      const auto forwarder = next();
      if (!forwarder) return image.warn(Warning::directory_failed);
      if (!is_valid(name_of(*forwarder))) break;
    }
    if (const auto name = name_of(*descriptor); name.empty() || !is_valid(name)) return;
  }
}

}  // namespace malrefine::ember::v3
