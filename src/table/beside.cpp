#include "table/beside.h"

#include <filesystem>
#include <format>
#include <ranges>

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "data/label_table.h"
#include "data/source.h"
#include "table/cells.h"

namespace malrefine::table {
namespace {

namespace fs = std::filesystem;
using Abouts = std::vector<About>;
using enum ember::Version;

std::uint64_t size_of(const fs::path& path) {
  std::error_code error;
  const std::uint64_t size = fs::file_size(path, error);
  return error ? 0 : size;
}

// Version 2 stores floats and version 3 integers. Neither makes sense read as the other.
Abouts dat_labels(Bytes y) {
  std::vector<std::int32_t> words(y.size() / sizeof(float));
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = read_le<std::int32_t>(y, i * sizeof(float)).value_or(0);
  const bool are_integers =
      std::ranges::all_of(words, [](std::int32_t word) { return word >= -1 && word < (1 << 23); });
  Abouts rows(words.size());
  for (const auto& [row, word] : std::views::zip(rows, words))
    row.label = label_from(are_integers ? static_cast<double>(word) : std::bit_cast<float>(word));
  return rows;
}

Result<std::size_t> width_without_labels(std::size_t size, const LoadOptions& options) {
  if (has_rows_of(v2, size) != has_rows_of(v3, size))
    return width_of(has_rows_of(v2, size) ? v2 : v3);
  if (options.version && has_rows_of(*options.version, size)) return width_of(*options.version);
  return fail(
      std::format("its {} bytes do not tell whether its rows have 2381 or 2568 columns", size),
      "check that it is whole, and put its y file beside it or give --version");
}

Result<Abouts> read_about(const std::string& path, const LoadOptions& options) {
  const std::string extension = data::extension_of(path);
  const auto read = [&](const Content& content) -> Result<Abouts> {
    if (extension == ".npy") return read_numpy_labels(content);
    if (extension == ".dat") return dat_labels(content.bytes);
    return read_delimited(Unpacker(content), options, Wants::about).transform([](Part part) {
      return std::move(part.about);
    });
  };
  return read_file(path).and_then(read).transform_error([&](Error error) {
    error.cause = std::format("{:?}: {}", path, error.cause);
    return error;
  });
}

// The rows of a file that describes this matrix, or none.
Result<Abouts> described_in(Part& part, const LoadOptions& options) {
  const fs::path path = part.path;
  const std::size_t rows = part.rows.size();
  if (const std::string index = index_name_for(path); size_of(index) > 0) {
    auto about = read_about(index, options);
    if (about && about->size() != rows) return other_count(index, about->size(), rows);
    return about;
  }
  const std::string stem = path.stem(),
                    subset = is_named_x(stem) ? stem.substr(stem.find('_') + 1) : stem;
  for (const std::string& name : {subset + "_metadata.csv", {"metadata.csv"}}) {
    const fs::path file = path.parent_path() / name;
    if (size_of(file) == 0) continue;
    auto about = read_about(file, options);
    if (about && about->size() == rows) return about;
    // EMBER's has the rows of X_train.dat, and then those of X_test.dat.
    const auto other = path.parent_path() / (subset == "test" ? "X_train.dat" : "X_test.dat");
    const std::size_t others = size_of(other) / sizeof(float) / part.rows.width();
    if (about && about->size() == rows + others && is_one_of("train test", subset)) {
      return *about | std::views::drop(subset == "test" ? others : 0) | std::views::take(rows) |
             std::views::as_rvalue | std::ranges::to<std::vector>();
    }
    part.notes.push_back(std::format("{:?} is not used: {}", name,
                                     about ? "it has other rows" : about.error().cause));
  }
  return Abouts{};
}

bool has_labels(const Abouts& rows) {
  return std::ranges::any_of(rows, [](const About& row) { return !row.label.empty(); });
}

// Whether the numbers are those that were written for the names.
bool stand_for(const Abouts& numbers, const Abouts& names) {
  const Numbering numbering(names | std::views::transform(&About::label) |
                            std::ranges::to<std::set>());
  return std::ranges::equal(numbers, names, [&](const About& number, const About& name) {
    return number.label == label_from(numbering[name.label]);
  });
}

Result<> label_by_key(std::span<Part> parts, const data::LabelTable& table) {
  for (Part& part : parts) {
    for (About& row : part.about) {
      const auto label = label_in(table, row);
      if (!label) return fail(label);
      row.label = *label;
    }
  }
  return {};
}

Result<> label_in_order(std::span<Part> parts, const LoadOptions& options) {
  auto about = read_about(options.label_table, options);
  if (!about) return fail(about);
  std::size_t rows = 0;
  for (const Part& part : parts) rows += part.rows.size();
  if (about->size() != rows) return other_count(options.label_table, about->size(), rows);
  auto given = about->begin();
  for (Part& part : parts) {
    for (About& row : part.about) {
      if (row.name.empty() && row.hash.empty())
        std::tie(row.name, row.hash) = std::tie(given->name, given->hash);
      const auto differ = [](const std::string& a, const std::string& b) {
        return !a.empty() && !b.empty() && a != b;
      };
      if (differ(row.hash, given->hash) || differ(row.name, given->name)) {
        return fail(
            std::format("the rows of {:?} cannot be matched to its own", options.label_table),
            R"(give both the same names or hashes, and call the column of labels "label")");
      }
      row.label = given++->label;
    }
  }
  return {};
}

}  // namespace

bool is_named_x(std::string_view name) {
  const std::string stem = lower_case(fs::path(name).stem().native());
  return stem == "x" || stem.starts_with("x_") || stem.ends_with("_x");
}

std::string y_name_for(const std::string& path) {
  std::string name = fs::path(path).filename();
  const std::size_t stem = fs::path(name).stem().native().size();
  if (!is_named_x(name)) {
    name.insert(0, "y_");
  } else {
    name[stem == 1 || lower_case(name).starts_with("x_") ? 0 : stem - 1] = 'y';
  }
  return fs::path(path).replace_filename(name);
}

void put_in_subset_order(std::vector<std::string>& names) {
  std::ranges::stable_sort(names, {}, [](const std::string& path) {
    const std::string name = fs::path(path).filename();
    return name.contains("train")       ? 0
           : name.contains("challenge") ? 3
           : name.contains("test")      ? 2
                                        : 1;
  });
}

std::unexpected<Error> other_count(std::string_view labels, std::size_t count, std::size_t rows) {
  return fail(std::format("it has {}, but {:?} has {}", counted(rows, "row"), labels, count),
              "check that the two belong together");
}

Result<std::string> label_in(const data::LabelTable& table, const About& row, Bytes file) {
  auto label = table.label_of(row.hash, {});
  if (label && label->empty()) label = table.label_of(row.name, file);
  return label.transform([](const std::string& text) { return label_from(text); });
}

Result<Part> read_dat(const Content& x, Bytes y, const LoadOptions& options) {
  const std::size_t size = x.bytes.size();
  if (y.empty()) {
    return width_without_labels(size, options).transform([&](std::size_t width) {
      return Part{.rows = rows_in(x, width)};
    });
  }
  const std::size_t width =
      y.size() % sizeof(float) == 0 && size % y.size() == 0 ? size / y.size() : 0;
  const bool is_ember = ember::version_of_width(width).has_value();
  if (!is_ember && has_rows_of(v3, size) && y.size() % (size / width_of(v3)) == 0) {
    return Part{.rows = rows_in(x, width_of(v3)),
                .notes = {"its y file is not used: it has several tags for each row"}};
  }
  constexpr std::size_t narrow = 1000;
  const bool may_have_lost_rows =
      !is_ember && width > narrow && (has_rows_of(v2, size) || has_rows_of(v3, size));
  if (width == 0 || width > max_columns || may_have_lost_rows) {
    return fail(std::format("its {} bytes are not whole rows for the {} labels of its y file", size,
                            y.size() / sizeof(float)),
                "one of the two may be cut short; copy them again");
  }
  return Part{.rows = rows_in(x, width), .about = dat_labels(y)};
}

Result<> read_beside(Part& part, const LoadOptions& options) {
  const std::size_t rows = part.rows.size();
  const std::string y = y_name_for(part.path);
  const bool is_labelled_elsewhere = !options.label_table.empty();
  if (part.about.empty() && !is_labelled_elsewhere && data::extension_of(y) == ".npy" &&
      size_of(y) > 0) {
    auto labels = read_about(y, options);
    if (!labels) return fail(labels);
    if (labels->size() != rows) return other_count(y, labels->size(), rows);
    part.about = *std::move(labels);
  }
  part.about.resize(rows);
  const std::string column =
      is_labelled_elsewhere || part.has_chosen_labels ? "" : options.label_column;
  auto described = described_in(part, {.label_column = column});
  if (!described) return fail(described);
  if (described->empty() && !column.empty()) {
    return fail(std::format("neither it nor a file beside it has a column {:?}", column),
                "leave out --label, or name a table with --labels");
  }
  if (described->empty()) return {};
  if (column.empty() && has_labels(part.about) && !stand_for(part.about, *described)) {
    for (const auto& [row, own] : std::views::zip(*described, part.about)) row.label = own.label;
  }
  part.about = *std::move(described);
  return {};
}

Result<> apply_label_table(std::span<Part> parts, const LoadOptions& options) {
  const auto has_keys = [](const Part& part) {
    return std::ranges::any_of(
        part.about, [](const About& row) { return !row.name.empty() || !row.hash.empty(); });
  };
  if (std::ranges::any_of(parts, has_keys) &&
      !is_one_of(".npy .dat", data::extension_of(options.label_table))) {
    const auto table = read_file(options.label_table).and_then([&](const Content& text) {
      return data::LabelTable::read(text, options.label_column);
    });
    if (const auto labelled = table ? label_by_key(parts, *table) : Result<>{}; !labelled)
      return labelled;
    if (table && std::ranges::any_of(parts, has_labels, &Part::about)) return {};
  }
  return label_in_order(parts, options);
}

}  // namespace malrefine::table
