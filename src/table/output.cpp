#include "table/output.h"

#include <filesystem>
#include <format>
#include <ranges>

#include "base/lines.h"
#include "ember/dialect.h"
#include "table/beside.h"
#include "table/cells.h"
#include "table/parquet_writer.h"

namespace malrefine::table {
namespace {

namespace fs = std::filesystem;
using enum Output::Format;

std::string write_index(Journal& journal) {
  File file = journal.new_file("csv");
  file.append(as_bytes("path,sha256,label,damage\n"));
  journal.for_each_row([&](const About& row) {
    std::string line;
    for (const std::string* cell : {&row.name, &row.hash, &row.label, &row.damage}) {
      append_cell(line, *cell);
      line += ',';
    }
    // A reader would take a row of empty cells for no row.
    if (line == ",,,,") line = std::format(",,{},,", unlabelled);
    line.back() = '\n';
    file.append(as_bytes(line));
  });
  file.flush();
  return file.path();
}

std::string write_y(Journal& journal, const Numbering& numbering, const Table& table) {
  File file = journal.new_file("y");
  journal.for_each_row([&](const About& row) {
    const std::int32_t number = numbering[row.label];
    const auto word = table.version == ember::Version::v3
                          ? number
                          : std::bit_cast<std::int32_t>(static_cast<float>(number));
    file.append(std::as_bytes(std::span(&word, 1)));
  });
  file.flush();
  return file.path();
}

// The footer grows with the number of groups, and the memory with their size.
std::size_t rows_in_group(std::size_t rows) { return std::clamp(rows / 64, 2048UZ, 32'768UZ); }

std::string write_table(Journal& journal, const Numbering& numbering, const Table& table) {
  using Texts = std::vector<std::string>;
  using Numbers = std::vector<std::int64_t>;
  std::vector<Column> empty{{"path"}, {"sha256"}, {"label"}, {"damage"}};
  if (numbering.keeps_all()) empty[2].cells = Numbers{};
  Metadata metadata{{"malrefine_table", "1"}};
  if (table.version)
    metadata.emplace_back("ember_version", std::to_string(std::to_underlying(*table.version)));
  if (table.dialect) metadata.emplace_back(dialect_key, ember::name_of(*table.dialect));

  File file = journal.new_file("parquet");
  ParquetWriter writer([&](Bytes bytes) { file.append(bytes); }, empty, table.columns, metadata);
  const Content floats = journal.rows().map();
  const MatrixView rows = rows_in(floats, table.columns.size()).parts().front();
  Pass pass(floats);
  std::vector<Column> group = empty;
  std::size_t done = 0;
  journal.for_each_row([&](const About& row) {
    std::get<Texts>(group[0].cells).push_back(row.name);
    std::get<Texts>(group[1].cells).push_back(row.hash);
    if (auto* labels = std::get_if<Texts>(&group[2].cells)) labels->push_back(row.label);
    if (auto* labels = std::get_if<Numbers>(&group[2].cells))
      labels->push_back(numbering[row.label]);
    std::get<Texts>(group[3].cells).push_back(row.damage);
    if (++done < rows.rows && group[0].size() < rows_in_group(rows.rows)) return;
    const MatrixView features = rows.between(done - group[0].size(), done);
    writer.add(std::exchange(group, empty), features);
    pass.advance(features.values().size_bytes());
  });
  writer.finish();
  file.flush();
  return file.path();
}

}  // namespace

Result<Output> Output::named(const std::string& path) {
  const std::size_t format =
      place_in(".npy .dat .parquet .jsonl", lower_case(fs::path(path).extension().native()));
  if (format == std::string_view::npos)
    return fail("its ending names no format", "end it in .npy, .parquet, .dat or .jsonl");
  std::error_code error;
  fs::path target = path;
  for (int links = 0; links < 40 && fs::is_symlink(target, error); ++links)
    target = target.parent_path() / fs::read_symlink(target, error);
  Output output{static_cast<Format>(format), target};
  for (const std::string& file : output.files()) {
    if (fs::exists(file, error) && !fs::is_regular_file(file, error))
      return fail(std::format("{:?} is a folder, a pipe or a device", file), "name a file");
  }
  return output;
}

std::vector<std::string> Output::files() const {
  if (format == npy) return {index_name_for(path), path};
  if (format == dat) return {index_name_for(path), y_name_for(path), path};
  return {path};
}

std::string Output::journal_folder() const {
  return fs::path(path).replace_filename(
      std::format(".{}{}", fs::path(path).filename().native(), unfinished_suffix));
}

std::string Output::header(std::size_t rows, std::size_t width) const {
  return format == npy ? npy_header(rows, width) : "";
}

std::vector<std::string> Output::finish(Journal& journal, const Table& table) const {
  std::size_t rows = 0;
  std::set<std::string> labels;
  journal.for_each_row([&](const About& row) {
    ++rows;
    labels.insert(row.label);
  });
  const Numbering numbering(labels);
  std::vector<std::string> made, notes;
  if (format == npy || format == dat) made.push_back(write_index(journal));
  if (format == dat) made.push_back(write_y(journal, numbering, table));
  if (format == dat && !numbering.keeps_all())
    notes.push_back("its y file has " + numbering.description());
  journal.rows().overwrite(0, as_bytes(header(rows, table.columns.size())));
  made.push_back(format == parquet ? write_table(journal, numbering, table)
                                   : journal.rows().path());

  // An old matrix must never stand beside new labels.
  if (made.size() > 1) fs::remove(path);
  for (const auto& [from, to] : std::views::zip(made, files())) fs::rename(from, to);
  journal.remove();
  return notes;
}

}  // namespace malrefine::table
