#include "stream/read.h"

#include <atomic>
#include <format>
#include <functional>

#include "base/lines.h"
#include "base/pipeline.h"
#include "prove/analysis.h"
#include "stream/list.h"
#include "stream/listing.h"

namespace malrefine::stream {
namespace {

using Samples = Result<std::vector<Sample>>;

// The first `limit` items that `parse` finds in the chunks.
template <class Item>
Result<std::vector<Item>> parse_chunks(
    ChunkReader& reader, std::size_t limit,
    const std::function<Result<std::vector<Item>>(const Chunk&)>& parse) {
  Result<std::vector<Item>> items;
  std::atomic<bool> is_done = false;
  bool is_readable = true;
  pipeline(
      [&]() -> std::optional<Result<Chunk>> {
        if (is_done || !is_readable || !reader.has_next()) return std::nullopt;
        auto chunk = reader.next();
        is_readable = chunk.has_value();
        return chunk;
      },
      [&](const Result<Chunk>& chunk) { return chunk.and_then(parse); },
      [&](Result<std::vector<Item>> part) {
        if (is_done) return;
        if (part && !items->empty()) {
          items->append_range(*part | std::views::as_rvalue);
        } else {
          items = std::move(part);
        }
        is_done = !items || items->size() >= limit;
      });
  if (items && items->size() > limit) items->resize(limit);
  return items;
}

Samples one_sample(Stream stream) {
  if (stream.tokens.empty())
    return fail("its stream is empty: it has no instructions, or none but proved junk",
                "see what `scan` finds in it");
  stream.tokens.shrink_to_fit();
  std::vector<Sample> samples;
  samples.push_back({stream.id, std::move(stream)});
  return samples;
}

Samples read_executable(const std::string& name, const Content& content,
                        const ReadOptions& options) {
  const prove::Wanted wanted{.proofs = options.code.without_proved || options.code.with_code};
  return prove::analyse(content, options.load, wanted)
      .and_then([&](const prove::Analysis& analysis) {
        return one_sample(stream_of(name, analysis, options.code));
      });
}

Samples read_table(const std::string& name, ChunkReader& reader, const Columns& columns,
                   std::size_t limit) {
  auto samples = parse_chunks<Sample>(reader, max_samples + 1, [&](const Chunk& chunk) {
    return read_rows(name, chunk, columns, limit);
  });
  if (samples && samples->size() > max_samples)
    return fail(std::format("it has over {} samples", max_samples), "split it into several files");
  return samples;
}

Samples read_text(const std::string& name, ChunkReader& reader, std::size_t limit) {
  const auto read_one = [&](const auto& parse) {
    return parse_chunks<Token>(reader, limit, parse).and_then([&](std::vector<Token> tokens) {
      return one_sample({.id = name, .tokens = std::move(tokens)});
    });
  };
  const auto listing = listing_in(reader.head());
  if (!listing) return fail(listing);
  if (const auto kind = *listing)
    return read_one([&](const Chunk& chunk) { return read_listing(chunk.text, *kind, limit); });
  if (reader.head().contains('\0')) {
    return fail("it is not a PE or ELF executable, a listing or an opcode list",
                "save text as UTF-8; for bare code, pass --raw x86 or --raw x64");
  }
  const auto layout = layout_of(reader.head());
  if (!layout) return fail(layout);
  reader.skip_lines(layout->title_lines);
  if (const auto& columns = layout->columns) return read_table(name, reader, *columns, limit);
  return read_one([&](const Chunk& chunk) { return read_words(chunk, limit); });
}

// An id may start with "MZ" too, but no text has a zero byte.
bool is_executable(std::string_view head) {
  return head.starts_with("\177ELF") || (head.starts_with("MZ") && head.contains('\0'));
}

}  // namespace

Samples read_samples(const std::string& name, const Content& content, const ReadOptions& options) {
  if (options.load.raw || is_executable(as_text(content.bytes).substr(0, 4096)))
    return read_executable(name, content, options);
  auto reader = ChunkReader::open(content);
  if (!reader) return fail(reader);
  const std::string_view head = reader->head();
  if (is_executable(head)) {
    return unpacked(content).and_then(
        [&](const Content& plain) { return read_executable(name, plain, options); });
  }
  if (head.size() > 512 && head.substr(257).starts_with("ustar"))
    return fail("it is a tar archive", "unpack it first, or use a zip archive");
  if (trimmed(head).empty()) return fail("the file is empty", "copy or extract the sample again");
  return read_text(name, *reader, options.code.max_length);
}

}  // namespace malrefine::stream
