#include "table/export.h"

#include <sys/stat.h>

#include <filesystem>
#include <format>
#include <random>
#include <set>

#include "base/random.h"
#include "base/sha256.h"
#include "base/text.h"
#include "ember/columns.h"
#include "ember/dialect.h"
#include "table/beside.h"
#include "table/extraction.h"
#include "table/output.h"

namespace malrefine::table {
namespace {

using Event = Journal::Event;

// The hashes so far, at 16 to 32 bytes each. Two that differ pass for equal once in 2^64 pairs.
class Hashes {
 public:
  // Returns whether it is new.
  bool add(std::string_view hash) {
    if (2 * count_ >= slots_.size()) {
      for (const std::uint64_t key :
           std::exchange(slots_, std::vector<std::uint64_t>(2 * slots_.size())))
        if (key != 0) slot_for(key) = key;
    }
    const std::uint64_t key = std::max(std::hash<std::string_view>{}(hash), 1UZ);
    const bool is_new = std::exchange(slot_for(key), key) == 0;
    count_ += is_new;
    return is_new;
  }

 private:
  std::uint64_t& slot_for(std::uint64_t key) {
    std::size_t place = scramble(key ^ salt_);
    while (slots_[place &= slots_.size() - 1] != 0 && slots_[place] != key) ++place;
    return slots_[place];
  }

  std::vector<std::uint64_t> slots_ = std::vector<std::uint64_t>(1024);
  std::size_t count_ = 0;
  std::uint64_t salt_ = std::random_device{}();  // so that no input can crowd the slots
};

// Adds rows to the journal, and keeps count of all that it has, from before a resumption too.
class Writer {
 public:
  Writer(const Output& output, const std::string& fingerprint, Table table,
         const ExportOptions& options)
      : output_(output),
        options_(options),
        table_(std::move(table)),
        journal_(output.journal_folder(), fingerprint) {
    journal_.for_each_row([&](const About& row) {
      if (!row.hash.empty()) hashes_.add(row.hash);
      count(row);
    });
    if (rows_ > 0) tell("resuming after " + counted(rows_, "row"));
    journal_.for_each_event([&](const Event& event) { count(event); });
    if (journal_.rows().size() == 0) journal_.rows().append(as_bytes(output.header(0, 0)));
  }

  [[nodiscard]] Place place() const { return journal_.place(); }

  void tell(const std::string& note) {
    if (told_.insert(note).second) options_.on_note(note);
  }

  void add(const Batch& batch) {
    for (const data::Problem& problem : batch.problems) add({Event::Kind::problem, problem});
    for (const std::string& name : batch.passed_over) add({Event::Kind::passed_over, {name}});
    // Rows of a matrix are written in runs, which takes far fewer calls to the system.
    std::size_t first = 0;
    for (std::size_t row = 0; row < batch.about.size(); ++row) {
      if (admit(batch.about[row])) continue;
      write(batch, first, row);
      first = row + 1;
    }
    write(batch, first, batch.about.size());
    journal_.reach(batch.after);
  }

  Result<> finish() {
    if (rows_ == 0) {
      journal_.remove();
      return fail("there are no rows, so it was not written", "check the inputs");
    }
    std::vector<std::string> notes = remarks_.notes();
    notes.append_range(output_.finish(journal_, table_));
    if (duplicates_ > 0) {
      notes.push_back(std::format(
          "{} with the SHA-256 of an earlier one, first {:?}: {}", counted(duplicates_, "row"),
          first_duplicate_,
          options_.drops_duplicates ? "dropped" : "kept, as --drop-duplicates was not given"));
    }
    std::string summary =
        std::format("{} of {}", counted(rows_, "row"), counted(table_.columns.size(), "column"));
    if (table_.version)
      summary += std::format(", EMBER version {}", std::to_underlying(*table_.version));
    if (table_.dialect) summary += std::format(", dialect {}", name_of(*table_.dialect));
    notes.push_back(summary);
    for (const std::string& note : notes) tell(note);
    return {};
  }

 private:
  bool admit(const About& row) {
    if (!row.hash.empty() && !hashes_.add(row.hash)) {
      add({Event::Kind::duplicate, {row.name.empty() ? row.hash : row.name}});
      if (options_.drops_duplicates) return false;
    }
    journal_.add(row);
    count(row);
    return true;
  }

  void write(const Batch& batch, std::size_t begin, std::size_t end) {
    if (batch.lines.empty())
      return journal_.rows().append(
          std::as_bytes(batch.vectors.view().between(begin, end).values()));
    for (std::size_t row = begin; row < end; ++row)
      journal_.rows().append(as_bytes(batch.lines[row]));
  }

  void add(const Event& event) {
    journal_.add(event);
    count(event);
  }

  void count(const About& row) {
    ++rows_;
    remarks_.add_row(row);
  }

  void count(const Event& event) {
    if (event.kind == Event::Kind::problem) options_.on_problem(event.about);
    if (event.kind == Event::Kind::passed_over) remarks_.add_passed_over(event.about.name);
    if (event.kind == Event::Kind::duplicate && duplicates_++ == 0)
      first_duplicate_ = event.about.name;
  }

  const Output& output_;
  const ExportOptions& options_;
  Table table_;
  Journal journal_;
  Hashes hashes_;
  Remarks remarks_;
  std::size_t rows_ = 0, duplicates_ = 0;
  std::string first_duplicate_;
  std::set<std::string> told_;
};

// Of the program, the options, and the name, size and times of each file. A pipe has none.
std::string fingerprint_of(std::span<const Argument> inputs, const Extraction& extraction,
                           const ExportOptions& options) {
  const LoadOptions& load = options.load;
  std::string text =
      std::format("{} {} {} {} {} {:?} {:?}", std::to_underlying(extraction.version()),
                  name_of(extraction.dialect()), std::to_underlying(load.zips), load.only_samples,
                  options.drops_duplicates, load.label_column, load.inputs.password);
  bool has_pipe = false;
  const auto add = [&](const std::string& path) {
    struct stat status{};
    has_pipe |= path == "-" || (::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
    text = sha256(as_bytes(std::format("{}{} {} {} {} {} {}", text, path, status.st_size,
                                       status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec)));
  };
  add("/proc/self/exe");
  std::ranges::for_each(extraction.label_tables(), add);
  for (const Argument& input : inputs) {
    text += std::format(" {} {:?} ", std::to_underlying(input.kind), input.path);
    std::ranges::for_each(input.files, add);
  }
  return has_pipe ? "" : sha256(as_bytes(text));
}

Result<> export_extracted(std::span<const Argument> inputs, const Output& output,
                          const ExportOptions& options) {
  const auto extraction = Extraction::plan(inputs, options.load);
  if (!extraction) return fail(extraction);
  for (const Argument& input : inputs) std::ranges::for_each(input.notes, options.on_note);
  const bool is_raw = output.format == Output::Format::jsonl;
  Table table{.columns = ember::column_names(extraction->version()),
              .version = extraction->version()};
  if (table.version == ember::Version::v2 && !is_raw) table.dialect = extraction->dialect();
  Writer writer(output, fingerprint_of(inputs, *extraction, options), std::move(table), options);
  extraction->run(writer.place(), is_raw ? Extraction::Makes::lines : Extraction::Makes::vectors,
                  [&](const Batch& batch) { writer.add(batch); });
  return writer.finish();
}

Result<> convert(std::span<const Argument> inputs, const Output& output,
                 const ExportOptions& options) {
  if (output.format == Output::Format::jsonl)
    return fail("raw records cannot be made of a table of vectors",
                "give the samples, or another format");
  const auto loaded = load(inputs, options.load);
  if (!loaded) return fail(loaded);
  const Table& table = loaded->table;
  Writer writer(output, "",
                {.columns = table.columns, .version = table.version, .dialect = table.dialect},
                options);
  writer.add(Batch{.problems = loaded->problems});
  for (const std::string& note : loaded->notes) writer.tell(note);
  const auto cell = [](const std::vector<std::string>& column, std::size_t row) {
    return column.empty() ? "" : column[row];
  };
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const bool has_label = !table.labels.empty() && table.labels[row] != unlabelled;
    writer.add(Batch{
        .about = {{cell(table.names, row), cell(table.hashes, row),
                   has_label ? table.classes[table.labels[row]] : "", cell(loaded->damage, row)}},
        .vectors = table.rows.gather({&row, 1})});
  }
  return writer.finish();
}

}  // namespace

Result<> check_output(std::span<const Argument> inputs, const std::string& output,
                      const LoadOptions& options) {
  const auto named = Output::named(output);
  if (!named) return fail(named);
  for (const std::string& file : named->files()) {
    std::error_code error;
    if (!std::filesystem::exists(file, error)) continue;
    const auto is_same = [&](const std::string& path) {
      return std::filesystem::equivalent(path == "-" ? "/dev/stdin" : path, file, error);
    };
    const auto has_it = [&](const Argument& input) {
      const bool has_companions = input.kind == Kind::dat || input.kind == Kind::numpy;
      return std::ranges::any_of(input.files, [&](const std::string& path) {
        return is_same(path) ||
               (has_companions && (is_same(y_name_for(path)) || is_same(index_name_for(path))));
      });
    };
    if (is_same(options.label_table) || std::ranges::any_of(inputs, has_it))
      return fail(std::format("{:?} is an input, and inputs are never changed", file),
                  "name another output");
  }
  return {};
}

Result<> export_features(std::span<const Argument> inputs, const std::string& output,
                         const ExportOptions& options) {
  const auto named = Output::named(output);
  if (!named) return fail(named);
  return std::ranges::all_of(inputs, is_extracted, &Argument::kind)
             ? export_extracted(inputs, *named, options)
             : convert(inputs, *named, options);
}

}  // namespace malrefine::table
