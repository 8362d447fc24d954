#include "patch/undo.h"

#include <algorithm>
#include <ranges>

#include "base/json.h"
#include "base/sha256.h"

namespace malrefine::patch {
namespace {

constexpr std::uint64_t schema = 1;

std::unexpected<Error> not_undo_data(std::string_view detail) {
  return fail(std::format("it is not an undo file, or it is damaged ({})", detail),
              "give the file that `clean --undo` wrote, in UTF-8");
}

bool append_unhexed(std::vector<std::byte>& bytes, std::string_view hex) {
  for (; hex.size() >= 2; hex.remove_prefix(2)) {
    std::uint8_t value = 0;
    const std::array digits{hex[0], hex[1]};
    if (std::from_chars(digits.begin(), digits.end(), value, 16).ptr != digits.end()) return false;
    bytes.push_back(std::byte{value});
  }
  return hex.empty();
}

// How much of the end of a path is `name`, if that is whole steps of it.
std::size_t length_named(std::string_view path, std::string_view name) {
  if (!path.ends_with(name)) return 0;
  path.remove_suffix(name.size());
  return path.empty() || path.ends_with('/') || path.ends_with('!') ? name.size() : 0;
}

Result<UndoFile::Record> read_record(simdjson::dom::element json) {
  if (const auto version = json["schema"].get_uint64().value(); version != schema)
    return fail(std::format("it has schema {}, but this release reads schema {}", version, schema),
                "restore it with the release that wrote it");
  UndoFile::Record record{.name = std::string(json["name"]),
                          .original_hash = std::string(json["original_sha256"])};
  for (const simdjson::dom::element change : json["changes"].get_array()) {
    const std::string_view hex = change["bytes"];
    record.changes.push_back({change["offset"].get_uint64(), hex.size() / 2});
    if (!append_unhexed(record.replaced, hex)) return not_undo_data("bytes are not hexadecimal");
  }
  return record;
}

}  // namespace

std::string undo_record(std::string_view name, Bytes original, Bytes cleaned,
                        std::span<const Extent> changes) {
  JsonBuilder json;
  put(json, R"({"schema":)", schema);
  put(json, R"(,"name":)", json_name(name));
  put(json, R"(,"original_sha256":)", sha256(original));
  put(json, R"(,"cleaned_sha256":)", sha256(cleaned));
  json.append_raw(R"(,"changes":[)");
  for (const Extent& change : changes) {
    std::string hex;
    append_hex(hex, original.subspan(change.offset, change.size));
    put(json, &change == changes.data() ? R"({"offset":)" : R"(,{"offset":)", change.offset);
    put(json, R"(,"bytes":)", hex);
    json.end_object();
  }
  json.append_raw("]}\n");
  return std::string(json);
}

Result<UndoFile> UndoFile::parse(Bytes text) try {
  UndoFile file;
  const simdjson::padded_string padded(as_text(text));
  simdjson::dom::parser parser;
  simdjson::dom::document_stream records = parser.parse_many(padded, padded.size());
  for (auto parsed : records) {
    const simdjson::dom::element json = parsed.value();
    auto record = read_record(json);
    if (!record) return std::unexpected(record.error());
    file.records_.emplace(std::string(json["cleaned_sha256"]), std::move(*record));
  }
  if (file.records_.empty()) return not_undo_data("it holds no whole record");
  return file;
} catch (const simdjson::simdjson_error& error) {
  return not_undo_data(error.what());
}

Result<std::vector<std::byte>> UndoFile::restore(std::string_view path, Bytes cleaned) const {
  const auto [first, last] = records_.equal_range(sha256(cleaned));
  if (first == last)
    return fail("the undo file has no record of it",
                "give the cleaned copy, unchanged, with the undo file that was written for it");
  const auto matches = std::ranges::subrange(first, last) | std::views::values;
  const auto fit = [whole = json_name(path)](const Record& record) {
    return length_named(whole, record.name);
  };
  const Record& record = *std::ranges::max_element(matches, {}, fit);
  const auto differs = [&](const Record& other) {
    return other.original_hash != record.original_hash;
  };
  if (fit(record) == 0 && std::ranges::any_of(matches, differs))
    return fail("several originals gave this same cleaned copy",
                "keep the name and subfolder that `clean` gave it");

  std::vector<std::byte> original(cleaned.begin(), cleaned.end());
  Bytes replaced = record.replaced;
  for (const auto [offset, size] : record.changes) {
    if (!slice(cleaned, offset, size)) break;
    std::ranges::copy(replaced.first(size), std::span(original).subspan(offset).begin());
    replaced = replaced.subspan(size);
  }
  if (sha256(original) != record.original_hash)
    return fail("its record in the undo file is damaged", "use an unedited copy of the undo file");
  return original;
}

}  // namespace malrefine::patch
