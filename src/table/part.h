// What one file of a table holds, and the readers of each format. `load` puts the parts together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/unpacker.h"
#include "table/load.h"

namespace malrefine::table {

// What is known of a row beside its numbers. Any of it may be empty.
struct About {
  std::string name, hash, label, damage;
};

struct Part {
  std::string path;
  Rows rows;
  std::vector<std::string> columns;  // empty if the file does not name them
  std::vector<About> about;          // one for each row
  bool has_chosen_labels = false;    // a .npz archive has the array that --label names
  std::optional<ember::Dialect> dialect;
  std::vector<std::string> notes;
  std::vector<data::Problem> problems;
};

inline constexpr std::size_t max_columns = 100'000;
inline constexpr const char* dialect_key = "ember_dialect";  // in the metadata of a Parquet file

// The owner of the bytes keeps the rows alive.
[[nodiscard]] Rows rows_in(const Content& floats, std::size_t width);

void append(Rows& rows, const Rows& more);

// CSV and its like. If only `about` is wanted, the table needs no numbers.
enum class Wants : std::uint8_t { features, about };
[[nodiscard]] Result<Part> read_delimited(Unpacker text, const LoadOptions& options, Wants wants);
[[nodiscard]] bool looks_delimited(std::string_view head);

[[nodiscard]] Result<Part> read_parquet(const Content& content, const LoadOptions& options);

// A .npy file, which may be compressed, or a .npz archive.
[[nodiscard]] Result<Part> read_numpy(const Content& content, const LoadOptions& options);
[[nodiscard]] Result<std::vector<About>> read_numpy_labels(const Content& content);

// Of a matrix of float32. Its length does not depend on the numbers.
[[nodiscard]] std::string npy_header(std::size_t rows, std::size_t width);

// `y` is empty if there is no such file.
[[nodiscard]] Result<Part> read_dat(const Content& x, Bytes y, const LoadOptions& options);

}  // namespace malrefine::table
