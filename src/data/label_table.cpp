#include "data/label_table.h"

#include <openssl/evp.h>

#include <array>
#include <format>
#include <ranges>

#include "base/encoding.h"
#include "base/lines.h"
#include "base/text.h"
#include "data/csv.h"
#include "data/table_header.h"

namespace malrefine::data {
namespace {

// The hash that has this many digits.
std::string hash_of(Bytes file, std::size_t digits) {
  const EVP_MD* const longer = digits == 40 ? EVP_sha1() : EVP_sha256();
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  EVP_Digest(file.data(), file.size(), digest.data(), nullptr, digits == 32 ? EVP_md5() : longer,
             nullptr);
  std::string hex;
  append_hex(hex, std::as_bytes(std::span(digest)).first(digits / 2));
  return hex;
}

std::string normal_key(std::string key) {
  if (is_hash(key)) return lower_case(key);
  std::ranges::replace(key, '\\', '/');
  return key.starts_with("./") ? key.substr(2) : key;
}

std::string_view last_part(std::string_view path) {
  return path.substr(path.find_last_of("/!") + 1);
}

// Removes the extension and returns it; nothing if there is none.
std::string_view take_extension(std::string_view& path) {
  const std::size_t dot = last_part(path).rfind('.');
  if (dot == 0 || dot == std::string_view::npos) return {};
  const std::string_view extension = last_part(path).substr(dot);
  path.remove_suffix(extension.size());
  return extension;
}

}  // namespace

Result<LabelTable> LabelTable::read(const Content& content, std::string_view column) {
  const auto decoded = decoded_text(content);
  if (!decoded) return fail(decoded);
  const auto header = header_of(as_text(decoded->bytes), column);
  if (!header) return fail(header);
  if (trimmed(header->rows).empty()) return fail("it has no rows", "add one for each sample");
  if (std::cmp_greater(std::ranges::count(header->rows, '\n'), max_table_rows))
    return fail(std::format("it has over {} rows", max_table_rows), "keep those of your samples");
  std::vector wanted = header->keys;
  wanted.push_back(header->label);
  auto columns = read_columns(header->rows, header->separator, header->width, wanted);
  if (!columns) return fail(columns);

  LabelTable table;
  for (Column& keys : *columns | std::views::take(header->keys.size())) {
    for (auto [key, label] : std::views::zip(keys, columns->back()))
      if (!key.empty() && !label.empty()) table.add(normal_key(std::move(key)), label);
  }
  return table;
}

void LabelTable::add(std::string key, const std::string& label) {
  const auto add_to = [&](Labels& labels, std::string name) {
    auto& known = labels.emplace(std::move(name), label).first->second;
    if (known && lower_case(*known) != lower_case(label)) known.reset();
  };
  if (is_hash(key)) {
    hash_lengths_.insert(key.size());
  } else {
    std::string_view name = last_part(key);
    add_to(loose_, lower_case(name));
    if (!take_extension(name).empty()) add_to(loose_, lower_case(name));
  }
  add_to(exact_, std::move(key));
}

auto LabelTable::find(std::string_view name, Bytes file) const -> const Labels::value_type* {
  const auto in = [](const Labels& labels, const std::string& key) {
    const auto found = labels.find(key);
    return found == labels.end() ? nullptr : &*found;
  };
  for (const std::size_t digits : hash_lengths_ | std::views::reverse)
    if (const auto* row = file.empty() ? nullptr : in(exact_, hash_of(file, digits))) return row;

  // The longer the match, the surer it is: first folders are dropped, and then extensions.
  constexpr std::size_t longest_name = 4096;
  name = name.substr(name.size() - std::min(name.size(), longest_name));
  constexpr int max_extensions = 4;
  std::string_view stem = name;
  for (int dropped = 0; dropped <= max_extensions; ++dropped) {
    for (std::string_view path = stem;; path.remove_prefix(path.find_first_of("/!") + 1)) {
      if (const auto* row = in(exact_, normal_key(std::string(path)))) return row;
      if (path == last_part(path)) break;
    }
    if (take_extension(stem).empty()) break;
  }
  // A listing of `a.exe` may be called `a.asm`, but `a.dll` is another sample.
  for (stem = last_part(name);;) {
    if (const auto* row = in(loose_, lower_case(stem))) return row;
    if (!is_one_of(".asm .lst .txt .opcodes .gz .xz .bz2 .zst", take_extension(stem)))
      return nullptr;
  }
}

Result<std::string> LabelTable::label_of(std::string_view name, Bytes file) const {
  const auto* const row = find(name, file);
  if (row == nullptr) return "";
  if (const auto& label = row->second) return *label;
  return fail(std::format("the label table gives {:?} different labels", row->first),
              "keep one of its rows, or name the samples by path or hash");
}

}  // namespace malrefine::data
