// Exports are listed in two passes: those with a name, then the rest by ordinal. Each pass gives up
// on a table that looks corrupt, and some faults empty the whole list.
#include <algorithm>
#include <map>
#include <string>

#include "ember/v3/alphabet.h"
#include "ember/v3/directories.h"

namespace malrefine::ember::v3 {
namespace {

constexpr Alphabet export_alphabet(R"(!"#$%&'()*+,-./:<>?[\]^_`{|}~@)");
constexpr std::size_t max_distinct = 8192;

class ExportReader {
 public:
  ExportReader(Image& image, pe::Directory directory, const pe::ExportDirectory& header)
      : image_(image), directory_(directory), header_(header) {}

  Texts read() && {
    const auto names = image_.bytes_at(header_.names, std::uint64_t{header_.name_count} * 4);
    const auto ordinals = image_.bytes_at(header_.ordinals, std::uint64_t{header_.name_count} * 4);
    const auto addresses =
        image_.bytes_at(header_.functions, std::uint64_t{header_.function_count} * 4);
    if (!names || !ordinals || !addresses) {
      image_.warn(Warning::exports_unmapped);
      return {};
    }
    addresses_ = *addresses;
    if (!list_named(*names, *ordinals) || !list_unnamed()) return {};
    return std::move(exports_);
  }

 private:
  // A pass ends with the data of its table's section.
  std::uint64_t slots(std::uint64_t table, std::uint64_t count) {
    const auto* section = image_.section_at(table);
    if (section == nullptr) return std::min(count, image_.file().size() / 4);
    const std::uint64_t end = section->header.address + image_.contents(*section).size();
    return std::min(count, (std::max(end, table) - table) / 4);
  }

  // Whether a slot exports something: an address, or the name of a function to forward to.
  bool is_used(std::uint64_t address) {
    const bool forwards = address - directory_.address < directory_.size;
    return address != 0 && (!forwards || image_.offset_of(address));
  }

  void list_ordinal(std::uint64_t index) {
    exports_.push_back("ordinal" + std::to_string(header_.base + index));
  }

  // The two ways in which a pass ends early: keeping the list, or emptying it.
  bool stop(Warning warning) {
    image_.warn(warning);
    return true;
  }
  bool discard(Warning warning) { return !stop(warning); }

  bool list_named(Bytes names, Bytes ordinals) {
    std::map<std::pair<std::uint32_t, std::string_view>, int> copies;
    int unmapped = 0;
    const std::uint64_t count = slots(header_.names, header_.name_count);
    for (std::uint64_t slot = 0; slot < count && !image_.is_spent(); ++slot) {
      const std::uint64_t index = read_le<std::uint16_t>(ordinals, 2 * slot).value_or(0);
      if (2 * slot + 2 > ordinals.size() || 4 * index >= addresses_.size()) {
        image_.mark("an export's ordinal is outside its table");
        return false;
      }
      const std::uint32_t address = read_le<std::uint32_t>(addresses_, 4 * index).value_or(0);
      if (!is_used(address)) continue;
      const auto name_address = read_le<std::uint32_t>(names, 4 * slot);
      if (!name_address) return stop(Warning::export_names_unreadable);
      const std::string_view name = image_.name_at(*name_address);
      if (!export_alphabet.spells(name)) return stop(Warning::export_names_unreadable);
      if (!image_.offset_of(*name_address)) {
        if (++unmapped == 5) return stop(Warning::export_names_unreadable);
        continue;
      }
      if (++copies[{address, name}] > 10) return stop(Warning::export_repeated);
      if (copies.size() > max_distinct) return stop(Warning::too_many_export_names);
      if (!image_.offset_of(header_.ordinals + (2 * slot)) ||
          !image_.offset_of(header_.functions + (4 * index)))
        return discard(Warning::directory_failed);
      name.empty() ? list_ordinal(index) : exports_.push_back(name);
      is_named_.set(index);
    }
    return true;
  }

  bool list_unnamed() {
    std::map<std::optional<std::uint32_t>, int> copies;
    const std::uint64_t count = slots(header_.functions, header_.function_count);
    for (std::uint64_t index = 0; index < count; ++index) {
      if (index < is_named_.size() && is_named_[index]) continue;
      const auto address = read_le<std::uint32_t>(addresses_, 4 * index);
      if (address == 0U) continue;
      const int seen = ++copies[address];
      if (!address && seen == 10) return discard(Warning::export_addresses_unreadable);
      if (seen > 120) return stop(Warning::export_repeated);
      if (copies.size() > max_distinct) return stop(Warning::too_many_export_ordinals);
      list_ordinal(index);
    }
    return true;
  }

  Image& image_;
  pe::Directory directory_;
  pe::ExportDirectory header_;
  Bytes addresses_;
  std::bitset<1 << 16> is_named_;
  Texts exports_;
};

}  // namespace

Texts read_exports(Image& image, pe::Directory directory) {
  const auto header = image.read<pe::ExportDirectory>(directory.address, Warning::exports_unmapped);
  if (!header) return {};
  return ExportReader(image, directory, *header).read();
}

}  // namespace malrefine::ember::v3
