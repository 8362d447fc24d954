#include "table/write.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <cmath>
#include <format>

#include "base/output.h"
#include "base/text.h"
#include "table/parquet_writer.h"

namespace malrefine::table {
namespace {

namespace schema = parquet::schema;

constexpr std::string_view formula_starts = "=+-@\t\r";

class Sink final : public arrow::io::OutputStream {
 public:
  explicit Sink(std::function<void(Bytes)> write) : write_(std::move(write)) {}

  arrow::Status Write(const void* data, std::int64_t size) override {
    write_({static_cast<const std::byte*>(data), static_cast<std::size_t>(size)});
    position_ += size;
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<std::int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  std::function<void(Bytes)> write_;
  std::int64_t position_ = 0;
};

// Parquet cannot hold a file name that is not UTF-8, so such a name is stored with escapes.
std::string as_utf8(const std::string& text) {
  return arrow::util::ValidateUTF8(text) ? text : printable(text);
}

schema::NodePtr node_for(const Column& column) {
  const std::string name = as_utf8(column.name);
  if (std::holds_alternative<std::vector<double>>(column.cells))
    return schema::Double(name, parquet::Repetition::OPTIONAL);
  if (std::holds_alternative<std::vector<std::int64_t>>(column.cells))
    return schema::Int64(name, parquet::Repetition::REQUIRED);
  return schema::PrimitiveNode::Make(name, parquet::Repetition::REQUIRED,
                                     parquet::LogicalType::String(), parquet::Type::BYTE_ARRAY);
}

template <class Writer>
void write_values(parquet::RowGroupWriter& group, std::size_t rows, const auto* values,
                  const std::int16_t* are_present = nullptr) {
  static_cast<Writer*>(group.NextColumn())
      ->WriteBatch(static_cast<std::int64_t>(rows), are_present, nullptr, values);
}

void write_cells(parquet::RowGroupWriter& group, const std::vector<std::int64_t>& cells) {
  write_values<parquet::Int64Writer>(group, cells.size(), cells.data());
}

void write_cells(parquet::RowGroupWriter& group, std::vector<double> cells) {
  std::vector<std::int16_t> are_present(cells.size());
  std::ranges::transform(cells, are_present.begin(), [](double cell) { return !std::isnan(cell); });
  std::erase_if(cells, [](double cell) { return std::isnan(cell); });
  write_values<parquet::DoubleWriter>(group, are_present.size(), cells.data(), are_present.data());
}

void write_cells(parquet::RowGroupWriter& group, std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), as_utf8);
  const std::vector<parquet::ByteArray> values(cells.begin(), cells.end());
  write_values<parquet::ByteArrayWriter>(group, values.size(), values.data());
}

// As many columns at a time as share a line of the cache.
void write_features(parquet::RowGroupWriter& group, MatrixView features) {
  constexpr std::size_t step = 16;
  Matrix columns(step, features.rows + step);  // padded, so that they share no set of the cache
  for (std::size_t first = 0; first < features.width; first += step) {
    const std::size_t count = std::min(step, features.width - first);
    for (std::size_t row = 0; row < features.rows; ++row)
      for (std::size_t i = 0; i < count; ++i) columns[i][row] = features[row][first + i];
    for (std::size_t i = 0; i < count; ++i)
      write_values<parquet::FloatWriter>(group, features.rows, columns[i].data());
  }
}

void append_cell(std::string& out, std::int64_t number) { out += std::to_string(number); }
void append_cell(std::string& out, double number) {
  if (!std::isnan(number)) out += std::format("{}", number);
}

}  // namespace

struct ParquetWriter::State {
  std::unique_ptr<parquet::ParquetFileWriter> file;
};

ParquetWriter::ParquetWriter(std::function<void(Bytes)> write, const std::vector<Column>& columns,
                             const std::vector<std::string>& features, const Metadata& metadata) {
  arrow::util::InitializeUTF8();
  schema::NodeVector nodes(columns.size());
  std::ranges::transform(columns, nodes.begin(), node_for);
  for (const std::string& name : features)
    nodes.push_back(schema::Float(as_utf8(name), parquet::Repetition::REQUIRED));
  const auto root = std::static_pointer_cast<schema::GroupNode>(
      schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
  const auto pairs = std::make_shared<arrow::KeyValueMetadata>();
  for (const auto& [key, value] : metadata) pairs->Append(key, value);
  // With thousands of columns, dictionaries and statistics cost more than they save.
  parquet::WriterProperties::Builder properties;
  properties.compression(arrow::Compression::SNAPPY)
      ->disable_dictionary()
      ->disable_statistics()
      ->disable_write_page_index();
  state_ = std::make_unique<State>(parquet::ParquetFileWriter::Open(
      std::make_shared<Sink>(std::move(write)), root, properties.build(), pairs));
}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::add(const std::vector<Column>& columns, MatrixView features) {
  parquet::RowGroupWriter& group = *state_->file->AppendRowGroup();
  for (const Column& column : columns)
    std::visit([&](const auto& cells) { write_cells(group, cells); }, column.cells);
  write_features(group, features);
}

void ParquetWriter::finish() { state_->file->Close(); }

Result<> write_parquet(const std::string& path, const std::vector<Column>& columns) {
  std::string file;
  ParquetWriter writer([&](Bytes bytes) { file += as_text(bytes); }, columns, {},
                       {{"malrefine_table", "1"}});
  writer.add(columns, {});
  writer.finish();
  return write_atomically(path, as_bytes(file));
}

Result<> write_csv(const std::string& path, const std::vector<Column>& columns) {
  std::string file;
  const auto add_line = [&](const auto& add_cell) {
    for (const Column& column : columns) {
      add_cell(column);
      file += &column == &columns.back() ? '\n' : ',';
    }
  };
  add_line([&](const Column& column) { append_cell(file, column.name); });
  for (std::size_t row = 0; !columns.empty() && row < columns.front().size(); ++row) {
    add_line([&](const Column& column) {
      std::visit([&](const auto& cells) { append_cell(file, cells[row]); }, column.cells);
    });
  }
  return write_atomically(path, as_bytes(file));
}

void append_cell(std::string& out, std::string_view text) {
  const bool is_formula = text.size() > 1 && formula_starts.contains(text[0]);
  const bool is_quoted = std::ranges::any_of(text, [](char c) {
    return c == ',' || c == ';' || c == '|' || c == '"' || (c >= 0 && c < ' ');
  });
  if (is_quoted) out += '"';
  if (is_formula) out += '\'';
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;
       text.remove_prefix(quote + 1))
    (out += text.substr(0, quote)) += R"("")";
  out += text;
  if (is_quoted) out += '"';
}

std::string_view without_guard(std::string_view cell) {
  const bool is_guarded = cell.size() > 2 && cell[0] == '\'' && formula_starts.contains(cell[1]);
  return cell.substr(is_guarded ? 1 : 0);
}

}  // namespace malrefine::table
