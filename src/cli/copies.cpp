#include "cli/copies.h"

#include <unistd.h>

#include "base/output.h"
#include "base/text.h"

namespace malrefine::cli {
namespace {

namespace fs = std::filesystem;

// Follows links as far as the path exists.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : whole.has_filename() ? whole : whole.parent_path();
}

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

// A copy of an executable file is executable, but never set-uid. A member of an archive is neither.
fs::perms permissions_like(const std::string& input) {
  std::error_code error;
  const fs::file_status status = fs::status(input, error);
  if (input == "-" || !fs::is_regular_file(status)) return static_cast<fs::perms>(0666);
  return (status.permissions() & fs::perms::all) | fs::perms::owner_write;
}

}  // namespace

Copies::Copies(const Sources& sources, std::string output, const std::string& undo_file)
    : source_(sources.arguments.front()),
      output_(std::move(output)),
      reader_(sources.arguments, sources.options),
      resolved_source_(resolved(source_ == "-" ? "/dev/stdin" : source_)) {
  if (is_folder(source_)) {
    for (const std::string& file : files_under(source_))
      if (std::error_code error; fs::is_symlink(file, error)) linked_inputs_.insert(resolved(file));
  }
  if (output_ == "-" && ::isatty(STDOUT_FILENO) != 0)
    throw CLI::ValidationError(
        "--output", "an executable would garble the terminal; redirect the output, or name a file");
  if (output_ == "-") output_ = "/dev/stdout";
  if (is_protected(output_))
    throw CLI::ValidationError("--output",
                               "inputs are never changed; name a place outside the input");
  if (!undo_file.empty()) {
    taken_.insert(resolved(undo_file));
    if (is_protected(undo_file) || taken_.contains(resolved(output_)))
      throw CLI::ValidationError("--undo",
                                 "it must differ from the output, and lie outside the input");
  }
  for (int i = 0; i < 2; ++i)
    if (auto input = reader_.next()) read_ahead_.push_back(std::move(*input));
  to_folder_ =
      read_ahead_.size() > 1 || is_folder(source_) || is_folder(output_) || output_.ends_with('/');
}

bool Copies::is_protected(const fs::path& path) const {
  std::error_code error;
  if (!fs::is_regular_file(resolved_source_, error) && !is_folder(resolved_source_)) return false;
  const fs::path place = resolved(path);
  return linked_inputs_.contains(place) ||
         std::ranges::mismatch(resolved_source_, place).in1 == resolved_source_.end();
}

std::optional<Input> Copies::next_input() {
  if (read_ahead_.empty()) return reader_.next();
  Input input = std::move(read_ahead_.front());
  read_ahead_.pop_front();
  return input;
}

std::string Copies::relative_name(const std::string& input) const {
  if (!to_folder_) return fs::path(output_).filename();
  if (input == source_) return source_ == "-" ? "stdin" : fs::path(input).filename();
  std::string_view inside = std::string_view(input).substr(source_.size());
  if (!is_folder(source_)) inside.remove_prefix(1);  // the `!` after an archive
  fs::path name;
  for (const fs::path& step : fs::path(inside).relative_path())
    name /= step == ".." || step == "." || step.empty() ? "_" : step;
  return name.empty() ? "_" : name;
}

std::string Copies::path_for(const std::string& input) const {
  return to_folder_ ? (fs::path(output_) / relative_name(input)).string() : output_;
}

Result<> Copies::write(const std::string& input, Bytes bytes) {
  const std::string path = path_for(input);
  std::error_code error;
  if (to_folder_) {
    if (is_protected(path) || !taken_.insert(resolved(path)).second)
      return fail(
          std::format("its copy {} would replace an input or another output", printable(path)),
          "give this file by itself, with another --output");
    fs::create_directories(fs::path(path).parent_path(), error);
  }
  return write_atomically(path, bytes, permissions_like(input)).transform_error([&](Error cause) {
    cause.cause = std::format("{}: {}", printable(path), cause.cause);
    return cause;
  });
}

}  // namespace malrefine::cli
