#include "table/load.h"

#include <format>
#include <map>
#include <ranges>

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "ember/columns.h"
#include "ember/dialect.h"
#include "table/beside.h"
#include "table/extraction.h"
#include "table/frame.h"

namespace malrefine::table {
namespace {

using ember::Version;
using Parts = std::vector<Part>;

constexpr std::size_t rows_for_dialect = 2048;  // at each end, so that a mapped table is not read

Result<Part> read_part(const Argument& argument, const std::string& path,
                       const LoadOptions& options) {
  const auto content = argument.open(path);
  if (!content) return fail(content);
  if (argument.kind == Kind::parquet) return read_parquet(*content, options);
  if (argument.kind == Kind::delimited)
    return read_delimited(text_of(*content, options.inputs), options, Wants::features);
  const auto read_matrix = [&]() -> Result<Part> {
    if (argument.kind == Kind::numpy) return read_numpy(*content, options);
    const Content y = read_large_file(y_name_for(path)).value_or(Content{});
    return Unpacker(*content, Use::streamed).rest().and_then([&](const Content& x) {
      return read_dat(x, y.bytes, options);
    });
  };
  auto part = read_matrix();
  if (!part) return part;
  part->path = path;
  if (const auto described = read_beside(*part, options); !described) return fail(described);
  return part;
}

std::optional<ember::Dialect> dialect_of(const Rows& rows) {
  if (rows.width() != width_of(Version::v2)) return std::nullopt;
  std::optional<ember::Dialect> found;
  for (const MatrixView part : rows.parts()) {
    const std::size_t some = std::min(part.rows, rows_for_dialect);
    for (const MatrixView end :
         {part.between(0, some), part.between(part.rows - some, part.rows)}) {
      const auto dialect = ember::dialect_of(end);
      if (!dialect) return std::nullopt;
      if (found != ember::Dialect::chars) found = dialect;
    }
  }
  return found;
}

// The first part fills in what the options leave open, and each later one must agree.
Result<> check(const Part& part, const Part* first, LoadOptions& options) {
  const std::size_t width = part.rows.width();
  if (first != nullptr && first->rows.width() != width) {
    return fail(std::format("it has {}, but {:?} has {}", described(width), first->path,
                            described(first->rows.width())),
                "give only tables with the same columns");
  }
  if (options.version && width_of(*options.version) != width) {
    return fail(std::format("it has {}, but EMBER version {} has {}", described(width),
                            std::to_underlying(*options.version), width_of(*options.version)),
                "check that the table, the model and --version belong together");
  }
  if (std::ranges::any_of(part.rows.parts(), ember::mixes_dialects)) {
    return fail("some of its rows are in the dialect chars, and others in the dialect whole",
                "make all vectors from the samples or the raw records with one --dialect");
  }
  if (part.dialect && options.dialect && *options.dialect != *part.dialect) {
    return fail(
        std::format(
            "its dialect is {}, but {} is wanted, for the option, the model or an earlier table",
            name_of(*part.dialect), name_of(*options.dialect)),
        "make all vectors from the samples or the raw records with one --dialect");
  }
  options.version = ember::version_of_width(width);
  if (part.dialect) options.dialect = part.dialect;
  return {};
}

Result<> check_names(const Parts& parts) {
  const Part* named = nullptr;
  for (const Part& part : parts) {
    if (part.columns.empty()) continue;
    if (named == nullptr) named = &part;
    const auto [own, other] =
        std::ranges::mismatch(part.columns, named->columns, {}, lower_case, lower_case);
    if (own == part.columns.end() || other == named->columns.end()) continue;
    return fail(std::format("{:?} has the column {:?} where {:?} has {:?}", part.path, *own,
                            named->path, *other),
                "give all tables the same columns in the same order");
  }
  return {};
}

Result<Part> load_extracted(std::span<const Argument> arguments, const LoadOptions& options) {
  const auto extraction = Extraction::plan(arguments, options);
  if (!extraction) return fail(extraction);
  Part part{.path = arguments.front().path};
  Spool floats;
  Remarks remarks;
  extraction->run({}, Extraction::Makes::vectors, [&](Batch batch) {
    floats.append(std::as_bytes(std::span(batch.vectors.values)));
    part.about.append_range(batch.about | std::views::as_rvalue);
    part.problems.append_range(batch.problems | std::views::as_rvalue);
    for (const std::string& name : batch.passed_over) remarks.add_passed_over(name);
  });
  part.rows = rows_in(floats.content(), width_of(extraction->version()));
  if (extraction->version() == Version::v2) part.dialect = extraction->dialect();
  part.notes = remarks.notes();
  return part;
}

// Tables are read first, so that samples are extracted to match them.
class Reader {
 public:
  Reader(std::span<const Argument> arguments, LoadOptions options)
      : arguments_(arguments), options_(std::move(options)) {}

  Result<Parts> read() {
    if (const auto done = read_tables(); !done) return fail(done);
    Parts all;
    auto table = tables_.begin();
    const auto are_extracted = [](const Argument& a, const Argument& b) {
      return is_extracted(a.kind) && is_extracted(b.kind);
    };
    for (const auto run : arguments_ | std::views::chunk_by(are_extracted)) {
      if (is_extracted(run.front().kind)) {
        auto part = load_extracted(run, options_);
        if (const auto checked = accept(part, run.front().path); !checked) return fail(checked);
        all.push_back(*std::move(part));
      } else {
        for (std::size_t i = 0; i < run.front().files.size(); ++i)
          all.push_back(std::move(*table++));
      }
    }
    return check_names(all).transform([&] { return std::move(all); });
  }

  [[nodiscard]] const LoadOptions& options() const { return options_; }

 private:
  Result<> read_tables() {
    for (const Argument& argument : arguments_) {
      if (is_extracted(argument.kind)) continue;
      for (const std::string& path : argument.files) {
        auto part = read_part(argument, path, options_);
        if (part && !part->dialect) part->dialect = dialect_of(part->rows);
        if (const auto checked = accept(part, path); !checked) return checked;
        tables_.push_back(*std::move(part));
      }
    }
    return tables_.empty() || options_.label_table.empty() ? Result<>{}
                                                           : apply_label_table(tables_, options_);
  }

  Result<> accept(Result<Part>& part, const std::string& path) {
    const bool needs_name = arguments_.size() > 1 || path != arguments_.front().path;
    const std::string prefix = needs_name ? printable(path) + ": " : "";
    auto checked = part.and_then(
        [&](Part& read) { return check(read, first_ ? &*first_ : nullptr, options_); });
    if (!checked) return fail(prefix + checked.error().cause, checked.error().remedy);
    part->path = path;
    for (std::string& note : part->notes) note.insert(0, prefix);
    if (!first_) first_ = Part{.path = path, .rows = part->rows};
    return {};
  }

  std::span<const Argument> arguments_;
  LoadOptions options_;
  Parts tables_;
  std::optional<Part> first_;
};

// Labels that differ only in case are one class, spelled as it first was.
void number_labels(const std::vector<About>& rows, Table& table) {
  std::map<std::string, std::string> spellings;
  for (const About& row : rows)
    if (!row.label.empty()) spellings.try_emplace(lower_case(row.label), row.label);
  if (spellings.empty()) return;
  table.classes.assign_range(spellings | std::views::values);
  std::ranges::sort(table.classes);
  for (const About& row : rows) {
    const auto place = [&] {
      return std::ranges::lower_bound(table.classes, spellings.at(lower_case(row.label))) -
             table.classes.begin();
    };
    table.labels.push_back(row.label.empty() ? unlabelled : static_cast<std::int32_t>(place()));
  }
}

std::vector<std::string> take_column(std::vector<About>& rows, std::string About::* field) {
  if (std::ranges::all_of(rows, &std::string::empty, field)) return {};
  return rows | std::views::transform(field) | std::views::as_rvalue |
         std::ranges::to<std::vector>();
}

Loaded joined(Parts parts, const LoadOptions& options) {
  Loaded loaded;
  Table& table = loaded.table;
  std::vector<About> about;
  for (Part& part : parts) {
    if (part.rows.size() > 0) append(table.rows, part.rows);
    if (table.columns.empty()) table.columns = std::move(part.columns);
    about.append_range(std::exchange(part.about, {}) | std::views::as_rvalue);
    loaded.notes.append_range(part.notes);
    loaded.problems.append_range(part.problems);
  }
  table.version = options.version;
  if (table.version == Version::v2) table.dialect = options.dialect;
  table.has_own_names = !table.columns.empty();
  if (table.columns.empty() && table.version) table.columns = ember::column_names(*table.version);
  while (table.columns.size() < table.rows.width())
    table.columns.push_back(column_at(table.columns.size()));

  Remarks remarks;
  for (const About& row : about) remarks.add_row(row);
  loaded.notes.append_range(remarks.notes());
  number_labels(about, table);
  table.names = take_column(about, &About::name);
  table.hashes = take_column(about, &About::hash);
  loaded.damage = take_column(about, &About::damage);
  return loaded;
}

// The caller never sees the problems of a table that fails, so the error tells of them.
std::unexpected<Error> no_rows(const Loaded& loaded, std::span<const Argument> arguments) {
  if (loaded.problems.empty()) return fail("there are no rows", "check the data");
  const auto& [name, error] = loaded.problems.front();
  if (arguments.size() == 1 && name == arguments.front().path) return std::unexpected(error);
  return fail(std::format("there are no rows ({} left out, first {:?}: {})", loaded.problems.size(),
                          name, error.cause),
              error.remedy);
}

}  // namespace

std::string described(std::size_t width) {
  constexpr std::size_t version_1_width = 2351, near = 5;
  std::string columns = counted(width, "column");
  if (width == version_1_width) return columns + " (likely EMBER version 1)";
  for (const Version version : {Version::v2, Version::v3}) {
    const std::size_t usual = width_of(version);
    const char* const but = width > usual   ? ", with a label or an index"
                            : width < usual ? ", with some missing"
                                            : "";
    if (width + near >= usual && width <= usual + near)
      return std::format("{} (likely EMBER version {}{})", columns, std::to_underlying(version),
                         but);
  }
  return columns;
}

Result<Loaded> load_any(std::span<const Argument> arguments, const LoadOptions& options) {
  Reader reader(arguments, options);
  auto parts = reader.read();
  if (!parts) return fail(parts);
  Loaded loaded = joined(*std::move(parts), reader.options());
  for (const Argument& argument : arguments) loaded.notes.append_range(argument.notes);
  return loaded;
}

Result<Loaded> load(std::span<const Argument> arguments, const LoadOptions& options) {
  auto loaded = load_any(arguments, options);
  if (!loaded) return loaded;
  if (loaded->table.rows.size() == 0) return no_rows(*loaded, arguments);
  if (options.needs_labels && loaded->table.classes.empty()) {
    return fail("no row has a label",
                "name their column with --label or their table with --labels, or put the samples "
                "in a folder for each class");
  }
  return loaded;
}

Result<Loaded> load(const std::vector<std::string>& paths, const LoadOptions& options) try {
  const std::vector<Argument> arguments = look_at(paths, options, Prefers::vectors);
  return load(std::span(arguments), options);
} catch (const std::system_error& error) {
  return fail(error.what(), "set TMPDIR to a folder that is writable and has room");
}

}  // namespace malrefine::table
