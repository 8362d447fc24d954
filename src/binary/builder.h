// An image while its tables are being read. Parsers add what they find in any order, with repeats
// and overlaps; `finish` then establishes everything that image.h promises.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "binary/image.h"
#include "binary/origins.h"

namespace malrefine {

[[nodiscard]] std::unexpected<Error> truncated(const std::string& detail);
[[nodiscard]] std::unexpected<Error> damaged(const std::string& detail);
[[nodiscard]] std::unexpected<Error> other_architecture(const std::string& name);

class ImageBuilder : public Image {
 public:
  explicit ImageBuilder(Bytes bytes);

  Address entry_point = 0;
  std::uint64_t empty_code_size = 0;        // of PE code sections that are left for a stub to fill
  std::vector<AddressRange> runnable;       // what the system lets run, whatever sections say
  std::vector<AddressRange> symbol_ranges;  // function ranges where no better table gives one
  std::optional<std::vector<Origin>> origins;  // collected only if there is a list

  // Loads `section` over whatever was at its addresses.
  void map(Section section);
  // Splits the section that holds `address`, so that one starts there.
  void split_at(Address address);

  [[nodiscard]] bool is_code(Address address) const;
  // The same for an address at which a table puts code: a section's flags cannot hide that.
  bool claim_code(Address address);
  [[nodiscard]] bool holds_entry_point(Address address, std::uint64_t size) const {
    return entry_point != 0 && entry_point - address < size;
  }

  void add_entry(Address address, Entry::Kind kind) {
    if (afford(sizeof(Entry))) entries.push_back({address, kind});
  }
  void add_relocation(Relocation r) {
    if (afford(sizeof r)) relocations.push_back(r);
  }
  void add_data(Address address, std::uint64_t size) { data.push_back({address, address + size}); }
  void warn(std::string warning);

  // Unwind data is lost, so a handler may cover any code and resume anywhere.
  void distrust_unwind_data(std::string_view table);

  // Records can point at each other, so a small file can describe endless work. Parsers pay here
  // for the bytes that they load, read again or allocate, and stop once the answer is no.
  [[nodiscard]] bool afford(std::uint64_t bytes) {
    budget_ -= std::min(bytes, budget_);
    return budget_ > 0;
  }

  void sort_relocations();
  [[nodiscard]] Result<Image> finish() &&;

 private:
  void separate_shared_code();
  void settle_functions();
  void settle_data();

  std::uint64_t budget_;
  bool unwind_data_lost_ = false;
  mutable AddressRange last_code_;  // most addresses asked about lie in the same section
};

}  // namespace malrefine
