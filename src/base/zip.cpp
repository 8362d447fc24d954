#include "base/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <format>

namespace malrefine {
namespace {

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

ZipReader::ZipReader(std::string name, Content content, const std::string& password)
    : name_(std::move(name)),
      content_(std::move(content)),
      archive_(archive_read_new(), archive_read_free) {
  // Only the central directory lets a member be passed over without inflating it.
  archive_read_support_format_zip_seekable(archive_.get());
  if (!password.empty()) archive_read_add_passphrase(archive_.get(), password.c_str());
  opened_ = archive_read_open_memory(archive_.get(), content_.bytes.data(),
                                     content_.bytes.size()) == ARCHIVE_OK;
}

std::optional<Input> ZipReader::next(ZipAllowance& allowance) {
  if (!archive_) return std::nullopt;
  const Utf8Locale locale;
  if (!opened_ && !as_text(content_.bytes).starts_with("PK\5\6"))
    return stop(fail("the zip archive is truncated or damaged: it has no directory", copy_again));
  while (opened_) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status < ARCHIVE_WARN)
      return stop(fail("the zip archive is damaged: " + last_error(), copy_again));
    if (allowance.members == 0)
      return stop(fail(std::format("the archive has over {} members", max_zip_members), unpack_it));
    --allowance.members;
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    found_file_ = true;
    const char* const path = archive_entry_pathname(entry);
    return Input{.name = name_ + '!' + (path ? path : "?"),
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
  const auto count = archive_read_data(archive_.get(), buffer.get(), size + 1);
  if (count < 0 && encrypted)
    return fail("cannot decrypt it: " + last_error(), "give the archive's password (--password)");
  if (count < 0) return fail("cannot unpack it: " + last_error(), copy_again);
  if (std::cmp_not_equal(count, size))
    return fail(std::format("it does not unpack to the {} bytes declared", size), copy_again);
  return Content{.bytes = {buffer.get(), size}, .owner = buffer};
}

}  // namespace malrefine
