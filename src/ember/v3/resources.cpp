// The resource tree and the version information in it, walked only for the warnings that they
// raise. Many ordinary files raise some, because pefile misjudges where version blocks end.
#include <algorithm>
#include <string>

#include "ember/v3/directories.h"

namespace malrefine::ember::v3 {
namespace {

// Up to a NUL, the end of the data or `limit` characters. Nothing if unmapped, which is tested
// again after the first 128.
std::optional<std::u16string> wide_text_at(Image& image, std::uint64_t rva,
                                           std::uint64_t limit = 1 << 16) {
  std::u16string text;
  for (const std::uint64_t goal : {std::min<std::uint64_t>(limit, 128), limit}) {
    if (text.size() == goal) break;
    const auto bytes = image.bytes_at(rva + (2 * text.size()), 2 * (goal - text.size()));
    if (!bytes) return std::nullopt;
    for (std::size_t at = 0; image.afford(2); at += 2) {
      const char16_t unit = read_le<char16_t>(*bytes, at).value_or(0);
      if (unit == 0) break;
      text += unit;
    }
    if (text.size() < goal) break;
  }
  return text;
}

// pefile steps over a key by its length in UTF-8, with each surrogate as a six-byte escape.
std::uint64_t supposed_size(std::u16string_view key) {
  std::uint64_t length = 1;
  for (const char16_t unit : key)
    length += unit < 0x80 ? 1 : unit < 0x800 ? 2 : (unit & 0xf800) == 0xd800 ? 6 : 3;
  return 2 * length;
}

class VersionChecker {
 public:
  VersionChecker(Image& image, std::uint64_t rva, Bytes bytes)
      : image_(image), rva_(rva), bytes_(bytes) {}

  void check() {
    constexpr std::u16string_view root_key = u"VS_VERSION_INFO";
    constexpr std::uint64_t fixed_info_size = 52;
    const auto root = image_.unpack<Header>(bytes_);
    if (!root) return;
    if (read_root_key() != root_key) return image_.warn(Warning::version_root_key_wrong);
    const std::uint64_t fixed_info = align(sizeof(Header) + supposed_size(root_key));
    if (!image_.holds(clip(bytes_, fixed_info), fixed_info_size)) return;
    check_children(align(fixed_info + fixed_info_size), root->length);
  }

 private:
  struct Header {
    std::uint16_t length, value_length, type;
  };
  struct Block {
    Header header;
    std::u16string key;
    std::uint64_t body, next;  // offsets
  };

  [[nodiscard]] std::uint64_t align(std::uint64_t offset) const {
    return (offset + (rva_ % 4) + 3) / 4 * 4;
  }

  std::optional<std::u16string> read_root_key() {
    const std::uint64_t rva = rva_ + sizeof(Header);
    std::uint64_t limit = 1 << 16;
    if (const auto* section = image_.section_at(rva)) {
      const auto& header = section->header;
      limit =
          (std::uint64_t{header.address} + std::max(header.raw_size, header.virtual_size) - rva) /
          2;
    }
    auto key = wide_text_at(image_, rva, limit);
    if (!key) image_.warn(Warning::version_root_key_unmapped);
    return key;
  }

  std::optional<Block> block_at(std::uint64_t offset, Warning if_key_unmapped,
                                Warning if_short = Warning::short_structure) {
    const auto header = image_.unpack<Header>(clip(bytes_, offset));
    auto key = header ? wide_text_at(image_, rva_ + offset + sizeof(Header)) : std::nullopt;
    if (!header || !key) {
      image_.warn(header ? if_key_unmapped : if_short);
      return std::nullopt;
    }
    const std::uint64_t body = align(offset + sizeof(Header) + supposed_size(*key));
    return Block{*header, std::move(*key), body, align(offset + header->length)};
  }

  void check_children(std::uint64_t offset, std::uint64_t end) {
    while (const auto child = block_at(offset, Warning::version_child_key_unmapped,
                                       Warning::version_child_short)) {
      if (child->header.type <= 1 && child->header.value_length == 0) {
        if (child->key.starts_with(u"StringFileInfo")) check_tables(*child);
        if (child->key.starts_with(u"VarFileInfo"))
          block_at(child->body, Warning::version_var_key_unmapped);
      }
      offset = child->next;
      if (child->header.length == 0 || offset >= end) return;
    }
  }

  void check_tables(const Block& parent) {
    std::uint64_t offset = parent.body;
    while (const auto table = block_at(offset, Warning::version_table_key_unmapped)) {
      check_strings(table->body, offset + table->header.length);
      // pefile compares an offset with a length here.
      if (table->next == offset || table->next >= parent.header.length) return;
      offset = table->next;
    }
  }

  void check_strings(std::uint64_t offset, std::uint64_t end) {
    while (offset < end) {
      const auto string = block_at(offset, Warning::version_string_key_unmapped);
      if (!string || !wide_text_at(image_, rva_ + string->body, string->header.value_length) ||
          string->header.length == 0)
        return;
      offset = string->next;
    }
  }

  Image& image_;
  std::uint64_t rva_;
  Bytes bytes_;
};

constexpr std::uint32_t top_bit = 0x8000'0000, string_type = 6, version_type = 16;

struct Node {
  std::uint32_t name = 0;
  std::optional<pe::ResourceData> data;
  std::vector<Node> children;
};

struct Name {
  std::uint64_t rva, length;
};

class ResourceWalker {
 public:
  ResourceWalker(Image& image, std::uint64_t root) : image_(image), root_(root) {}

  // Nothing if the directory cannot be read. A faulty entry only ends it.
  std::optional<std::vector<Node>> read_directory(std::uint64_t rva) {
    const auto count = count_entries(rva);
    if (!count) return std::nullopt;
    std::vector<Node> nodes;
    std::vector<Name> names;
    path_.push_back(rva);
    rva += sizeof(pe::ResourceDirectory);
    for (std::size_t index = 0; index < *count; ++index, rva += sizeof(pe::ResourceEntry)) {
      auto node = read_entry(rva, names);
      if (!node) break;
      if (node->name == string_type) check_string_tables(*node);
      if (path_.size() == 1 && (node->name & 0xffff) == version_type) check_versions(*node);
      nodes.push_back(std::move(*node));
    }
    path_.pop_back();
    for (const auto& name : names)
      if (!wide_text_at(image_, name.rva + 2, name.length))
        image_.warn(Warning::resource_name_unmapped);
    return nodes;
  }

 private:
  std::optional<std::size_t> count_entries(std::uint64_t rva) {
    const auto refuse = [&](Warning warning) {
      image_.warn(warning);
      return std::nullopt;
    };
    if (path_.size() > 32) return refuse(Warning::resources_too_deep);
    const auto header = image_.read<pe::ResourceDirectory>(
        rva, Warning::resource_directory_unmapped, Warning::resource_directory_short);
    if (!header) return std::nullopt;
    const std::size_t count = header->named_count + header->numbered_count;
    if (count > 4096) return refuse(Warning::resource_directory_too_long);
    total_entries_ += count;
    if (total_entries_ > 32768) return refuse(Warning::too_many_resources);
    return count;
  }

  std::optional<Node> read_entry(std::uint64_t rva, std::vector<Name>& names) {
    if (total_size_ > image_.file().size()) image_.warn(Warning::resources_exceed_file);
    const auto bytes = image_.bytes_at(rva, sizeof(pe::ResourceEntry));
    const auto entry = bytes ? image_.unpack<pe::ResourceEntry>(*bytes) : std::nullopt;
    if (!entry) {
      image_.mark("the resources are damaged");
      return std::nullopt;
    }
    if ((entry->name & top_bit) != 0 && !add_name(root_ + (entry->name ^ top_bit), names))
      return std::nullopt;
    const std::uint64_t target = root_ + (entry->target & ~top_bit);
    if ((entry->target & top_bit) != 0) {
      if (std::ranges::contains(path_, target)) return std::nullopt;
      auto children = read_directory(target);
      if (!children) return std::nullopt;
      return Node{.name = entry->name, .children = std::move(*children)};
    }
    const auto data = image_.read<pe::ResourceData>(target, Warning::resource_data_entry_unmapped);
    if (!data) return std::nullopt;
    total_size_ += data->size;
    return Node{.name = entry->name, .data = data};
  }

  // False if the name starts inside the one before, which is then forgotten too.
  bool add_name(std::uint64_t rva, std::vector<Name>& names) {
    const Bytes bytes = image_.bytes_at(rva, 2).value_or(Bytes{});
    const std::uint64_t length = read_le<std::uint16_t>(bytes, 0).value_or(0);
    total_size_ += length;
    if (!names.empty() && names.back().rva < rva && rva <= names.back().rva + names.back().length) {
      names.pop_back();
      image_.warn(Warning::resource_names_overlap);
      return false;
    }
    names.push_back({rva, length});
    return true;
  }

  void check_string_tables(const Node& type) {
    for (const Node& table : type.children) {
      if ((table.name & top_bit) != 0) continue;
      for (const Node& language : table.children)
        if (language.data && !image_.offset_of(language.data->address))
          image_.warn(Warning::string_resource_unmapped);
    }
  }

  void check_versions(const Node& type) {
    if (type.children.empty()) return;
    for (const Node& language : type.children.front().children) {
      if (!language.data) continue;
      const pe::ResourceData& data = *language.data;
      if (const auto offset = image_.offset_of(data.address)) {
        VersionChecker(image_, data.address, clip(image_.file(), *offset, data.size)).check();
      } else {
        image_.warn(Warning::version_unmapped);
      }
    }
  }

  Image& image_;
  std::uint64_t root_;
  std::vector<std::uint64_t> path_;  // the directories being read
  std::uint64_t total_entries_ = 0, total_size_ = 0;
};

}  // namespace

void check_resources(Image& image, pe::Directory directory) {
  ResourceWalker(image, directory.address).read_directory(directory.address);
}

}  // namespace malrefine::ember::v3
