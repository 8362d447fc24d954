#include "ember/v2/image.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <ranges>

#include "base/text.h"
#include "ember/names.h"

namespace malrefine::ember::v2 {
namespace {

constexpr std::uint32_t page_size = 0x1000;

template <class T>
std::vector<T> whole_table(Bytes file, std::uint64_t offset, std::size_t count) {
  const auto stored = slice(file, offset, count * sizeof(T));
  if (!stored || count == 0) return {};
  std::vector<T> table(count);
  std::memcpy(table.data(), stored->data(), stored->size());
  return table;
}

}  // namespace

Image::Image(Bytes file, const pe::Headers& headers, std::string& damage)
    : file_(file),
      headers_(headers),
      damage_(&damage),
      terminated_(as_text(file).rfind('\0') + 1),
      sections_(whole_table<pe::SectionHeader>(file, headers.sections_offset(),
                                               headers.coff.section_count)),
      directories_(whole_table<pe::Directory>(file, headers.directories_offset(),
                                              directory_names_v2.size())) {
  if (directories_.empty() || sections_.size() != headers.coff.section_count)
    mark("the headers are cut short");
  // Backwards, so that where sections overlap the first is left.
  for (const auto& section : sections_ | std::views::reverse) claim(section);
}

void Image::claim(const pe::SectionHeader& section) {
  const std::uint64_t begin = section.address;
  const std::uint64_t end = begin + section.virtual_size;
  if (begin == end) return;
  const auto after = std::prev(shifts_.upper_bound(end))->second;
  shifts_.erase(shifts_.lower_bound(begin), shifts_.upper_bound(end));

  const std::uint64_t in_file = headers_.file_alignment;
  const std::uint64_t stated = headers_.optional.section_alignment;
  const std::uint64_t in_memory = stated < page_size ? in_file : stated;
  shifts_[begin] = round_up(section.raw_offset, in_file) - round_up(begin, in_memory);
  shifts_[end] = after;
}

std::optional<std::uint64_t> Image::word_at(std::uint64_t offset) const {
  if (headers_.is_64()) return read_le<std::uint64_t>(file_, offset);
  return read_le<std::uint32_t>(file_, offset);
}

std::optional<pe::Directory> Image::directory(pe::DirectoryIndex index) const {
  if (directories_.empty() || directories_[index].address == 0) return std::nullopt;
  return directories_[index];
}

std::uint64_t Image::offset_of(std::uint64_t address) const {
  const auto& shift = std::prev(shifts_.upper_bound(address))->second;
  return shift ? address + *shift : static_cast<std::uint32_t>(address);
}

const pe::SectionHeader* Image::holder_of(std::uint64_t offset) const {
  const auto found = std::ranges::find_if(sections_, [offset](const pe::SectionHeader& section) {
    const std::uint32_t end = section.raw_offset + section.raw_size;
    return section.raw_offset <= offset && offset < end;
  });
  return found == sections_.end() ? nullptr : &*found;
}

bool Image::is_unterminated(std::uint64_t offset) const {
  return terminated_ <= offset && offset < file_.size();
}

std::optional<std::string_view> Image::name_at(std::uint64_t offset, std::size_t limit) const {
  if (is_unterminated(offset)) return std::nullopt;
  if (offset >= file_.size()) return "";
  const std::string_view text = as_text(file_).substr(offset, limit);
  return text.substr(0, text.find('\0'));
}

void Image::mark(std::string_view damage) const {
  if (damage_->empty()) *damage_ = damage;
}

void Image::mark_limit(std::string_view things) const {
  *damage_ = "too many " + std::string(things) + " to read them all";
}

std::uint64_t round_up(std::uint64_t value, std::uint64_t alignment) {
  return alignment == 0 ? value : (value + alignment - 1) / alignment * alignment;
}

std::string escaped(std::string_view name) {
  const auto is_ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  if (std::ranges::all_of(name, is_ascii)) return std::string(name);
  std::string text;
  for (const char letter : name) {
    if (is_ascii(letter)) {
      text += letter;
    } else {
      text += "\\x";
      append_number(text, static_cast<unsigned char>(letter), 16);
    }
  }
  return text;
}

}  // namespace malrefine::ember::v2
