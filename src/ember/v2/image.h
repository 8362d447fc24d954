// A PE file as LIEF 0.9.0 sees it, which is what defines version 2. Its ways differ from those of
// Windows: addresses are rounded up, an address in no section is its own offset, and some sums
// wrap at 32 bits. Trained models depend on them, so they are kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "ember/pe_headers.h"

namespace malrefine::ember::v2 {

class Image {
 public:
  // The first thing found wrong is written to `damage`.
  Image(Bytes file, const pe::Headers& headers, std::string& damage);

  [[nodiscard]] Bytes bytes() const { return file_; }
  [[nodiscard]] const pe::Headers& headers() const { return headers_; }
  // Either list is empty if its table does not fit in the file.
  [[nodiscard]] const std::vector<pe::SectionHeader>& sections() const { return sections_; }
  [[nodiscard]] const std::vector<pe::Directory>& directories() const { return directories_; }

  [[nodiscard]] bool fits(std::uint64_t offset, std::uint64_t size) const {
    return slice(file_, offset, size).has_value();
  }
  // Of a thunk or an absolute address.
  [[nodiscard]] std::size_t word_size() const { return headers_.is_64() ? 8 : 4; }
  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t offset) const;

  // Nothing if its address is 0.
  [[nodiscard]] std::optional<pe::Directory> directory(pe::DirectoryIndex index) const;
  [[nodiscard]] std::uint64_t offset_of(std::uint64_t address) const;
  // The first section whose data has this offset, however long the file is. Tries each in turn.
  [[nodiscard]] const pe::SectionHeader* holder_of(std::uint64_t offset) const;

  // Whether a name here would run into the end of the file. One that starts past it is just empty.
  [[nodiscard]] bool is_unterminated(std::uint64_t offset) const;
  // Up to `limit` bytes of a name; nothing if it is unterminated.
  [[nodiscard]] std::optional<std::string_view> name_at(std::uint64_t offset,
                                                        std::size_t limit) const;

  void mark(std::string_view damage) const;
  // Says that not all of `things` were read, so the record may differ from the reference's. That
  // replaces any other mark.
  void mark_limit(std::string_view things) const;

 private:
  void claim(const pe::SectionHeader& section);

  Bytes file_;
  pe::Headers headers_;
  std::string* damage_;
  std::size_t terminated_;  // just past the last NUL
  std::vector<pe::SectionHeader> sections_;
  std::vector<pe::Directory> directories_;
  // From each address up to the next: what to add to get an offset, if a section is there.
  std::map<std::uint64_t, std::optional<std::uint64_t>> shifts_{{0, std::nullopt}};
};

// To a multiple of `alignment`, unless that is 0.
[[nodiscard]] std::uint64_t round_up(std::uint64_t value, std::uint64_t alignment);

// With each byte above 0x7F written as `\xhh`.
[[nodiscard]] std::string escaped(std::string_view name);

}  // namespace malrefine::ember::v2
