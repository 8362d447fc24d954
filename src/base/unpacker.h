// The bytes of a file that may be compressed with gzip, xz, bzip2 or zstd, a piece at a time, so
// that a large text never has to be in memory whole. The limits are those of zip archives.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/inputs.h"

namespace malrefine {

// What is streamed takes time and disk, but no memory, so it may unpack to far more.
enum class Use : std::uint8_t { held, streamed };
inline constexpr std::uint64_t max_streamed_expansion = 1000;
inline constexpr std::uint64_t min_streamed_allowance = std::uint64_t{4} << 30;

// What a file of that size may unpack to, and the error for one that does not keep to it.
[[nodiscard]] std::uint64_t limit_for(std::uint64_t size, Use use);
[[nodiscard]] std::unexpected<Error> too_large(std::uint64_t limit);

// Copies share their place in the file.
class Unpacker {
 public:
  explicit Unpacker(Content content, Use use = Use::held);

  // A zip archive, or a tar archive that may be compressed, to be streamed member by member.
  [[nodiscard]] static Unpacker of_archive(Content content, const std::string& password);

  // Goes to the next file in an archive and gives its name, which is empty at the end.
  [[nodiscard]] Result<std::string> next_member();

  // Appends the next `size` bytes, or all that are left, and tells whether there may be more.
  [[nodiscard]] Result<bool> append_to(std::string& out, std::size_t size);

  // All that is left. A plain file is not copied.
  [[nodiscard]] Result<Content> rest();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

[[nodiscard]] bool is_compressed(Bytes bytes);

// All of the bytes. A plain file is not copied.
[[nodiscard]] Result<Content> unpacked(const Content& content);

}  // namespace malrefine
