#include "table/extraction.h"

#include <atomic>
#include <format>

#include "base/lines.h"
#include "base/pipeline.h"
#include "base/progress.h"
#include "base/text.h"
#include "data/class_names.h"
#include "ember/extract.h"
#include "ember/json.h"
#include "ember/vector.h"
#include "table/beside.h"
#include "table/cells.h"

namespace malrefine::table {
namespace {

using ember::Record;
using Makes = Extraction::Makes;

// No further piece is taken while this much is in work, so large samples go one at a time.
constexpr std::size_t max_bytes_in_work = 256 << 20;
constexpr std::size_t max_lines_reported = 100;  // of a piece

// Calls `use(line, number)` until it returns false. A file may also be one indented record.
void for_each_line(const Piece& piece, const auto& use) {
  std::string_view text = as_text(piece.content->bytes);
  if (piece.first_line == 1 && trimmed(text.substr(0, text.find('\n'))) == "{" &&
      trimmed(text).ends_with("\n}")) {
    use(text, 1);
    return;
  }
  for (std::size_t number = piece.first_line; !text.empty(); ++number)
    if (const auto line = trimmed(take_until(text, '\n')); !line.empty() && !use(line, number))
      return;
}

std::optional<ember::Version> version_in(const Argument& records, const LoadOptions& options) {
  Pieces pieces({&records, 1}, options, {});
  ember::RecordParser parser;
  std::optional<ember::Version> version;
  for (std::size_t tried = 0; !version && tried < 16; ++tried) {
    const auto piece = pieces.next();
    if (!piece) break;
    if (!piece->content) continue;
    for_each_line(*piece, [&](std::string_view line, std::size_t) {
      if (const auto record = parser.parse(line)) version = record->version;
      return !version;
    });
  }
  return version;
}

// EMBER's `label` is a number, so any other label stands beside it as `class`.
void set_label(Record& record, const std::string& label) {
  const auto number = integer_in(label);
  record.class_name = number ? "" : label;
  if (number || label.empty()) {
    record.label = number.value_or(unlabelled);
  } else if (data::is_benign_name(label) || data::is_malicious_name(label)) {
    record.label = data::is_malicious_name(label) ? 1 : 0;
  } else if (!record.label) {
    record.label = unlabelled;
  }
}

class Worker {
 public:
  Worker(const Extraction& extraction, const LoadOptions& options, const data::Source& source,
         Makes makes)
      : extraction_(extraction), options_(options), source_(source), makes_(makes) {}

  Batch work_on(const Piece& piece) && {
    batch_.after = piece.after;
    batch_.vectors.width = width_of(extraction_.version());
    if (piece.is_passed_over || (piece.first_line == 0 && !source_.is_sample(piece.name))) {
      if (piece.name != source_.table_name()) batch_.passed_over.push_back(piece.name);
    } else if (!piece.content) {
      batch_.problems.push_back({piece.name, piece.content.error()});
    } else if (piece.first_line == 0) {
      add_sample(piece.name, piece.content->bytes);
    } else {
      add_records(piece);
    }
    return std::move(batch_);
  }

 private:
  void add_sample(const std::string& name, Bytes file) {
    auto record = ember::extract(file, extraction_.version());
    if (!record) return batch_.problems.push_back({name, record.error()});
    record->path = name;
    add(*record,
        source_.table() ? "" : label_from(source_.label_of(name, "", name, {}).value_or("")), file);
  }

  void add_records(const Piece& piece) {
    const bool has_key =
        !options_.label_column.empty() && options_.label_column != "label" && !source_.table();
    thread_local ember::RecordParser parser;
    batch_.vectors.values.reserve(piece.content->bytes.size() / 2);
    std::size_t bad = 0, last_bad = 0;
    for_each_line(piece, [&](std::string_view line, std::size_t number) {
      auto record = parser.parse(line, has_key ? std::string_view(options_.label_column) : "class");
      if (record && record->version != extraction_.version()) {
        record = fail(std::format("the record is of version {}, among those of version {}",
                                  std::to_underlying(record->version),
                                  std::to_underlying(extraction_.version())),
                      "convert each version by itself");
      }
      if (record) {
        const bool is_named =
            has_key || (!record->class_name.empty() && options_.label_column != "label");
        add(*record,
            is_named ? label_from(record->class_name)
                     : label_from(record->label.value_or(unlabelled)),
            {});
      } else if (last_bad = number; ++bad <= max_lines_reported) {
        batch_.problems.push_back(
            {piece.name,
             {std::format("line {}: {}", number, record.error().cause), record.error().remedy}});
      }
      return true;
    });
    if (bad <= max_lines_reported) return;
    batch_.problems.push_back(
        {piece.name,
         {std::format("{} more up to line {} are bad too", bad - max_lines_reported, last_bad),
          "check that it is the right file"}});
  }

  void add(Record& record, std::string label, Bytes file) {
    About row{record.path, lower_case(record.sha256), std::move(label), record.damage};
    if (const data::LabelTable* table = source_.table()) {
      const auto found = label_in(*table, row, file);
      row.label = found.value_or("");
      if (!found)
        batch_.problems.push_back(
            {row.name.empty() ? row.hash : row.name,
             {found.error().cause + ", so its row has none", found.error().remedy}});
    }
    if (makes_ == Makes::lines) {
      set_label(record, row.label);
      ember::append_json(batch_.lines.emplace_back(), record);
      batch_.lines.back() += '\n';
    } else {
      Matrix& vectors = batch_.vectors;
      vectors.values.resize(++vectors.rows * vectors.width);
      ember::vectorise(record, extraction_.dialect(), vectors[vectors.rows - 1]);
    }
    batch_.about.push_back(std::move(row));
  }

  const Extraction& extraction_;
  const LoadOptions& options_;
  const data::Source& source_;
  Makes makes_;
  Batch batch_;
};

}  // namespace

Result<Extraction> Extraction::plan(std::span<const Argument> arguments, LoadOptions options) {
  Extraction extraction;
  const data::SourceOptions labels{options.label_table, options.label_column, options.inputs,
                                   options.needs_labels};
  auto& sources = extraction.sources_;
  for (const Argument& argument : arguments) {
    const auto version =
        argument.kind == Kind::records ? version_in(argument, options) : std::nullopt;
    if (version && options.version && *options.version != *version) {
      return fail(
          std::format(
              "{:?} has raw records of version {}, with {} columns, and not of version {}, with {}",
              argument.path, std::to_underlying(*version), width_of(*version),
              std::to_underlying(*options.version), width_of(*options.version)),
          "one version cannot be made of the other; extract it from the samples");
    }
    if (version) options.version = version;
    // Raw records carry their own labels, so no table is looked for beside them.
    const bool is_plain = argument.kind == Kind::records;
    auto source = data::Source::open(is_plain ? "" : argument.path, labels,
                                     sources.empty() ? nullptr : &sources.back());
    if (!source) return fail(source);
    sources.push_back(*std::move(source));
  }
  extraction.arguments_ = arguments;
  extraction.options_ = std::move(options);
  return extraction;
}

std::vector<std::string> Extraction::label_tables() const {
  std::vector<std::string> paths;
  for (const data::Source& source : sources_)
    if (source.table()) paths.push_back(source.table_name());
  return paths;
}

void Extraction::run(Place from, Makes makes, const std::function<void(Batch)>& take) const {
  std::size_t files = 0;
  for (const Argument& argument : arguments_) files += argument.files.size();
  Progress progress("extracting", files);
  std::uint64_t files_done = 0;
  Pieces pieces(arguments_, options_, from);
  std::atomic<std::size_t> in_work = 0;
  struct Job {
    std::shared_ptr<void> share;  // of `in_work`, given back after the piece is freed
    Piece piece;
  };
  pipeline(
      [&]() -> std::optional<Job> {
        // Whoever took a piece works on it at once, so this never waits for itself.
        for (std::size_t bytes = 0; (bytes = in_work) > max_bytes_in_work;) in_work.wait(bytes);
        auto piece = pieces.next();
        if (!piece) return std::nullopt;
        const std::size_t size = piece->content ? piece->content->bytes.size() : 0;
        in_work += size;
        const auto give_back = [&in_work, size](void*) {
          in_work -= size;
          in_work.notify_all();
        };
        return Job{{nullptr, give_back}, *std::move(piece)};
      },
      [&](const Job& job) {
        return tbb::this_task_arena::isolate([&] {
          return Worker(*this, options_, sources_[job.piece.argument], makes).work_on(job.piece);
        });
      },
      [&](Batch batch) {
        progress.advance(batch.after.file - std::exchange(files_done, batch.after.file));
        take(std::move(batch));
      });
}

void Remarks::add_row(const About& row) {
  if (!row.damage.empty() && damaged_++ == 0) first_damaged_ = row;
  if (!row.label.empty()) ++labelled_;
  if (row.label.empty() && unlabelled_++ == 0) first_unlabelled_ = row;
}

void Remarks::add_passed_over(const std::string& name) {
  if (passed_over_++ == 0) first_passed_over_ = name;
}

std::vector<std::string> Remarks::notes() const {
  const auto first = [](const About& row) {
    return row.name.empty() && row.hash.empty()
               ? ""
               : std::format(", first {:?}", row.name.empty() ? row.hash : row.name);
  };
  std::vector<std::string> notes;
  if (passed_over_ > 0)
    notes.push_back(std::format("{} passed over, first {:?}", counted(passed_over_, "file"),
                                first_passed_over_));
  if (damaged_ > 0) {
    notes.push_back(std::format("{} marked as damaged{}: {}", counted(damaged_, "row"),
                                first(first_damaged_), printable(first_damaged_.damage)));
  }
  if (labelled_ > 0 && unlabelled_ > 0)
    notes.push_back(
        std::format("{} without a label{}", counted(unlabelled_, "row"), first(first_unlabelled_)));
  return notes;
}

}  // namespace malrefine::table
