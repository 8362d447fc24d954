// Where `clean` and `restore` put their copies: in one file, or in a folder that mirrors the input.
//
// Names in an archive are an attacker's choice. Nothing is ever written outside the output folder,
// over an input, or over another copy.
#pragma once

#include <deque>
#include <filesystem>
#include <set>

#include "cli/options.h"

namespace malrefine::cli {

class Copies {
 public:
  // Throws CLI::ValidationError if an output would replace the input, or lie inside it.
  Copies(const Sources& sources, std::string output, const std::string& undo_file);

  [[nodiscard]] std::optional<Input> next_input();

  // The name of an input's copy within the output folder.
  [[nodiscard]] std::string relative_name(const std::string& input) const;
  [[nodiscard]] std::string path_for(const std::string& input) const;

  // Not for several threads at once.
  [[nodiscard]] Result<> write(const std::string& input, Bytes bytes);

 private:
  [[nodiscard]] bool is_protected(const std::filesystem::path& path) const;

  std::string source_, output_;
  InputReader reader_;
  std::deque<Input> read_ahead_;
  bool to_folder_ = false;
  std::filesystem::path resolved_source_;
  std::set<std::filesystem::path> linked_inputs_, taken_;
};

}  // namespace malrefine::cli
