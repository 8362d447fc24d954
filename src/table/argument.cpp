#include "table/argument.h"

#include <filesystem>
#include <format>
#include <ranges>
#include <set>

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/zip.h"
#include "data/source.h"
#include "stream/chunks.h"
#include "table/beside.h"
#include "table/cells.h"

namespace malrefine::table {
namespace {

namespace fs = std::filesystem;
using data::extension_of;
using stream::ChunkReader;

bool starts_as_program(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  const auto signature =
      read_le<std::uint32_t>(bytes, read_le<std::uint32_t>(bytes, 60).value_or(0));
  return (text.starts_with("MZ") && signature == 0x4550) || text.starts_with("\177ELF") ||
         text.starts_with("%PDF-");
}

std::string head_of(Unpacker text) {
  const auto reader = ChunkReader::open(std::move(text));
  return std::string(reader ? reader->head() : "");
}

bool looks_like_records(std::string_view head) {
  const auto starts_object = [](std::string_view line) { return trimmed(line).starts_with('{'); };
  return !head.contains('\0') && head.contains("\"histogram\"") &&
         head.contains("\"byteentropy\"") &&
         std::ranges::any_of(first_lines(head, 20), starts_object);
}

// The files of a zip archive, as far as its directory can be read.
std::vector<std::string> names_in(const Content& zip) {
  std::vector<std::string> names;
  Unpacker archive = Unpacker::of_archive(zip, "");
  while (names.size() < max_zip_members) {
    std::string name = archive.next_member().value_or("");
    if (name.empty()) break;
    if (!data::is_clutter(name)) names.push_back(std::move(name));
  }
  return names;
}

// A tar archive has no directory, so only its first files are looked at.
bool has_records(const Content& content, const InputOptions& options) {
  Unpacker archive = Unpacker::of_archive(content, options.password);
  for (std::size_t others = 0; others < 8; ++others) {
    const std::string name = archive.next_member().value_or("");
    if (name.empty()) break;
    if (is_named_as_records(name) && looks_like_records(head_of(archive))) return true;
  }
  return false;
}

bool is_program_named(const std::string& name) {
  return is_one_of(".exe .dll .sys .bin .elf .apk .pdf", extension_of(name));
}

Kind kind_of_archive(const std::string& name, const Content& content, const InputOptions& options) {
  const auto names = is_zip(content.bytes) ? names_in(content) : std::vector<std::string>{};
  if (std::ranges::any_of(names, is_program_named)) return Kind::samples;
  const auto is_array = [](const std::string& member) { return member.ends_with(".npy"); };
  if (extension_of(name) == ".npz" || (!names.empty() && std::ranges::all_of(names, is_array)))
    return Kind::numpy;
  if (names.size() == 1 && is_one_of(".csv .tsv", extension_of(names[0]))) return Kind::delimited;
  return has_records(content, options) ? Kind::records : Kind::samples;
}

bool exists(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool is_y_file(const std::string& path) {
  const std::string name = lower_case(fs::path(path).stem().native());
  return name == "y" || name.starts_with("y_") || name.ends_with("_y");
}

// Samples are often called .dat too.
bool is_dat(const std::string& path, std::size_t size) {
  return extension_of(path) == ".dat" &&
         (is_named_x(path) || is_y_file(path) || exists(y_name_for(path)) ||
          has_rows_of(ember::Version::v2, size) || has_rows_of(ember::Version::v3, size));
}

// Of a file that the user named, either the name or the content may tell.
Kind kind_of(const std::string& path, const Content& content, const InputOptions& options) {
  const std::string extension = extension_of(path);
  const std::string_view start = as_text(content.bytes);
  if (starts_as_program(content.bytes)) return Kind::samples;
  if (is_dat(path, start.size())) return Kind::dat;
  if (is_archive(path, content.bytes)) return kind_of_archive(path, content, options);
  if (start.starts_with("\x93NUMPY") || is_one_of(".npy .npz", extension)) return Kind::numpy;
  if (start.starts_with("PAR1") || extension == ".parquet") return Kind::parquet;
  const std::string head = head_of(Unpacker(content));
  if (is_one_of(".jsonl .ndjson", extension) || looks_like_records(head)) return Kind::records;
  return is_one_of(".csv .tsv", extension) || looks_delimited(head) ? Kind::delimited
                                                                    : Kind::samples;
}

Kind kind_in_folder(const std::string& path, const InputOptions& options) {
  const std::string extension = extension_of(path);
  if (is_one_of(".csv .tsv", extension)) return Kind::delimited;
  if (!is_one_of(".dat .npy .npz .parquet .zip .tar .tgz .tbz2", extension) &&
      !is_named_as_records(path))
    return Kind::samples;
  const auto content = read_large_file(path);
  const Kind kind = content ? kind_of(path, *content, options) : Kind::samples;
  if (kind == Kind::records && !is_archive(path, content->bytes))
    return looks_like_records(head_of(Unpacker(*content))) ? kind : Kind::samples;
  return kind == Kind::delimited ? Kind::samples : kind;
}

bool is_surely_sample(const std::string& path) {
  const auto content = read_large_file(path);
  return content && (as_text(content->bytes).starts_with("MZ") ||
                     starts_as_program(content->bytes) || is_zip(content->bytes));
}

using FilesByKind = std::array<std::vector<std::string>, 6>;

// A data set comes with a few other files, such as a model or a README.
Kind kind_of_folder(const FilesByKind& files, Prefers prefers) {
  const auto& others = files[std::to_underlying(Kind::samples)];
  const Kind first = prefers == Prefers::records ? Kind::records : Kind::dat;
  for (const Kind kind :
       {first, Kind::dat, Kind::records, Kind::parquet, Kind::numpy, Kind::delimited}) {
    const std::size_t count = files[std::to_underlying(kind)].size();
    if (count == 0) continue;
    const bool has_few_others = others.size() <= (kind == Kind::delimited ? 0 : 3 * count);
    return has_few_others && std::ranges::none_of(others, is_surely_sample) ? kind : Kind::samples;
  }
  return Kind::samples;
}

// They are read with the matrix that they belong to.
bool is_companion(const std::string& path) {
  return path.ends_with(".npy.csv") || path.ends_with(".dat.csv") ||

         (is_y_file(path) && is_one_of(".npy .dat", extension_of(path)));
}

void look_into(Argument& folder, const LoadOptions& options, Prefers prefers) {
  FilesByKind files;
  std::vector<std::string> passed_over, companions;
  for (std::string& path : files_under(folder.path)) {
    const std::string_view below = std::string_view(path).substr(folder.path.size());
    if (below.contains(std::string(unfinished_suffix) + '/') && data::is_clutter(below)) continue;
    if (data::is_clutter(below)) {
      passed_over.push_back(std::move(path));
      continue;
    }
    const Kind kind = options.only_samples ? Kind::samples : kind_in_folder(path, options.inputs);
    const bool is_apart = kind != Kind::samples && is_companion(path);
    (is_apart ? companions : files[std::to_underlying(kind)]).push_back(std::move(path));
  }
  folder.kind = kind_of_folder(files, prefers);
  folder.files = std::move(files[std::to_underlying(folder.kind)]);
  auto& texts = files[std::to_underlying(Kind::delimited)];
  if (folder.kind == Kind::samples) {
    folder.files.append_range(std::exchange(texts, {}));
    std::ranges::sort(folder.files);
    passed_over.append_range(companions);
  } else {
    std::erase_if(texts, [](const std::string& path) { return path.ends_with("metadata.csv"); });
    put_in_subset_order(folder.files);
  }
  passed_over.append_range(files | std::views::join);
  if (!passed_over.empty()) {
    folder.notes.push_back(std::format("read as {}, without {}",
                                       folder.kind == Kind::samples ? "samples" : "features",
                                       listed(passed_over, 5)));
  }
}

Argument argument_at(const std::string& path, const LoadOptions& options, Prefers prefers) {
  Argument argument{.path = path, .files = {path}};
  if (std::error_code error; path != "-" && fs::is_directory(path, error)) {
    look_into(argument, options, prefers);
    return argument;
  }
  const auto content = read_large_file(path);
  if (path == "-" || !exists(path)) argument.piped = content;
  if (content && !options.only_samples) argument.kind = kind_of(path, *content, options.inputs);
  return argument;
}

}  // namespace

Result<Content> Argument::open(const std::string& file) const {
  return piped ? *piped : read_large_file(file);
}

std::vector<Argument> look_at(const std::vector<std::string>& paths, const LoadOptions& options,
                              Prefers prefers) {
  std::vector<Argument> arguments(paths.size());
  std::ranges::transform(paths, arguments.begin(), [&](const std::string& path) {
    return argument_at(path, options, prefers);
  });
  // With `X.npy y.npy`, or `*.dat`, the labels are read with their matrix.
  std::set<std::string> companions;
  for (const Argument& argument : arguments) {
    if (argument.kind == Kind::dat || argument.kind == Kind::numpy)
      companions.insert({y_name_for(argument.path), index_name_for(argument.path)});
  }
  std::erase_if(arguments,
                [&](const Argument& argument) { return companions.contains(argument.path); });
  return arguments;
}

bool is_table(const std::string& path) {
  std::error_code error;
  const bool can_be_read_again = path != "-" && (exists(path) || fs::is_directory(path, error));
  return can_be_read_again && argument_at(path, {}, Prefers::vectors).kind != Kind::samples;
}

bool is_archive(const std::string& name, Bytes bytes) {
  return is_zip(bytes) || is_one_of(".tar .tgz .tbz2", extension_of(name));
}

bool is_named_as_records(std::string_view name) {
  return is_one_of(".jsonl .ndjson .json", extension_of(name));
}

bool is_package(const std::string& name, const Content& zip) {
  const auto marks_package = [](const std::string& member) {
    return is_one_of("AndroidManifest.xml META-INF/MANIFEST.MF [Content_Types].xml mimetype",
                     member);
  };
  return is_one_of(".apk .jar", extension_of(name)) ||
         std::ranges::any_of(names_in(zip), marks_package);
}

Unpacker text_of(const Content& content, const InputOptions& options) {
  if (!is_zip(content.bytes)) return Unpacker(content, Use::streamed);
  Unpacker archive = Unpacker::of_archive(content, options.password);
  while (data::is_clutter(archive.next_member().value_or(""))) {
  }
  return archive;
}

}  // namespace malrefine::table
