// Parquet files, a few rows at a time. A column of lists of numbers counts as that many columns.
#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include <cmath>
#include <format>
#include <numeric>

#include "base/text.h"
#include "ember/dialect.h"
#include "table/frame.h"

namespace malrefine::table {
namespace {

using arrow::Array;
using Type = arrow::Type;
using Places = std::vector<std::int64_t>;  // in an array; -1 stands for null

constexpr std::int64_t batch_rows = 1024;

template <class T>
Cells numbers_in(const Array& array, const Places& places, const auto& convert) {
  const T* const values = array.data()->GetValues<T>(1);
  const bool has_nulls = array.null_count() != 0;
  Cells cells{.numbers = std::vector<double>(places.size())};
  std::ranges::transform(places, cells.numbers.begin(), [&](std::int64_t i) {
    return i < 0 || (has_nulls && array.IsNull(i)) ? NAN : static_cast<double>(convert(values[i]));
  });
  return cells;
}

template <class T>
Cells numbers_in(const Array& array, const Places& places) {
  return numbers_in<T>(array, places, std::identity{});
}

template <class Kind>
Cells texts_in(const Array& array, const Places& places, const auto& text_of) {
  Cells cells;
  cells.owned.reserve(places.size());
  for (const std::int64_t i : places) {
    const bool is_null = i < 0 || array.IsNull(i);
    cells.texts.emplace_back(cells.owned.emplace_back(
        is_null ? "" : std::string(std::invoke(text_of, static_cast<const Kind&>(array), i))));
  }
  return cells;
}

Cells cells_in(const Array& array, Places places) {
  const auto view = [](const auto& strings, std::int64_t i) { return strings.GetView(i); };
  const auto decimal = [](const auto& numbers, std::int64_t i) { return numbers.FormatValue(i); };
  switch (array.type_id()) {
    case Type::FLOAT:
      return numbers_in<float>(array, places);
    case Type::DOUBLE:
      return numbers_in<double>(array, places);
    case Type::INT8:
      return numbers_in<std::int8_t>(array, places);
    case Type::INT16:
      return numbers_in<std::int16_t>(array, places);
    case Type::INT32:
      return numbers_in<std::int32_t>(array, places);
    case Type::INT64:
      return numbers_in<std::int64_t>(array, places);
    case Type::UINT8:
      return numbers_in<std::uint8_t>(array, places);
    case Type::UINT16:
      return numbers_in<std::uint16_t>(array, places);
    case Type::UINT32:
      return numbers_in<std::uint32_t>(array, places);
    case Type::UINT64:
      return numbers_in<std::uint64_t>(array, places);
    case Type::HALF_FLOAT:
      return numbers_in<std::uint16_t>(array, places, [](std::uint16_t bits) {
        return arrow::util::Float16::FromBits(bits).ToFloat();
      });
    case Type::BOOL:
      return texts_in<arrow::BooleanArray>(array, places, [](const auto& flags, std::int64_t i) {
        return flags.Value(i) ? "1" : "0";
      });
    case Type::STRING:
    case Type::BINARY:
      return texts_in<arrow::BinaryArray>(array, places, view);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return texts_in<arrow::LargeBinaryArray>(array, places, view);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return texts_in<arrow::BinaryViewArray>(array, places, view);
    case Type::DECIMAL128:
      return texts_in<arrow::Decimal128Array>(array, places, decimal);
    case Type::DICTIONARY: {
      const auto& coded = static_cast<const arrow::DictionaryArray&>(array);
      for (std::int64_t& i : places) i = i < 0 || coded.IsNull(i) ? -1 : coded.GetValueIndex(i);
      return cells_in(*coded.dictionary(), std::move(places));
    }
    default:
      return texts_in<Array>(array, places,
                             [](const Array& other, std::int64_t) { return other.type()->name(); });
  }
}

// Calls `use` with the array if it holds lists of numbers.
bool as_lists(const Array& array, const auto& use) {
  const auto with = [&](const auto& lists) {
    const bool has_numbers = arrow::is_numeric(lists.value_type()->id());
    if (has_numbers) use(lists);
    return has_numbers;
  };
  switch (array.type_id()) {
    case Type::LIST:
      return with(static_cast<const arrow::ListArray&>(array));
    case Type::LARGE_LIST:
      return with(static_cast<const arrow::LargeListArray&>(array));
    case Type::FIXED_SIZE_LIST:
      return with(static_cast<const arrow::FixedSizeListArray&>(array));
    default:
      return false;
  }
}

// The file's columns, with those of lists spread out by the first row.
class Columns {
 public:
  explicit Columns(const arrow::RecordBatch& first) {
    for (int field = 0; field < first.num_columns(); ++field) {
      std::int64_t length = 0;
      as_lists(*first.column(field), [&](const auto& lists) { length = lists.value_length(0); });
      lengths_.push_back(length);
      if (length == 0) add(first.column_name(field), {field, -1});
      for (std::int64_t i = 0; i < length && titles.size() <= max_columns; ++i)
        add(column_at(titles.size()), {field, i});
    }
  }

  [[nodiscard]] Result<> check(const arrow::RecordBatch& batch, std::size_t first_row) const {
    Result<> result;
    for (int field = 0; field < batch.num_columns(); ++field) {
      as_lists(*batch.column(field), [&](const auto& lists) {
        for (std::int64_t row = 0; row < lists.length() && result && lengths_[field] != 0; ++row) {
          if (lists.IsValid(row) && lists.value_length(row) == lengths_[field]) continue;
          result = fail(std::format("the list in row {} of column {:?} does not have {} numbers",
                                    first_row + row, batch.column_name(field), lengths_[field]),
                        "give every row as many as the first");
        }
      });
    }
    return result;
  }

  [[nodiscard]] Cells cells(const arrow::ArrayVector& arrays, std::size_t column) const {
    const auto [field, element] = origins_[column];
    const Array* array = arrays[field].get();
    Places places(array->length());
    std::iota(places.begin(), places.end(), 0);
    if (element >= 0) {
      as_lists(*array, [&](const auto& lists) {
        for (std::int64_t& i : places) i = lists.value_offset(i) + element;
        array = lists.values().get();
      });
    }
    return cells_in(*array, std::move(places));
  }

  std::vector<std::string> titles;

 private:
  using Origin = std::pair<int, std::int64_t>;  // a field, and a place in its lists or -1

  void add(std::string title, Origin origin) {
    titles.push_back(std::move(title));
    origins_.push_back(origin);
  }

  std::vector<Origin> origins_;
  std::vector<std::int64_t> lengths_;
};

// Throws ParquetException if the file is damaged.
Result<Part> read_batches(parquet::arrow::FileReader& file, const Content& content,
                          const LoadOptions& options) {
  PARQUET_ASSIGN_OR_THROW(const auto batches, file.GetRecordBatchReader());
  const auto next = [&] {
    PARQUET_ASSIGN_OR_THROW(auto batch, batches->Next());
    if (batch) PARQUET_THROW_NOT_OK(batch->ValidateFull());
    return batch;
  };
  auto batch = next();
  if (!batch || batch->num_rows() == 0) return fail("it has no rows", "add one for each sample");
  const Columns columns(*batch);
  auto frame = Frame::start({columns.titles}, options);
  if (!frame) return fail(frame);
  const std::size_t row_size = (columns.titles.size() * sizeof(float)) + sizeof(About);
  const std::uint64_t limit = limit_for(content.bytes.size(), Use::streamed);
  Pass pass(content);
  for (std::size_t first_row = 1; batch; first_row += batch->num_rows(), batch = next()) {
    if (first_row * row_size > limit) return too_large(limit);
    if (const auto checked = columns.check(*batch, first_row); !checked) return fail(checked);
    std::vector<std::size_t> rows(batch->num_rows());
    std::iota(rows.begin(), rows.end(), first_row);
    const arrow::ArrayVector& arrays = batch->columns();
    frame->add(rows, [&](std::size_t column) { return columns.cells(arrays, column); });
    pass.advance(rows.size() * row_size);
  }
  return frame->finish();
}

}  // namespace

Result<Part> read_parquet(const Content& content, const LoadOptions& options) try {
  parquet::ArrowReaderProperties properties(false);
  properties.set_batch_size(batch_rows);
  properties.set_pre_buffer(false);
  parquet::arrow::FileReaderBuilder builder;
  PARQUET_THROW_NOT_OK(builder.Open(std::make_shared<arrow::io::BufferReader>(
      std::make_shared<arrow::Buffer>(as_text(content.bytes)))));
  PARQUET_ASSIGN_OR_THROW(const auto file, builder.properties(properties)->Build());
  auto part = read_batches(*file, content, options);
  const auto metadata = file->parquet_reader()->metadata()->key_value_metadata();
  for (const auto dialect : {ember::Dialect::chars, ember::Dialect::whole}) {
    if (part && metadata && metadata->Get(dialect_key).ValueOr("") == ember::name_of(dialect))
      part->dialect = dialect;
  }
  return part;
} catch (const parquet::ParquetException& error) {
  return fail(
      "it cannot be read as Parquet: " + printable(std::string(error.what()).substr(0, 200)),
      "it may be cut short; copy it again");
}

}  // namespace malrefine::table
