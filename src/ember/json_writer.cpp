#include <ranges>

#include "base/json.h"
#include "ember/json.h"
#include "ember/members.h"
#include "ember/patterns.h"

namespace malrefine::ember {
namespace {

class Writer {
 public:
  explicit Writer(const Record& record) : record_(record) { write_object(record); }
  [[nodiscard]] std::string_view text() const { return json_.view(); }

 private:
  using Patterns = decltype(Strings::string_counts);

  // Unless it follows an opening bracket or a key, a value needs a comma before it.
  void start_value() {
    if (!std::exchange(is_first_, false)) json_.append(',');
  }
  void nest(char open, char close, auto write_content) {
    start_value();
    json_.append(open);
    is_first_ = true;
    write_content();
    json_.append(close);
    is_first_ = false;
  }
  void write_member(std::string_view key, const auto& value) {
    write(key);
    json_.append(':');
    is_first_ = true;
    write(value);
  }
  void write_member(std::string_view key, Remark<const std::string> remark) {
    if (!remark.text.empty()) write_member(key, json_name(remark.text));
  }
  void write_member(std::string_view key, std::optional<std::int32_t> label) {
    if (label) write_member(key, *label);
  }
  void write_object(const auto& part, bool is_filled = true) {
    nest('{', '}', [&] {
      if (!is_filled) return;
      members(part, [&](std::string_view key, const auto& value, Use use) {
        if (use.is_in(record_.version)) write_member(key, value);
      });
    });
  }

  template <class T>
  void write(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      start_value();
      json_.append(value);
    } else if constexpr (std::convertible_to<T, std::string_view>) {
      start_value();
      json_.escape_and_append_with_quotes(std::string_view(value));
    } else if constexpr (std::ranges::range<T>) {
      nest('[', ']', [&] {
        for (const auto& element : value) write(element);
      });
    } else {
      write_object(value);
    }
  }
  void write(const Texts& texts) { write(texts.all()); }
  void write(Magic<const OptionalHeader> magic) {
    is_v3() ? write(magic.header.magic) : write(magic.header.magic_name);
  }
  void write(const Patterns& counts) {
    nest('{', '}', [&] {
      for (const auto [key, count] : std::views::zip(pattern_keys, counts))
        if (count != 0) write_member(key, count);
    });
  }
  void write(const std::vector<Library>& imports) {
    nest('{', '}', [&] {
      for (const Library& library : imports) write_member(library.name, library.functions);
    });
  }
  void write(HeaderBlock<const Record> block) { write_object(block, !is_v3() || is_pe()); }
  void write(SectionBlock<const Record> block) {
    write_object(block, !record_.empty_section_block);
  }
  void write(const Authenticode& signatures) { write_object(signatures, is_pe()); }
  void write(DirectoryBlock<const Record>) {
    nest('[', ']', [&] {
      if (is_v3() && is_pe()) write(record_.relocations);
      for (const Directory& directory : record_.directories) write(directory);
    });
  }

  [[nodiscard]] bool is_v3() const { return record_.version == Version::v3; }
  [[nodiscard]] bool is_pe() const { return record_.general.is_pe != 0; }

  const Record& record_;
  JsonBuilder json_;
  bool is_first_ = true;
};

}  // namespace

void append_json(std::string& out, const Record& record) { out += Writer(record).text(); }

}  // namespace malrefine::ember
