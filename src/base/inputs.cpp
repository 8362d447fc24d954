#include "base/inputs.h"

#include <algorithm>
#include <filesystem>

#include "base/zip.h"

namespace malrefine {
namespace {

namespace fs = std::filesystem;

// Adds the files under `folder`, and the folders that cannot be listed. Links to folders could
// loop and FIFOs and devices could block, so all three are passed over.
void list_files(const fs::path& folder, std::vector<std::string>& paths) {
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    std::error_code unknown;
    if (!it->is_symlink(unknown) && it->is_directory(unknown)) {
      list_files(it->path(), paths);
    } else if (it->is_regular_file(unknown) || unknown) {
      paths.push_back(it->path());
    }
  }
  if (error) paths.push_back(folder);
}

}  // namespace

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> paths;
  list_files(folder, paths);
  std::ranges::sort(paths);
  return paths;
}

struct InputReader::State {
  OpenZips archives;
  std::vector<std::string> arguments;  // both lists have the next one last
  std::vector<std::string> files;

  // The next file or member, which may itself be an archive.
  std::optional<Input> next() {
    if (auto member = archives.next()) return member;
    if (files.empty()) {
      if (arguments.empty()) return std::nullopt;
      const auto argument = take_last(arguments);
      if (std::error_code error; argument == "-" || !fs::is_directory(argument, error))
        return Input{argument, read_file(argument)};
      files = files_under(argument);
      if (files.empty())
        return Input{argument, fail("the folder holds no files", "check that it is the one")};
      std::ranges::reverse(files);
    }
    const auto path = take_last(files);
    return Input{path, read_file(path)};
  }

  static std::string take_last(std::vector<std::string>& paths) {
    auto path = std::move(paths.back());
    paths.pop_back();
    return path;
  }
};

InputReader::InputReader(std::vector<std::string> arguments, InputOptions options)
    : state_(std::make_unique<State>(OpenZips(std::move(options.password)), std::move(arguments))) {
  std::ranges::reverse(state_->arguments);
}

InputReader::~InputReader() = default;

std::optional<Input> InputReader::next() {
  while (auto input = state_->next()) {
    if (!input->content || !is_zip(input->content->bytes)) return input;
    if (const auto opened = state_->archives.open(input->name, *input->content); !opened)
      return Input{input->name, fail(opened)};
  }
  return std::nullopt;
}

}  // namespace malrefine
