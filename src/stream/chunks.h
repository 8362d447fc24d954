// A text file as pieces of whole lines, so that it can be parsed in parallel while it is unpacked,
// and is never in memory whole.
#pragma once

#include <string>

#include "base/unpacker.h"

namespace malrefine::stream {

struct Chunk {
  std::string text;
  std::size_t first_line = 1;
};

class ChunkReader {
 public:
  [[nodiscard]] static Result<ChunkReader> open(const Content& content);
  [[nodiscard]] static Result<ChunkReader> open(Unpacker unpacker, std::size_t max_line = SIZE_MAX);

  // The start of the file, before any chunk is taken. Its last line may be cut short.
  [[nodiscard]] std::string_view head() const { return pending_; }

  // Passes over lines of the head.
  void skip_lines(std::size_t count);

  [[nodiscard]] bool has_next() const { return more_ || !pending_.empty(); }
  [[nodiscard]] Result<Chunk> next();

 private:
  ChunkReader(Unpacker unpacker, std::size_t max_line)
      : unpacker_(std::move(unpacker)), max_line_(max_line) {}
  [[nodiscard]] Result<> decode();
  [[nodiscard]] Result<> read_more();

  Unpacker unpacker_;
  std::size_t max_line_;
  std::string pending_;
  std::size_t line_ = 1;
  bool more_ = true;
  bool ends_lines_with_cr_ = false;
};

// Whether the input is an opcode list, which is quick to tell.
[[nodiscard]] bool is_opcode_list(const Content& content);

}  // namespace malrefine::stream
