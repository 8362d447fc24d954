// Regular files are mapped, so that only the pages in use are read. Anything else (a pipe, a
// terminal, a file under /proc) is read to its end or to the size limit.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <system_error>

#include "base/file.h"
#include "base/host.h"
#include "base/inputs.h"

namespace malrefine {
namespace {

std::unexpected<Error> unreadable(int code) {
  return fail(
      "cannot read it: " + std::generic_category().message(code),
      code == EISDIR ? "name a file inside the folder" : "check the path and its permissions");
}

std::unexpected<Error> over_input_limit() {
  return fail(std::format("it is larger than the limit of {} MiB", max_input_size >> 20),
              "cut off appended data, or extract the code and pass --raw");
}

// Calls `take` with each piece, which tells whether more is welcome.
Result<> read_pieces(int descriptor, const auto& take) {
  std::string chunk(std::size_t{1} << 16, '\0');
  while (const auto count = ::read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return unreadable(errno);
    if (!take(std::string_view(chunk).substr(0, count))) return over_input_limit();
  }
  return {};
}

Result<Content> read_stream(int descriptor) {
  const auto buffer = std::make_shared<std::string>();
  const auto take = [&](std::string_view piece) {
    const bool fits = buffer->size() + piece.size() <= max_input_size;
    if (fits) *buffer += piece;
    return fits;
  };
  return read_pieces(descriptor, take).transform([&] {
    return Content{.bytes = as_bytes(*buffer), .owner = buffer};
  });
}

Result<Content> read_large_stream(int descriptor) {
  Spool spool;
  bool is_json = false;
  const auto take = [&](std::string_view piece) {
    if (spool.size() == 0) is_json = piece.starts_with('{');
    spool.append(as_bytes(piece));
    return is_json || spool.size() <= max_input_size;
  };
  return read_pieces(descriptor, take).transform([&] { return spool.content(); });
}

Result<Content> read_descriptor(int descriptor, bool may_be_large) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) return unreadable(errno);
  // Standard input may be a file of which someone has read a part already.
  if (S_ISREG(status.st_mode) && ::lseek(descriptor, 0, SEEK_CUR) == 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > max_input_size && !may_be_large) return over_input_limit();
    if (auto content = map_descriptor(descriptor, size)) return *std::move(content);
  }
  return may_be_large ? read_large_stream(descriptor) : read_stream(descriptor);
}

Result<Content> read_path(const std::string& path, bool may_be_large) {
  if (auto lent = current_host() != nullptr ? current_host()->file(path) : std::nullopt) {
    if (lent->bytes.size() > max_input_size && !may_be_large) return over_input_limit();
    return *std::move(lent);
  }
  if (path == "-") return read_descriptor(STDIN_FILENO, may_be_large);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) return unreadable(errno);
  auto content = read_descriptor(descriptor, may_be_large);
  ::close(descriptor);
  return content;
}

}  // namespace

Result<Content> read_file(const std::string& path) { return read_path(path, false); }

Result<Content> read_large_file(const std::string& path) { return read_path(path, true); }

}  // namespace malrefine
