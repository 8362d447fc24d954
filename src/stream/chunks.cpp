#include "stream/chunks.h"

#include <format>

#include "base/encoding.h"
#include "base/lines.h"
#include "stream/list_layout.h"

namespace malrefine::stream {
namespace {

constexpr std::size_t chunk_size = 1 << 20;

}  // namespace

Result<ChunkReader> ChunkReader::open(const Content& content) { return open(Unpacker(content)); }

Result<ChunkReader> ChunkReader::open(Unpacker unpacker, std::size_t max_line) {
  ChunkReader reader(std::move(unpacker), max_line);
  auto read = reader.read_more();
  if (read && is_utf16(as_bytes(reader.head()))) read = reader.decode();
  if (!read) return fail(read);
  std::string& head = reader.pending_;
  if (head.starts_with(utf8_mark)) head.erase(0, utf8_mark.size());
  reader.ends_lines_with_cr_ = !head.contains('\n') && trimmed(head).contains('\r');
  if (reader.ends_lines_with_cr_) std::ranges::replace(head, '\r', '\n');
  return reader;
}

Result<> ChunkReader::decode() {
  while (more_) {
    if (pending_.size() > max_input_size)
      return fail("it is UTF-16 text of more than 1 GiB", "save it as UTF-8");
    if (const auto read = read_more(); !read) return read;
  }
  return decoded_text({as_bytes(pending_)}).and_then([&](const Content& text) {
    *this = ChunkReader(Unpacker(text), max_line_);
    return read_more();
  });
}

Result<> ChunkReader::read_more() {
  const std::size_t old = pending_.size();
  return unpacker_.append_to(pending_, chunk_size).transform([&](bool more) {
    more_ = more;
    if (ends_lines_with_cr_) std::ranges::replace(std::span(pending_).subspan(old), '\r', '\n');
  });
}

void ChunkReader::skip_lines(std::size_t count) {
  std::string_view rest = pending_;
  for (; count > 0; --count, ++line_) take_until(rest, '\n');
  pending_.erase(0, pending_.size() - rest.size());
}

Result<Chunk> ChunkReader::next() {
  for (std::size_t searched = 0; more_ && pending_.find('\n', searched) == std::string::npos;) {
    searched = pending_.size();
    if (searched > max_line_) {
      return fail(std::format("line {} is longer than {} MiB", line_, max_line_ >> 20),
                  "check that it is the right file");
    }
    if (const auto read = read_more(); !read) return fail(read);
  }
  const std::size_t end = more_ ? pending_.rfind('\n') + 1 : pending_.size();
  Chunk chunk{.text = std::exchange(pending_, pending_.substr(end)), .first_line = line_};
  chunk.text.resize(end);
  for (std::string_view rest = chunk.text; !rest.empty(); ++line_) take_until(rest, '\n');
  return chunk;
}

bool is_opcode_list(const Content& content) {
  const auto reader = ChunkReader::open(content);
  return reader && layout_of(reader->head());
}

}  // namespace malrefine::stream
