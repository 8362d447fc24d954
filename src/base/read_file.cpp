// Regular files are mapped, so that only the pages in use are read. Anything else (a pipe, a
// terminal, a file under /proc) is read to its end or to the size limit.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <format>
#include <system_error>

#include "base/inputs.h"

namespace malrefine {
namespace {

std::unexpected<Error> unreadable(int code) {
  return fail(
      "cannot read it: " + std::generic_category().message(code),
      code == EISDIR ? "name a file inside the folder" : "check the path and its permissions");
}

std::unexpected<Error> too_large() {
  return fail(std::format("it is larger than the limit of {} MiB", max_input_size >> 20),
              "cut off appended data, or extract the code and pass --raw");
}

Result<Content> read_stream(int descriptor) {
  const auto buffer = std::make_shared<std::string>();
  std::string chunk(std::size_t{1} << 16, '\0');
  while (const auto count = ::read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return unreadable(errno);
    if (buffer->size() + count > max_input_size) return too_large();
    buffer->append(chunk, 0, count);
  }
  return Content{.bytes = as_bytes(*buffer), .owner = buffer};
}

Result<Content> read_descriptor(int descriptor) {
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) return unreadable(errno);
  // Standard input may be a file of which someone has read a part already.
  if (!S_ISREG(status.st_mode) || ::lseek(descriptor, 0, SEEK_CUR) != 0)
    return read_stream(descriptor);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > max_input_size) return too_large();
  void* const mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) return read_stream(descriptor);
  return Content{.bytes = {static_cast<const std::byte*>(mapping), size},
                 .owner = {mapping, [size](void* start) { ::munmap(start, size); }}};
}

}  // namespace

Result<Content> read_file(const std::string& path) {
  if (path == "-") return read_descriptor(STDIN_FILENO);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) return unreadable(errno);
  auto content = read_descriptor(descriptor);
  ::close(descriptor);
  return content;
}

}  // namespace malrefine
