// The inputs of an extraction as pieces of work: a sample, or a megabyte of raw records. They are
// the same each time, so a place among them tells where a run stopped.
#pragma once

#include <span>

#include "base/zip.h"
#include "stream/chunks.h"
#include "table/argument.h"

namespace malrefine::table {

struct Place {
  std::uint64_t file = 0, piece = 0;
};

struct Piece {
  Place after;
  std::size_t argument = 0;
  std::string name;
  Result<Content> content;
  std::size_t first_line = 0;   // of raw records; 0 for a sample
  bool is_passed_over = false;  // in an archive of raw records, for being something else
};

class Pieces {
 public:
  Pieces(std::span<const Argument> arguments, const LoadOptions& options, Place from);

  [[nodiscard]] std::optional<Piece> next();

 private:
  [[nodiscard]] std::optional<Piece> next_in_file();
  [[nodiscard]] std::optional<Piece> start_file();
  [[nodiscard]] std::optional<Piece> as_sample(Input input);
  [[nodiscard]] std::optional<Piece> start_records(std::string name, Unpacker text);
  [[nodiscard]] std::optional<Piece> next_member();
  [[nodiscard]] Piece next_records(stream::ChunkReader& records);

  std::span<const Argument> arguments_;
  const LoadOptions& options_;
  Place from_, place_;
  std::size_t argument_ = 0, file_ = 0;  // the next to be opened
  std::uint64_t files_opened_ = 0;
  OpenZips zips_;
  std::optional<Unpacker> archive_;
  std::optional<stream::ChunkReader> records_;
  std::string archive_name_, records_name_;
};

}  // namespace malrefine::table
