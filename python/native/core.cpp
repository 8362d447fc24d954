// malrefine._core: all that needs no libtorch. _core.pyi describes it.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <numeric>

#include "base/json.h"
#include "call.h"
#include "cli/commands.h"
#include "cli/tables/options.h"
#include "ember/dialect.h"
#include "patch/clean.h"
#include "report/page.h"
#include "table/argument.h"

namespace malrefine::python {
namespace {

using cli::Action;
using cli::Status;

nb::dict run_light(const std::string& name, const nb::handle& request, std::size_t fields) {
  static const std::map<std::string, Action (*)(CLI::App&)> commands{
      {"scan", cli::scan_command},
      {"opcodes", cli::opcodes_command},
      {"refine", cli::refine_command},
      {"clean", cli::clean_command},
      {"restore", cli::restore_command}};
  return Call(request, fields).run(commands.at(name));
}

Status with_only_input(const cli::Sources& sources,
                       const std::function<Result<>(const std::string&, const Content&)>& job) {
  InputReader reader(sources.arguments, sources.options);
  const auto input = reader.next();
  if (!input || reader.next())
    return cli::give_up(sources.arguments.front(),
                        {"it does not hold exactly one file", "use clean_files or restore_files"});
  const auto done =
      input->content.and_then([&](const Content& content) { return job(input->name, content); });
  return done ? Status::done : cli::give_up(input->name, done.error());
}

nb::dict clean_in_memory(const nb::handle& request) {
  cli::Sources sources;
  LoadOptions load;
  patch::Cleaned cleaned;
  std::string undo;
  const auto job = [&](const std::string& name, const Content& content) {
    return prove::analyse(content, load).transform([&](const prove::Analysis& analysis) {
      cleaned = patch::clean(analysis);
      undo = patch::undo_record("cleaned", content.bytes, cleaned.bytes, cleaned.changes);
      for (const std::string& warning : analysis.warnings()) cli::tell(name, warning);
    });
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    cli::add_load_options(command, load);
    cli::add_sources(command, sources);
    return [&] { return with_only_input(sources, job); };
  });
  report["data"] = array_of<std::uint8_t>(std::move(cleaned.bytes));
  report["undo"] = str_of(undo);
  report["instructions"] = cleaned.instructions;
  report["voids_signature"] = cleaned.voids_signature;
  return report;
}

nb::dict restore_in_memory(const nb::handle& request, std::string_view undo) {
  cli::Sources sources;
  std::vector<std::byte> original;
  const auto job = [&](const std::string& name, const Content& content) {
    return patch::UndoFile::parse(as_bytes(undo))
        .and_then([&](const patch::UndoFile& file) { return file.restore(name, content.bytes); })
        .transform([&](std::vector<std::byte>&& bytes) { original = std::move(bytes); });
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    cli::add_sources(command, sources);
    return [&] { return with_only_input(sources, job); };
  });
  report["data"] = array_of<std::uint8_t>(std::move(original));
  return report;
}

// Rows from several files are joined, as an array is all of a piece.
void join_parts(table::Rows& rows) {
  if (rows.parts().size() <= 1) return;
  std::vector<std::size_t> all(rows.size());
  std::ranges::iota(all, 0UZ);
  Matrix joined = rows.gather(all);
  rows = {};
  rows.append(std::move(joined));
}

// Read-only, as the rows may be a mapped file.
nb::object matrix_of(const table::Table& table) {
  if (table.rows.size() == 0) return array_of(Matrix(0, table.columns.size()));
  const MatrixView rows = table.rows.parts().front();
  return nb::ndarray<nb::numpy, const float>(rows.data, {rows.rows, rows.width},
                                             capsule_of(std::make_unique<table::Rows>(table.rows)))
      .cast();
}

// A list that is empty stands for empty texts.
nb::tuple column_of(const std::vector<std::string>& texts, std::size_t size) {
  TextColumn column;
  for (std::size_t i = 0; i < size; ++i) column.add(texts.empty() ? "" : json_name(texts[i]));
  return std::move(column).to_python();
}

nb::tuple labels_of(const table::Table& table) {
  std::vector<std::string> labels;
  labels.reserve(table.labels.size());
  for (const std::int32_t label : table.labels)
    labels.push_back(label == table::unlabelled ? "" : table.classes[label]);
  return column_of(labels, table.rows.size());
}

nb::dict features_in_memory(const nb::handle& request) {
  std::vector<std::string> paths;
  table::LoadOptions options;
  table::Loaded loaded;
  const auto read = [&] {
    auto all = table::load_any(look_at(paths, options, table::Prefers::records), options);
    if (!all) return cli::give_up(paths.front(), all.error());
    loaded = std::move(*all);
    join_parts(loaded.table.rows);
    Status status = Status::done;
    cli::tell_of(paths.front(), loaded, status);
    return status;
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    command.add_option("INPUT", paths)->required();
    cli::add_table_options(command, options);
    return read;
  });
  const table::Table& table = loaded.table;
  report["matrix"] = matrix_of(table);
  report["columns"] = column_of(table.columns, table.columns.size());
  report["paths"] = column_of(table.names, table.rows.size());
  report["hashes"] = column_of(table.hashes, table.rows.size());
  report["labels"] = labels_of(table);
  report["damage"] = column_of(loaded.damage, table.rows.size());
  report["version"] = table.version ? nb::cast(static_cast<int>(*table.version)) : nb::none();
  report["dialect"] = table.dialect ? nb::object(str_of(name_of(*table.dialect))) : nb::none();
  return report;
}

nb::dict page_of(const nb::handle& request) {
  std::string path, html;
  const auto draw = [&] {
    auto page = read_file(path).and_then(
        [](const Content& results) { return report::page(as_text(results.bytes)); });
    if (!page) return cli::give_up(path, page.error());
    html = std::move(*page);
    return Status::done;
  };
  nb::dict report = Call(request, 1).run([&](CLI::App& command) -> Action {
    command.add_option("RESULTS", path)->required();
    return draw;
  });
  report["html"] = str_of(html);
  return report;
}

}  // namespace
}  // namespace malrefine::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): nanobind's signature
  using namespace malrefine::python;
  module.attr("version") = MALREFINE_VERSION;
  module.def("run", run_light);
  module.def("clean", clean_in_memory);
  module.def("restore", restore_in_memory);
  module.def("features", features_in_memory);
  module.def("page", page_of);
}
