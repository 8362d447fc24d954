#include "ember/v2/linkage.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "ember/v2/ordinals.h"

namespace malrefine::ember::v2 {
namespace {

constexpr std::size_t longest_function = 10'000;
constexpr std::size_t shortest_library = 4;
constexpr std::uint32_t most_exports = 1U << 24;

// The size that a list may still grow by.
class Allowance {
 public:
  explicit Allowance(Bytes file) : left_(std::min(least + (per_byte * file.size()), most)) {}

  [[nodiscard]] std::size_t left() const { return left_; }
  [[nodiscard]] bool take_entry(std::size_t length) {
    left_ -= std::min(left_, length + per_entry);
    return left_ > 0;
  }

 private:
  static constexpr std::size_t least = 1U << 20, most = 32U << 20, per_byte = 16, per_entry = 16;
  std::size_t left_;
};

enum class Outcome : std::uint8_t { read, unreadable, too_long };

std::optional<std::string> function_at(const Image& image, std::uint64_t offset) {
  return image.name_at(offset, longest_function).transform([](std::string_view name) {
    return escaped(name).substr(0, longest_function);
  });
}

bool is_library_name(std::string_view name) {
  return name.size() >= shortest_library &&
         std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; });
}

std::span<const Ordinals> known_ordinals(std::string_view library) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  for (const auto& [name, ordinals] : known_libraries)
    if (std::ranges::equal(library, name, {}, lower)) return ordinals;
  return {};
}

bool is_among(std::span<const Ordinals> ranges, std::uint16_t ordinal) {
  const auto range = std::ranges::lower_bound(ranges, ordinal, {}, &Ordinals::last);
  return range != ranges.end() && range->first <= ordinal;
}

class ImportReader {
 public:
  ImportReader(const Image& image, Record& record)
      : image_(image), record_(record), allowance_(image.bytes()) {}

  Outcome read_descriptors(std::uint64_t offset) {
    for (;; offset += sizeof(pe::ImportDescriptor)) {
      const auto descriptor = pe::read<pe::ImportDescriptor>(image_.bytes(), offset);
      if (!descriptor) image_.mark("the import table leaves the file");
      if (!descriptor || descriptor->name == 0) return Outcome::read;

      const auto library = image_.name_at(image_.offset_of(descriptor->name), allowance_.left());
      if (!library) return Outcome::unreadable;
      if (!allowance_.take_entry(library->size())) return Outcome::too_long;
      if (!is_library_name(*library)) {
        image_.mark("an imported library has an invalid name");
        continue;
      }
      Texts functions;
      const Outcome outcome = read_thunks(*descriptor, *library, functions);
      if (outcome != Outcome::unreadable) add(*library, std::move(functions));
      if (outcome != Outcome::read) return outcome;
    }
  }

 private:
  [[nodiscard]] std::uint64_t table_at(std::uint32_t address) const {
    return address == 0 ? 0 : image_.offset_of(address);
  }

  [[nodiscard]] std::optional<std::uint64_t> thunk_at(std::uint64_t offset) const {
    return offset == 0 ? std::nullopt : image_.word_at(offset);
  }

  Outcome read_thunks(const pe::ImportDescriptor& descriptor, std::string_view library,
                      Texts& functions) {
    const std::size_t width = image_.word_size();
    const auto known = known_ordinals(library);
    std::uint64_t offset = table_at(descriptor.lookup_table);
    const bool has_lookup_table = thunk_at(offset).has_value();
    if (!has_lookup_table) offset = table_at(descriptor.address_table);

    while (const std::uint64_t thunk = thunk_at(offset).value_or(0)) {
      const bool is_ordinal = thunk >> ((8 * width) - 1) != 0;
      const auto ordinal = static_cast<std::uint16_t>(thunk);
      const auto name = is_ordinal ? "ordinal" + std::to_string(ordinal)
                                   : function_at(image_, image_.offset_of(thunk) + 2);
      if (!name) return Outcome::unreadable;
      // The library's name is hashed again with each function.
      if (!allowance_.take_entry(library.size() + name->size())) return Outcome::too_long;
      functions.push_back(*name);
      if (is_ordinal ? is_among(known, ordinal) : !name->empty()) ++record_.general.imports;
      if (!has_lookup_table) break;
      offset += width;
    }
    return Outcome::read;
  }

  void add(std::string_view library, Texts functions) {
    const auto [place, is_new] = places_.try_emplace(library, record_.imports.size());
    if (is_new) {
      record_.imports.emplace_back(std::string(library), std::move(functions));
    } else {
      for (const auto name : functions.all())
        record_.imports[place->second].functions.push_back(name);
    }
  }

  const Image& image_;
  Record& record_;
  Allowance allowance_;
  std::map<std::string_view, std::size_t> places_;  // in `record_.imports`
};

Outcome list_exports(const Image& image, pe::Directory directory, Texts& exports) {
  const auto offset_of = [&](std::uint32_t address) {
    return static_cast<std::uint32_t>(image.offset_of(address));
  };
  const auto header = pe::read<pe::ExportDirectory>(image.bytes(), offset_of(directory.address));
  if (!header || image.is_unterminated(offset_of(header->name))) return Outcome::unreadable;
  const std::uint64_t function_count = header->function_count;
  const std::uint64_t name_count = header->name_count;
  if (function_count > most_exports || name_count > function_count) return Outcome::unreadable;
  const auto functions = slice(image.bytes(), offset_of(header->functions), 4 * function_count);
  const auto names = slice(image.bytes(), offset_of(header->names), 4 * name_count);
  const auto ordinals = slice(image.bytes(), offset_of(header->ordinals), 2 * name_count);
  if (!functions || !names || !ordinals) return Outcome::unreadable;

  Allowance allowance(image.bytes());
  const auto add = [&](std::uint32_t address) {
    const auto name = function_at(image, offset_of(address));
    if (!name) return Outcome::unreadable;
    if (name->empty()) return Outcome::read;
    if (!allowance.take_entry(name->size())) return Outcome::too_long;
    exports.push_back(*name);
    return Outcome::read;
  };
  Outcome outcome = Outcome::read;
  const std::uint32_t end = directory.address + directory.size;
  for (std::size_t index = 0; index < function_count && outcome == Outcome::read; ++index) {
    const std::uint32_t address = read_le<std::uint32_t>(*functions, 4 * index).value_or(0);
    const bool is_forwarder = directory.address <= address && address < end;
    if (is_forwarder) outcome = add(address);
  }
  for (std::size_t index = 0; index < name_count && outcome == Outcome::read; ++index) {
    if (read_le<std::uint16_t>(*ordinals, 2 * index).value_or(0) >= function_count) {
      image.mark("an export's ordinal is outside its table");
      break;
    }
    outcome = add(read_le<std::uint32_t>(*names, 4 * index).value_or(0));
  }
  return outcome;
}

}  // namespace

void read_imports(const Image& image, Record& record) {
  const auto directory = image.directory(pe::imports);
  if (!directory) return;
  const Outcome outcome =
      ImportReader(image, record).read_descriptors(image.offset_of(directory->address));
  if (outcome == Outcome::too_long) image.mark_limit("imports");
  if (outcome == Outcome::unreadable) {
    image.mark("an imported name leaves the file");
    record.general.imports = 0;
  }
}

void read_exports(const Image& image, Record& record) {
  const auto directory = image.directory(pe::exports);
  if (!directory) return;
  const Outcome outcome = list_exports(image, *directory, record.exports);
  if (outcome == Outcome::too_long) image.mark_limit("exports");
  if (outcome == Outcome::unreadable) {
    image.mark("the export table is unreadable");
    record.exports.clear();
  }
  record.general.exports = record.exports.size();
}

}  // namespace malrefine::ember::v2
