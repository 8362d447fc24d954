#include "base/unpacker.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <format>

#include "base/file.h"
#include "base/zip.h"

namespace malrefine {
namespace {

int filter_for(Bytes bytes) {
  const std::string_view text = as_text(bytes);
  if (text.starts_with("\x1f\x8b")) return ARCHIVE_FILTER_GZIP;
  if (text.starts_with("\3757zXZ")) return ARCHIVE_FILTER_XZ;
  if (text.starts_with("\x28\xb5\x2f\xfd")) return ARCHIVE_FILTER_ZSTD;
  // Text may start with "BZh" too, so the mark of the first block, or of the end, must follow.
  const bool is_bzip2 = text.starts_with("BZh") && text.size() >= 10 &&
                        (text.substr(4, 6) == "1AY&SY" || text.substr(4, 6) == "\x17rE8P\x90");
  return is_bzip2 ? ARCHIVE_FILTER_BZIP2 : ARCHIVE_FILTER_NONE;
}

std::unexpected<Error> damaged() {
  return fail("the compressed file is empty, truncated or damaged", "copy it again");
}

}  // namespace

std::uint64_t limit_for(std::uint64_t size, Use use) {
  return use == Use::held ? std::clamp(max_zip_expansion * size, min_zip_allowance, max_input_size)
                          : std::max(max_streamed_expansion * size, min_streamed_allowance);
}

std::unexpected<Error> too_large(std::uint64_t limit) {
  return fail(std::format("it unpacks to more than the limit of {} MiB", limit >> 20),
              "it may be a bomb; if you trust it, unpack it first, and split it if need be");
}

bool is_compressed(Bytes bytes) { return filter_for(bytes) != ARCHIVE_FILTER_NONE; }

struct Unpacker::State {
  Content content;
  Use use;
  Pass pass{content};
  std::uint64_t limit = limit_for(content.bytes.size(), use);
  std::unique_ptr<archive, int (*)(archive*)> reader{nullptr, archive_read_free};  // none if plain
  bool opened = false;
  std::uint64_t position = 0;
  std::uint64_t declared = 0;  // by members of a tar archive, which are unpacked even if skipped

  // `choose_format` sets up the reader.
  void open(const auto& choose_format) {
    reader.reset(archive_read_new());
    // Left to itself, libarchive would undo layer under layer, and the inner ones without a limit.
    if (is_compressed(content.bytes))
      archive_read_append_filter(reader.get(), filter_for(content.bytes));
    choose_format(reader.get());
    opened = archive_read_open_memory(reader.get(), content.bytes.data(), content.bytes.size()) ==
             ARCHIVE_OK;
  }
};

Unpacker::Unpacker(Content content, Use use)
    : state_(std::make_shared<State>(std::move(content), use)) {
  if (!is_compressed(state_->content.bytes)) return;
  state_->open(archive_read_support_format_raw);
  archive_entry* entry = nullptr;
  state_->opened =
      state_->opened && archive_read_next_header(state_->reader.get(), &entry) >= ARCHIVE_OK;
}

Unpacker Unpacker::of_archive(Content content, const std::string& password) {
  Unpacker unpacker({});
  unpacker.state_ = std::make_shared<State>(std::move(content), Use::streamed);
  unpacker.state_->open([&](archive* reader) {
    if (!is_zip(unpacker.state_->content.bytes)) return archive_read_support_format_tar(reader);
    if (!password.empty()) archive_read_add_passphrase(reader, password.c_str());
    return archive_read_support_format_zip_seekable(reader);
  });
  return unpacker;
}

Result<std::string> Unpacker::next_member() {
  State& state = *state_;
  while (state.opened) {
    archive_entry* entry = nullptr;
    std::string name;
    const int status = next_header(state.reader.get(), entry, name);
    if (status == ARCHIVE_EOF) return "";
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) break;
    // So much for each header that their number is bounded too.
    constexpr std::uint64_t header_cost = 64 << 10;
    state.pass.advance(header_cost);
    const std::uint64_t size = is_zip(state.content.bytes) ? 0 : archive_entry_size(entry);
    state.declared += std::min(size, state.limit) + header_cost;
    if (state.declared > state.limit) return too_large(state.limit);
    if (archive_entry_filetype(entry) == AE_IFREG && !name.empty()) return name;
  }
  return damaged();
}

Result<bool> Unpacker::append_to(std::string& out, std::size_t size) {
  State& state = *state_;
  state.pass.advance(size);
  if (!state.reader) {
    const std::string_view piece = as_text(state.content.bytes).substr(state.position, size);
    out += piece;
    state.position += piece.size();
    return state.position < state.content.bytes.size();
  }
  la_ssize_t count = -1;
  out.resize_and_overwrite(out.size() + size, [&, old = out.size()](char* text, std::size_t) {
    if (state.opened) count = archive_read_data(state.reader.get(), text + old, size);
    return old + std::max<la_ssize_t>(count, 0);
  });
  if (count < 0) return damaged();
  state.position += count;
  if (state.position > state.limit) return too_large(state.limit);
  return std::cmp_equal(count, size);
}

Result<Content> Unpacker::rest() {
  if (!state_->reader)
    return Content{state_->content.bytes.subspan(state_->position), state_->content.owner};
  const auto buffer = std::make_shared<std::string>();
  Spool spool;
  const bool is_held = state_->use == Use::held;
  for (bool more = true; more;) {
    const auto read = append_to(*buffer, std::size_t{1} << 16);
    if (!read) return fail(read);
    more = *read;
    if (is_held) continue;
    spool.append(as_bytes(*buffer));
    buffer->clear();
  }
  return is_held ? Content{.bytes = as_bytes(*buffer), .owner = buffer} : spool.content();
}

Result<Content> unpacked(const Content& content) { return Unpacker(content).rest(); }

}  // namespace malrefine
