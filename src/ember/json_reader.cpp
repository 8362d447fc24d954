// A record does not state its version, and its keys come in any order. So the keys of both
// versions are read, and the version is the one for which none is missing.
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "ember/json.h"
#include "ember/members.h"
#include "ember/patterns.h"

namespace malrefine::ember {
namespace {

using simdjson::ondemand::json_type;
using Field = simdjson::ondemand::field;
using Object = simdjson::ondemand::object;
// Passed by reference: copying one just after it was made stalls the processor.
using Value = simdjson::ondemand::value&;

// No sum of such numbers, over all that a line can hold, is too large for a float.
constexpr double largest_number = 0x1p64;
// Of sections, libraries or directories, which take far more memory than their shortest JSON.
constexpr std::size_t longest_list = std::size_t{1} << 20;

constexpr std::string_view remedy = "each line must be one whole raw record of EMBER v2 or v3";

// Thrown past the nested readers, as simdjson's own errors are.
struct BadValue {
  std::string fault;
};

class Reader {
 public:
  Reader(std::string_view class_key, Texts& scratch) : class_key_(class_key), scratch_(scratch) {}

  Result<Record> read_record(simdjson::ondemand::parser& parser,
                             simdjson::padded_string_view line) {
    Result<Record> record;
    try {
      simdjson::ondemand::document document = parser.iterate(line);
      read_object(document.get_object(), *record);
      if (!document.at_end()) return fail("more follows the record", std::string(remedy));
    } catch (const simdjson::simdjson_error& error) {
      return refuse(fault_of(error.error()));
    } catch (const BadValue& bad) {
      return refuse(bad.fault);
    }
    if (const auto complete = finish(*record); !complete) record = fail(complete);
    return record;
  }

 private:
  using Patterns = decltype(Strings::string_counts);

  [[nodiscard]] std::string fault_of(simdjson::error_code code) const {
    if (code == simdjson::UTF8_ERROR) return "is not UTF-8";
    if (code != simdjson::INCORRECT_TYPE) return "is not valid JSON, or is cut short";
    return key_.empty() ? "is not a JSON object" : "has a value of the wrong type";
  }

  [[nodiscard]] std::unexpected<Error> refuse(std::string_view fault) const {
    return fail(std::format("{} {}", key_.empty() ? "it" : std::format("{:?}", key_), fault),
                std::string(remedy));
  }

  Result<> finish(Record& record) const {
    if (missing_v2_ == "datadirectories" && !looks_like_v3_) {
      return fail("it is a record of EMBER v1, which has no \"datadirectories\"",
                  "use the data set's release with feature version 2, or extract the files again");
    }
    record.version =
        missing_v3_.empty() || (looks_like_v3_ && !missing_v2_.empty()) ? Version::v3 : Version::v2;
    const std::string_view missing = record.version == Version::v2 ? missing_v2_ : missing_v3_;
    if (!missing.empty()) return fail(std::format("it lacks {:?}", missing), std::string(remedy));
    if (record.histogram == ByteCounts{} || record.byteentropy == ByteCounts{})
      return fail("it is the record of an empty file, which has no features", "leave it out");
    return {};
  }

  void note_missing(std::string_view key, Use use) {
    if (use.needed && use.v2 && missing_v2_.empty()) missing_v2_ = key;
    if (use.needed && use.v3 && missing_v3_.empty()) missing_v3_ = key;
  }

  // Keys hardly ever hold escapes, and comparing them in place is faster.
  static std::string_view key_of(Field& field) {
    const std::string_view key = field.escaped_key();
    return key.contains('\\') ? field.unescaped_key() : key;
  }

  std::string_view record_key_of(Field& field) const {
    const std::string_view key = key_of(field);
    if (key == class_key_) return "class";
    return key == "class" ? "" : key;
  }

  // Returns whether the object has any key. If it has none, only the versions in `even_if_empty`
  // miss their keys.
  bool read_object(Object object, auto&& part, Use even_if_empty = in_both) {
    const std::string_view outer_key = key_;
    std::uint64_t seen = 0;
    bool has_keys = false;
    for (Field field : object) {
      has_keys = true;
      const std::string_view found = outer_key.empty() ? record_key_of(field) : key_of(field);
      std::uint64_t bit = 1;
      members(part, [&](std::string_view key, auto&& member, Use use) {
        if (found == key) {
          key_ = key;
          read(field.value(), member);
          key_ = outer_key;
          seen |= bit;
          looks_like_v3_ |= !use.v2;
        }
        bit <<= 1;
      });
    }
    members(part, [&](std::string_view key, auto&&, Use use) {
      if ((seen & 1) == 0) {
        note_missing(key, {use.v2, use.v3 && (has_keys || even_if_empty.v3), use.needed});
      }
      seen >>= 1;
    });
    return has_keys;
  }

  template <class T>
  static T& add_to(std::vector<T>& list) {
    if (list.size() == longest_list)
      throw BadValue{std::format("has more than {} entries", longest_list)};
    return list.emplace_back();
  }

  static void read(Value value, double& number) {
    number = value.type() == json_type::boolean ? double(bool(value)) : double(value);
    if (std::abs(number) > largest_number) throw BadValue{"has a number beyond 2^64"};
  }
  static std::uint64_t whole_number(simdjson::ondemand::value value) {
    double real = 0;
    read(value, real);
    if (real < 0 || real != std::floor(real)) throw BadValue{"must be whole and not negative"};
    return real == largest_number ? UINT64_MAX : static_cast<std::uint64_t>(real);
  }
  [[gnu::always_inline]] static void read(Value value, std::uint64_t& number) {
    if (value.get_uint64().get(number) != simdjson::SUCCESS) [[unlikely]]
      number = whole_number(value);
  }
  static void read(Value value, std::string& text) { text = std::string_view(value); }
  void read(Value value, Texts& texts) {
    scratch_.clear();
    for (const std::string_view text : value.get_array()) scratch_.push_back(text);
    texts = scratch_;
  }
  static void read(Value value, Remark<std::string> remark) {
    if (value.type() == json_type::string)
      read(value, remark.text);
    else if (value.type() == json_type::number)
      remark.text = std::format("{}", double(value));
  }
  static void read(Value value, std::optional<std::int32_t>& label) {
    if (value.is_null()) return;
    double number = 0;
    read(value, number);
    if (std::abs(number) > INT32_MAX || number != std::floor(number))
      throw BadValue{"must be a small whole number"};
    label = static_cast<std::int32_t>(number);
  }
  static void read(Value value, Magic<OptionalHeader> magic) {
    value.type() == json_type::string ? read(value, magic.header.magic_name)
                                      : read(value, magic.header.magic);
  }
  template <std::size_t size>
  static void read(Value value, std::array<std::uint64_t, size>& numbers) {
    std::size_t count = 0;
    for (auto element : value.get_array())
      if (++count <= size) read(element.value(), numbers[count - 1]);
    if (count != size) throw BadValue{std::format("has {} values in place of {}", count, size)};
  }
  static void read(Value value, std::vector<std::uint64_t>& numbers) {
    numbers.clear();
    for (auto element : value.get_array()) read(element.value(), numbers.emplace_back());
  }
  static void read(Value value, Patterns& counts) {
    for (Field field : value.get_object()) {
      const std::size_t index = pattern_index(key_of(field));
      if (index < counts.size()) read(field.value(), counts[index]);
    }
  }
  void read(Value value, std::vector<Library>& imports) {
    imports.clear();
    for (Field field : value.get_object()) {
      Library& library = add_to(imports);
      library.name = key_of(field);
      read(field.value(), library.functions);
    }
  }
  void read(Value value, std::vector<Section>& sections) {
    sections.clear();
    for (auto element : value.get_array()) read(element.value(), add_to(sections));
  }
  void read(Value value, DirectoryBlock<Record> block) {
    block.record.directories.clear();
    bool is_first = true;
    for (Object object : value.get_array()) {
      if (std::exchange(is_first, false)) {
        const bool has_flags = object["has_relocs"].error() == simdjson::SUCCESS;
        object.reset().value();
        note_missing(has_flags ? "virtual_address" : "has_relocs", has_flags ? in_v2 : in_v3);
        if (has_flags) {
          read_object(object, block.record.relocations);
          continue;
        }
      }
      read_object(object, add_to(block.record.directories));
    }
  }
  // v3 leaves these three empty for a file that is not a PE.
  void read(Value value, HeaderBlock<Record> block) { read_object(value, block, in_v2); }
  void read(Value value, Authenticode& signatures) { read_object(value, signatures, in_v2); }
  void read(Value value, SectionBlock<Record> block) {
    block.record.empty_section_block = !read_object(value, block, in_v2);
  }
  void read(Value value, auto& part) { read_object(value, part); }

  std::string_view class_key_;
  Texts& scratch_;        // grows once, so that each list is allocated at its final size
  std::string_view key_;  // whose value is being read
  std::string_view missing_v2_, missing_v3_;  // the first key that each version misses
  bool looks_like_v3_ = false;
};

}  // namespace

struct RecordParser::Buffers {
  simdjson::ondemand::parser parser;
  std::string line;
  Texts texts;
};

RecordParser::RecordParser() : buffers_(std::make_unique<Buffers>()) {}
RecordParser::~RecordParser() = default;

Result<Record> RecordParser::parse(std::string_view line, std::string_view class_key) {
  if (line.size() > max_record_length) {
    return fail(std::format("it is longer than the limit of {} MiB", max_record_length >> 20),
                std::string(remedy));
  }
  std::string& padded = buffers_->line;
  padded.assign(line).append(simdjson::SIMDJSON_PADDING, ' ');
  return Reader(class_key, buffers_->texts)
      .read_record(buffers_->parser,
                   simdjson::padded_string_view(padded.data(), line.size(), padded.size()));
}

}  // namespace malrefine::ember
