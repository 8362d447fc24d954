// Turns the INPUT arguments of a command (files, folders, zip archives, `-`) into named contents.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"

namespace malrefine {

inline constexpr std::uint64_t max_input_size = std::uint64_t{1} << 30;

// Read-only bytes, and whatever keeps them alive: a mapping or a buffer.
struct Content {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

// The whole of one file, or of standard input for `-`.
[[nodiscard]] Result<Content> read_file(const std::string& path);

// The files that a folder stands for, sorted.
[[nodiscard]] std::vector<std::string> files_under(const std::string& folder);

struct Input {
  std::string name;  // the path; for a member of an archive, `archive.zip!member`
  Result<Content> content;
};

struct InputOptions {
  std::string password = "infected";
};

// Yields inputs one at a time, so that memory does not grow with their number. The order is that
// of the arguments, then of sorted paths in a folder, then of the members in an archive.
class InputReader {
 public:
  InputReader(std::vector<std::string> arguments, InputOptions options);
  ~InputReader();

  [[nodiscard]] std::optional<Input> next();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace malrefine
