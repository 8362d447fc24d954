#include "base/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <format>

namespace malrefine {
namespace {

constexpr std::size_t page_cluster = 64 << 10;  // what reading one header brings into memory
constexpr std::size_t piece_size = 4 << 20;

constexpr auto copy_again = "copy the archive again, or unpack it with another program";
constexpr auto unpack_it = "it may be a zip bomb; if you trust it, unpack it first";

// libarchive converts names to the thread's locale, and in "C" it drops those that are not ASCII.
struct Utf8Locale {
  static inline const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous = ::uselocale(utf8);
  ~Utf8Locale() { ::uselocale(previous); }
};

}  // namespace

bool is_zip(Bytes bytes) {
  return as_text(bytes).starts_with("PK\3\4") || as_text(bytes).starts_with("PK\5\6");
}

int next_header(archive* reader, archive_entry*& entry, std::string& name) {
  const Utf8Locale locale;
  const int status = archive_read_next_header(reader, &entry);
  const bool has_entry = status == ARCHIVE_OK || status == ARCHIVE_WARN;
  const char* const path = has_entry ? archive_entry_pathname(entry) : nullptr;
  name = path ? path : "?";
  return status;
}

ZipReader::ZipReader(std::string name, Content content, const std::string& password)
    : name_(std::move(name)),
      content_(std::move(content)),
      pass_(content_),
      archive_(archive_read_new(), archive_read_free) {
  // Only the central directory lets a member be passed over without inflating it.
  archive_read_support_format_zip_seekable(archive_.get());
  if (!password.empty()) archive_read_add_passphrase(archive_.get(), password.c_str());
  opened_ = archive_read_open_memory(archive_.get(), content_.bytes.data(),
                                     content_.bytes.size()) == ARCHIVE_OK;
}

std::optional<Input> ZipReader::next(ZipAllowance& allowance, const Wanted& wanted) {
  if (!archive_) return std::nullopt;
  if (!opened_ && !as_text(content_.bytes).starts_with("PK\5\6"))
    return stop(fail("the zip archive is truncated or damaged: it has no directory", copy_again));
  while (opened_) {
    archive_entry* entry = nullptr;
    std::string path;
    const int status = next_header(archive_.get(), entry, path);
    pass_.advance(page_cluster);
    if (status == ARCHIVE_EOF) break;
    if (status < ARCHIVE_WARN)
      return stop(fail("the zip archive is damaged: " + last_error(), copy_again));
    if (allowance.members == 0)
      return stop(fail(std::format("the archive has over {} members", max_zip_members), unpack_it));
    --allowance.members;
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    found_file_ = true;
    path.insert(0, name_ + '!');
    if (wanted && !wanted(path)) return Input{.name = path};
    return Input{.name = path,
                 .content = unpack(archive_entry_size(entry),
                                   archive_entry_is_encrypted(entry) != 0, allowance)};
  }
  if (!found_file_) return stop(fail("the zip archive holds no files", "check that it is the one"));
  archive_.reset();
  return std::nullopt;
}

Input ZipReader::stop(std::unexpected<Error> error) {
  archive_.reset();
  return {.name = name_, .content = std::move(error)};
}

std::string ZipReader::last_error() const {
  const char* const text = archive_error_string(archive_.get());
  return std::format("{:?}", text ? text : "no reason given");
}

Result<Content> ZipReader::unpack(std::uint64_t size, bool encrypted, ZipAllowance& allowance) {
  if (const auto limit = std::min(max_input_size, allowance.bytes); size > limit) {
    return fail(std::format("it unpacks to {} bytes, over the limit of {}", size, limit),
                unpack_it);
  }
  allowance.bytes -= size;
  // Asking for one byte more reaches the checksum, and shows up a size that was understated.
  const auto buffer = std::make_shared_for_overwrite<std::byte[]>(size + 1);
  la_ssize_t count = 0;
  for (la_ssize_t piece = 1; piece > 0 && std::cmp_less_equal(count, size);) {
    piece = archive_read_data(archive_.get(), buffer.get() + count,
                              std::min(piece_size, size + 1 - count));
    count = piece < 0 ? piece : count + piece;
    pass_.advance(std::max<la_ssize_t>(piece, 0));
  }
  if (count < 0 && encrypted)
    return fail("cannot decrypt it: " + last_error(), "give the archive's password (--password)");
  if (count < 0) return fail("cannot unpack it: " + last_error(), copy_again);
  if (std::cmp_not_equal(count, size))
    return fail(std::format("it does not unpack to the {} bytes declared", size), copy_again);
  return Content{.bytes = {buffer.get(), size}, .owner = buffer};
}

Result<> OpenZips::open(const std::string& name, const Content& content) {
  if (archives_.size() == max_zip_depth) {
    return fail(std::format("archives are nested more than {} deep", max_zip_depth),
                "it may be a zip bomb; if you trust it, unpack the outer ones first");
  }
  if (archives_.empty())
    allowance_ = {.bytes = std::max(min_zip_allowance, max_zip_expansion * content.bytes.size())};
  archives_.emplace_back(name, content, password_);
  return {};
}

std::optional<Input> OpenZips::next(const Wanted& wanted) {
  for (; !archives_.empty(); archives_.pop_back())
    if (auto member = archives_.back().next(allowance_, wanted)) return member;
  return std::nullopt;
}

}  // namespace malrefine
