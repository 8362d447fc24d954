#include "base/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <random>
#include <system_error>

namespace malrefine {
namespace {

namespace fs = std::filesystem;

constexpr int max_links = 40;  // as in Linux

// These return an errno value, or 0. The first also closes the descriptor.
int write_all(int descriptor, Bytes bytes) {
  if (descriptor < 0) return errno;
  int code = 0;
  while (!bytes.empty() && code == 0) {
    const auto count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) bytes = bytes.subspan(count);
    if (count < 0 && errno != EINTR) code = errno;
  }
  return ::close(descriptor) != 0 && code == 0 ? errno : code;
}

int replace(const fs::path& path, Bytes bytes, fs::perms permissions) {
  const auto temporary =
      path.parent_path() / std::format(".malrefine-{}-{:08x}", ::getpid(), std::random_device{}());
  const int descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                static_cast<mode_t>(permissions));
  if (descriptor < 0) return errno;
  int code = write_all(descriptor, bytes);
  if (code == 0 && ::rename(temporary.c_str(), path.c_str()) != 0) code = errno;
  if (code != 0) ::unlink(temporary.c_str());
  return code;
}

// A link stays and the file behind it is replaced. A device or a pipe is written to, and so is a
// link under /proc, such as the one behind /dev/stdout: it stands for a file that is open already.
int write_through_links(fs::path path, Bytes bytes, fs::perms permissions) {
  for (int links = 0; links < max_links; ++links) {
    std::error_code error;
    const auto status = fs::symlink_status(path, error);
    if (!fs::exists(status) || fs::is_regular_file(status))
      return replace(path, bytes, permissions);
    if (!fs::is_symlink(status))
      return write_all(::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY), bytes);
    if (fs::equivalent(path.parent_path(), "/proc/self/fd", error))
      return write_all(::dup(std::stoi(path.filename())), bytes);
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return ELOOP;
}

}  // namespace

Result<> write_atomically(const std::string& path, Bytes bytes, fs::perms permissions) {
  const int code = write_through_links(path, bytes, permissions);
  if (code == 0) return {};
  return fail("cannot write it: " + std::generic_category().message(code),
              "name a file in a folder that exists, is writable and has room");
}

Result<> make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return {};
  return fail(std::format("cannot make the folder {:?}: {}", path, error.message()),
              "choose another for -o");
}

}  // namespace malrefine
