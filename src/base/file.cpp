#include "base/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/text.h"

namespace malrefine {
namespace {

constexpr std::size_t max_bytes_held = 8 << 20;
constexpr std::size_t max_spooled_in_memory = 16 << 20;

struct Unmap {
  std::size_t size;
  void operator()(void* start) const { ::munmap(start, size); }
};

}  // namespace

std::optional<Content> map_descriptor(int descriptor, std::size_t size) {
  void* const mapping = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) return std::nullopt;
  return Content{.bytes = {static_cast<const std::byte*>(mapping), size},
                 .owner = {mapping, Unmap{size}}};
}

void Pass::advance(std::size_t bytes) {
  held_ += bytes;
  if (held_ < max_bytes_held) return;
  held_ = 0;
  // Memory that is not a file's would be wiped.
  if (const auto* mapping = std::get_deleter<Unmap>(content_.owner))
    ::madvise(const_cast<void*>(content_.owner.get()), mapping->size, MADV_DONTNEED);
}

File::File(std::string path, int descriptor)
    : path_(std::move(path)),
      stream_(descriptor < 0 ? nullptr : ::fdopen(descriptor, "r+"), std::fclose) {
  check(stream_ && ::fseeko(stream_.get(), 0, SEEK_END) == 0);
  size_ = ::ftello(stream_.get());
}

File::File(const std::string& path)
    : File(path, ::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666)) {}

File File::temporary() {
  const char* const set = std::getenv("TMPDIR");
  const std::string folder = set != nullptr && *set != '\0' ? set : "/tmp";
  std::string path = folder + "/malrefine-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) ::unlink(path.c_str());
  return {"a temporary file under " + folder + " (TMPDIR)", descriptor};
}

void File::check(bool succeeded) const {
  if (succeeded) return;
  const int code = errno;
  throw std::system_error(code, std::generic_category(), "cannot write " + printable(path_));
}

void File::append(Bytes bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) == 1);
  size_ += bytes.size();
}

void File::overwrite(std::uint64_t offset, Bytes bytes) {
  flush();
  const auto count =
      ::pwrite(::fileno(stream_.get()), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  check(std::cmp_equal(count, bytes.size()));
}

void File::cut_to(std::uint64_t size) {
  flush();
  check(::ftruncate(::fileno(stream_.get()), static_cast<off_t>(size)) == 0 &&
        ::fseeko(stream_.get(), 0, SEEK_END) == 0);
  size_ = size;
}

void File::flush() { check(std::fflush(stream_.get()) == 0); }

Content File::map() {
  flush();
  const auto content = map_descriptor(::fileno(stream_.get()), size_);
  check(content || size_ == 0);
  return content.value_or(Content{});
}

bool File::lock() {
  return ::flock(::fileno(stream_.get()), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void Spool::append(Bytes bytes) {
  if (!file_ && buffer_->size() + bytes.size() <= max_spooled_in_memory) {
    *buffer_ += as_text(bytes);
    return;
  }
  if (!file_) {
    file_ = File::temporary();
    file_->append(as_bytes(*std::exchange(buffer_, nullptr)));
  }
  file_->append(bytes);
}

Content Spool::content() {
  return file_ ? file_->map() : Content{.bytes = as_bytes(*buffer_), .owner = buffer_};
}

}  // namespace malrefine
