// NumPy's .npy and .npz files. Rows of float32 in a plain file are mapped; all else is converted.
#include <bit>
#include <charconv>
#include <cstring>
#include <format>
#include <map>
#include <ranges>

#include "base/fields.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/zip.h"
#include "table/beside.h"
#include "table/cells.h"
#include "table/part.h"

namespace malrefine::table {
namespace {

constexpr std::size_t max_arrays = 1000;
constexpr std::size_t header_size = 128;  // of those that we write

template <class T>
double number_at(const std::byte* at, bool is_swapped) {
  std::array<std::byte, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), at, sizeof(T));
  if (is_swapped) std::ranges::reverse(bytes);
  return static_cast<double>(std::bit_cast<T>(bytes));
}

using NumberAt = double (*)(const std::byte*, bool);

NumberAt reader_of(std::string_view type) {
  static const std::map<std::string_view, NumberAt> readers{
      {"f2", number_at<_Float16>},     {"f4", number_at<float>},
      {"f8", number_at<double>},       {"b1", number_at<std::uint8_t>},
      {"i1", number_at<std::int8_t>},  {"u1", number_at<std::uint8_t>},
      {"i2", number_at<std::int16_t>}, {"u2", number_at<std::uint16_t>},
      {"i4", number_at<std::int32_t>}, {"u4", number_at<std::uint32_t>},
      {"i8", number_at<std::int64_t>}, {"u8", number_at<std::uint64_t>}};
  const auto found = readers.find(type);
  return found == readers.end() ? nullptr : found->second;
}

struct NpyArray {
  std::string type;         // such as <f4
  NumberAt read = nullptr;  // none for text
  std::size_t item_size = 0, rows = 1, width = 1;
  bool is_flat = false, is_by_column = false;
  Content data;

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    const std::size_t place = is_by_column ? (column * rows) + row : (row * width) + column;
    return read(data.bytes.data() + (place * item_size), type[0] == '>');
  }
};

// What follows a key of the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  header.remove_prefix(std::min(header.size(), header.find(key)));
  take_until(header, ':');
  return trimmed(header);
}

std::optional<std::size_t> size_in(std::string_view digits) {
  std::size_t size = 0;
  digits = trimmed(digits);
  const bool is_read = std::from_chars(digits.begin(), digits.end(), size).ec == std::errc{};
  return is_read ? std::optional(size) : std::nullopt;
}

Result<> read_type(std::string_view header, NpyArray& array) {
  std::string_view type = value_of(header, "descr");
  const char quote = type.empty() ? '\0' : type[0];
  take_until(type, quote);
  array.type = take_until(type, quote).substr(0, 20);
  const bool is_plain = (quote == '\'' || quote == '"') && array.type.size() >= 3;
  if (is_plain) {
    array.read = reader_of(std::string_view(array.type).substr(1));
    array.item_size = std::min(size_in(array.type.substr(2)).value_or(0), max_input_size);
    if (array.type[1] == 'U') array.item_size *= 4;
  }
  if (array.item_size > 0 && (array.read || array.type[1] == 'U' || array.type[1] == 'S'))
    return {};
  return fail(std::format("its type {:?} is not one of plain numbers or text", array.type),
              "save it after .astype(numpy.float32), or .astype(str) for labels");
}

Result<> read_shape(std::string_view header, NpyArray& array) {
  std::string_view shape = value_of(header, "shape");
  take_until(shape, '(');
  shape = trimmed(take_until(shape, ')'));
  const auto rows = size_in(take_until(shape, ','));
  array.is_flat = shape.empty();
  const auto width = array.is_flat ? 1 : size_in(take_until(shape, ','));
  if (!rows || !width || !shape.empty())
    return fail("its array has neither one nor two dimensions", "give each sample one row");
  if (*rows == 0 || *width == 0) return fail("its array is empty", "add a row for each sample");
  std::tie(array.rows, array.width) = std::pair(*rows, *width);
  array.is_by_column = value_of(header, "fortran_order").starts_with("True");
  return {};
}

Result<NpyArray> array_in(const Content& file) {
  const bool is_version_1 = read_le<std::uint8_t>(file.bytes, 6) == 1;
  const std::size_t start = is_version_1 ? 10 : 12;
  const auto header = slice(file.bytes, start,
                            is_version_1 ? read_le<std::uint16_t>(file.bytes, 8).value_or(0)
                                         : read_le<std::uint32_t>(file.bytes, 8).value_or(0));
  if (!as_text(file.bytes).starts_with("\x93NUMPY") || !header)
    return fail("it does not start with the header of a .npy file", "save it with numpy.save");
  NpyArray array{.data = {file.bytes.subspan(start + header->size()), file.owner}};
  for (const auto read : {read_type, read_shape})
    if (const auto done = read(as_text(*header), array); !done) return fail(done);
  const std::size_t rows_present = array.data.bytes.size() / array.item_size / array.width;
  if (rows_present < array.rows) {
    return fail(
        std::format("it is cut short: it has room for {} of its {} rows", rows_present, array.rows),
        "copy it again");
  }
  array.data.bytes = array.data.bytes.first(array.rows * array.width * array.item_size);
  return array;
}

Result<Part> part_of(NpyArray array) {
  if (array.is_flat && ember::version_of_width(array.rows)) std::swap(array.rows, array.width);
  if (array.read == nullptr) return fail("it holds text", "save the features as numbers");
  if (array.is_flat && array.width == 1) {
    return fail(std::format("it has one dimension, of {} numbers", array.rows),
                "give the matrix of features, and name labels with --labels");
  }
  if (array.width > max_columns) {
    return fail(std::format("it has {} columns, over the limit of {}", array.width, max_columns),
                "give each sample one row");
  }
  Part part;
  const auto address = reinterpret_cast<std::uintptr_t>(array.data.bytes.data());
  if (array.type == "<f4" && !array.is_by_column && address % alignof(float) == 0) {
    part.rows = rows_in(array.data, array.width);
    return part;
  }
  Spool floats;
  Pass pass(array.data);
  std::vector<float> values(array.width);
  for (std::size_t row = 0; row < array.rows; ++row) {
    for (std::size_t i = 0; i < array.width; ++i) values[i] = static_cast<float>(array.at(row, i));
    floats.append(std::as_bytes(std::span(values)));
    pass.advance(array.width * array.item_size);
  }
  part.rows = rows_in(floats.content(), array.width);
  return part;
}

// NumPy's text is padded with zeros, and is UTF-32 if its type is U.
std::string text_at(const NpyArray& array, std::size_t row) {
  const Bytes item = array.data.bytes.subspan(row * array.item_size, array.item_size);
  std::string text;
  for (std::size_t at = 0; array.type[1] == 'U' && at < item.size(); at += 4) {
    const auto code =
        static_cast<std::uint32_t>(number_at<std::uint32_t>(&item[at], array.type[0] == '>'));
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x1'0000 ? 2 : 3;
    text += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | (code >> (6 * more)));
    for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((code >> (6 * i)) & 63));
  }
  if (array.type[1] == 'S') text = as_text(item);
  return text.substr(0, text.find('\0'));
}

Result<std::vector<About>> labels_in(const NpyArray& array) {
  if (array.width != 1) {
    return fail(std::format("the labels have {} columns", array.width),
                "give each row one number or name");
  }
  std::vector<About> rows(array.rows);
  for (std::size_t row = 0; row < array.rows; ++row)
    rows[row].label = array.read ? label_from(array.at(row, 0)) : label_from(text_at(array, row));
  return rows;
}

using NpyArrays = std::map<std::string, Result<NpyArray>>;

Result<NpyArrays> arrays_in(const Content& content) {
  NpyArrays arrays;
  Unpacker archive = Unpacker::of_archive(content, "");
  for (std::size_t count = 0; count < max_arrays; ++count) {
    auto name = archive.next_member();
    if (!name) return fail(name);
    if (name->empty()) return arrays;
    if (!name->ends_with(".npy")) continue;
    const auto member = archive.rest();
    if (!member) return fail(member);
    arrays.insert_or_assign(name->substr(0, name->size() - 4), array_in(*member));
  }
  return fail(std::format("it has over {} arrays", max_arrays), "save only X and y");
}

// X, or X_train and its like, or else the only matrix.
Result<std::vector<std::string>> feature_names(const NpyArrays& arrays) {
  std::vector<std::string> named, matrices;
  for (const auto& [name, array] : arrays) {
    if (is_named_x(name) || is_one_of("features data arr_0", lower_case(name)))
      named.push_back(name);
    if (array && array->width > 1) matrices.push_back(name);
  }
  put_in_subset_order(named);
  if (!named.empty()) return named;
  if (matrices.size() == 1) return matrices;
  return fail("it is not clear which of its arrays has the features: " +
                  listed(arrays | std::views::keys | std::ranges::to<std::vector>()),
              "save them as X, and the labels as y");
}

Result<> add_matrix(Part& all, NpyArrays& arrays, const std::string& name,
                    const LoadOptions& options) {
  const auto take = [&](const std::string& key) {
    auto node = arrays.extract(key);
    return std::move(node.mapped()).transform_error([&](Error error) {
      error.cause = std::format("array {:?}: {}", key, error.cause);
      return error;
    });
  };
  auto part = take(name).and_then(part_of);
  if (!part) return fail(part);
  if (all.rows.size() > 0 && all.rows.width() != part->rows.width())
    return fail("its matrices differ in width", "save the features as X, and the labels as y");
  all.has_chosen_labels = arrays.contains(options.label_column);
  std::string key = all.has_chosen_labels ? options.label_column : "";
  for (const std::string& usual :
       {y_name_for(name), {"y"}, {"Y"}, {"label"}, {"labels"}, {"target"}, {"arr_1"}})
    if (key.empty() && arrays.contains(usual)) key = usual;
  auto about = key.empty() ? std::vector<About>(part->rows.size()) : take(key).and_then(labels_in);
  if (!about) return fail(about);
  if (about->size() != part->rows.size()) return other_count(key, about->size(), part->rows.size());
  if (const auto found = arrays.find("sha256"); found != arrays.end() && found->second) {
    const NpyArray hashes = *take("sha256");
    for (std::size_t row = 0; !hashes.read && hashes.rows == about->size() && row < hashes.rows;
         ++row)
      (*about)[row].hash = lower_case(text_at(hashes, row));
  }
  append(all.rows, part->rows);
  all.about.append_range(*about | std::views::as_rvalue);
  return {};
}

Result<Part> read_npz(const Content& content, const LoadOptions& options) {
  auto arrays = arrays_in(content);
  const auto names = arrays.and_then(feature_names);
  if (!names) return fail(names);
  Part part;
  for (const std::string& name : *names) {
    if (!arrays->contains(name)) continue;
    if (const auto added = add_matrix(part, *arrays, name, options); !added) return fail(added);
  }
  if (!arrays->empty()) {
    part.notes.push_back("arrays left out: " +
                         listed(*arrays | std::views::keys | std::ranges::to<std::vector>()));
  }
  return part;
}

}  // namespace

Result<Part> read_numpy(const Content& content, const LoadOptions& options) {
  if (is_zip(content.bytes)) return read_npz(content, options);
  return Unpacker(content, Use::streamed).rest().and_then(array_in).and_then(part_of);
}

Result<std::vector<About>> read_numpy_labels(const Content& content) {
  return unpacked(content).and_then(array_in).and_then(labels_in);
}

std::string npy_header(std::size_t rows, std::size_t width) {
  std::string header("\x93NUMPY\1\0\0\0", 10);
  header[8] = header_size - 10;
  header +=
      std::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, width);
  header.resize(header_size - 1, ' ');
  return header + '\n';
}

}  // namespace malrefine::table
