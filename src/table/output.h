// The formats that `features` writes, and the last step of writing them.
#pragma once

#include "table/journal.h"

namespace malrefine::table {

struct Output {
  enum class Format : std::uint8_t { npy, dat, parquet, jsonl };

  Format format = Format::npy;
  std::string path;  // behind any symbolic link

  [[nodiscard]] static Result<Output> named(const std::string& path);

  // The output itself comes last.
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] std::string journal_folder() const;

  // What stands before the rows.
  [[nodiscard]] std::string header(std::size_t rows, std::size_t width) const;

  // Makes the files of the journal's rows, and moves them into place. Of `table`, only the
  // description is read. Returns notes.
  [[nodiscard]] std::vector<std::string> finish(Journal& journal, const Table& table) const;
};

}  // namespace malrefine::table
