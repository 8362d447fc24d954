// Files that may be far larger than memory: mapped for reading, and written a piece at a time.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "base/inputs.h"

namespace malrefine {

// As `read_file`, but a regular file may have any size, and so may a pipe that carries JSON lines.
[[nodiscard]] Result<Content> read_large_file(const std::string& path);

// The first `size` bytes of an open file; nothing if it cannot be mapped.
[[nodiscard]] std::optional<Content> map_descriptor(int descriptor, std::size_t size);

// The pages of a mapping count as the program's memory once they are read. This gives them back
// now and then, so that one pass over a file needs little. They can still be read afterwards.
class Pass {
 public:
  explicit Pass(Content content) : content_(std::move(content)) {}
  void advance(std::size_t bytes);

 private:
  Content content_;
  std::size_t held_ = 0;
};

// A full disk ends the command, so all of these throw std::system_error.
class File {
 public:
  // Opens or creates it, to append. A symbolic link is refused.
  explicit File(const std::string& path);

  // Under TMPDIR and without a name, so that nothing is left whichever way the program ends.
  [[nodiscard]] static File temporary();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return size_; }

  void append(Bytes bytes);
  void overwrite(std::uint64_t offset, Bytes bytes);
  void cut_to(std::uint64_t size);
  void flush();
  [[nodiscard]] Content map();

  // False if another process has the lock, which ends with the process.
  [[nodiscard]] bool lock();

 private:
  File(std::string path, int descriptor);
  void check(bool succeeded) const;

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::uint64_t size_ = 0;
};

// Collects bytes in memory while they are few, and else in a temporary file.
class Spool {
 public:
  void append(Bytes bytes);
  [[nodiscard]] std::uint64_t size() const { return file_ ? file_->size() : buffer_->size(); }
  [[nodiscard]] Content content();

 private:
  std::shared_ptr<std::string> buffer_ = std::make_shared<std::string>();
  std::optional<File> file_;
};

}  // namespace malrefine
