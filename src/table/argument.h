// What a path on the command line stands for.
//
// A sample that passed for raw records could choose its own features. So within a folder or an
// archive, both name and content must say that a file holds features, and where there are
// executables, all such files are passed over.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unpacker.h"
#include "table/load.h"

namespace malrefine::table {

enum class Kind : std::uint8_t { samples, records, dat, numpy, parquet, delimited };

// Whether rows have to be worked out from it, and are not just read.
[[nodiscard]] constexpr bool is_extracted(Kind kind) { return kind <= Kind::records; }

struct Argument {
  std::string path;
  Kind kind = Kind::samples;
  std::vector<std::string> files;  // the path itself, or those to be read in a folder
  std::vector<std::string> notes;
  std::optional<Result<Content>> piped;  // what can be read only once

  [[nodiscard]] Result<Content> open(const std::string& file) const;
};

// EMBER's folder has both raw records and the vectors that were made of them.
enum class Prefers : std::uint8_t { vectors, records };

[[nodiscard]] std::vector<Argument> look_at(const std::vector<std::string>& paths,
                                            const LoadOptions& options, Prefers prefers);

// As `load` of the paths, but it throws std::system_error if a temporary file cannot be written.
[[nodiscard]] Result<Loaded> load(std::span<const Argument> arguments, const LoadOptions& options);

// The same, but the table may have no rows, or no labels.
[[nodiscard]] Result<Loaded> load_any(std::span<const Argument> arguments,
                                      const LoadOptions& options);

// What the folder of an unfinished output ends in.
inline constexpr std::string_view unfinished_suffix = ".unfinished";

[[nodiscard]] bool is_archive(const std::string& name, Bytes bytes);  // zip or tar
[[nodiscard]] bool is_named_as_records(std::string_view name);

// Whether a zip file is an Android or Java package, or an office document.
[[nodiscard]] bool is_package(const std::string& name, const Content& zip);

// The text of a table, which may be the only file of a zip archive.
[[nodiscard]] Unpacker text_of(const Content& content, const InputOptions& options);

}  // namespace malrefine::table
