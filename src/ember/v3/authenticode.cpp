// What the signatures of a file say of themselves. `parse_error` is a feature, so a signature must
// fail here where it does in signify, which is stricter than Windows.
#include <algorithm>
#include <array>
#include <map>

#include "ember/v3/certificates.h"
#include "ember/v3/der.h"
#include "ember/v3/directories.h"

namespace malrefine::ember::v3 {
namespace {

using namespace std::string_view_literals;

namespace oid {
constexpr auto signed_data = "\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02"sv;
constexpr auto content_type = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x03"sv;
constexpr auto message_digest = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04"sv;
constexpr auto signing_time = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x05"sv;
constexpr auto countersignature = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x06"sv;
constexpr auto token_info = "\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x04"sv;
constexpr auto indirect_data = "\x2b\x06\x01\x04\x01\x82\x37\x02\x01\x04"sv;
constexpr auto statement_type = "\x2b\x06\x01\x04\x01\x82\x37\x02\x01\x0b"sv;
constexpr auto opus_info = "\x2b\x06\x01\x04\x01\x82\x37\x02\x01\x0c"sv;
constexpr auto image_data = "\x2b\x06\x01\x04\x01\x82\x37\x02\x01\x0f"sv;
constexpr auto nested_signature = "\x2b\x06\x01\x04\x01\x82\x37\x02\x04\x01"sv;
constexpr auto token = "\x2b\x06\x01\x04\x01\x82\x37\x03\x03\x01"sv;
constexpr std::array digests{
    "\x2a\x86\x48\x86\xf7\x0d\x02\x05"sv,      // MD5
    "\x2b\x0e\x03\x02\x1a"sv,                  // SHA-1
    "\x60\x86\x48\x01\x65\x03\x04\x02\x01"sv,  // SHA-256
    "\x60\x86\x48\x01\x65\x03\x04\x02\x02"sv,  // SHA-384
    "\x60\x86\x48\x01\x65\x03\x04\x02\x03"sv,  // SHA-512
};
}  // namespace oid

// SpcString
void check_text(const Der& text) {
  text.require(text.tag() == tag::plain_field(0)
                   ? is_utf16(text.text())
                   : text.tag() == tag::plain_field(1) && is_ascii(text.text()));
}

// SpcLink, inside its explicit tag: a URL, a serialised object or a file name.
void check_link(Der outer) {
  if (auto file = outer.take_if(tag::field(2))) return check_text(file->take());
  if (auto object = outer.take_if(tag::field(1))) {
    object->take(tag::octets);
    object->take(tag::octets);
    return;
  }
  outer.require(is_ascii(outer.take(tag::plain_field(0)).text()));
}

void check_digest_algorithm(Der algorithm) {
  algorithm.require(std::ranges::contains(oid::digests, algorithm.take(tag::oid).text()));
  if (algorithm.has_more()) algorithm.take(tag::null);
}

void check_digest(Der digest) {
  check_digest_algorithm(digest.take(tag::sequence));
  digest.take(tag::octets);
}

// The values of each type of attribute. Of two with one type, the last counts.
class Attributes {
 public:
  explicit Attributes(std::optional<Der> list) {
    while (list && list->has_more()) {
      Der attribute = list->take(tag::sequence);
      const std::string_view type = attribute.take(tag::oid).text();
      values_.insert_or_assign(type, attribute.take(tag::set));
    }
  }

  [[nodiscard]] std::optional<Der> all(std::string_view type) const {
    const auto found = values_.find(type);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }
  // Fails the record unless the attribute is absent or has exactly one value.
  [[nodiscard]] std::optional<Der> one(std::string_view type, std::uint8_t wanted) const {
    return all(type).transform([&](Der values) { return values.take_only(wanted); });
  }

 private:
  std::map<std::string_view, Der> values_;
};

struct Signer {
  Attributes attested, added;  // the signed and the unsigned ones
  std::optional<double> time, countersigned_time;
};

// `content_type` is empty for a countersigner, who may sign any.
Signer read_signer(Der info, std::string_view content_type) {
  info.take(tag::integer);
  Der identity = info.take(tag::sequence);  // an issuer and serial number, not a key identifier
  identity.take(tag::sequence);
  identity.take(tag::integer);
  check_digest_algorithm(info.take(tag::sequence));
  Attributes attested(info.take_if(tag::field(0)));
  info.take(tag::sequence).take(tag::oid);
  info.take(tag::octets);
  Signer signer{std::move(attested), Attributes(info.take_if(tag::field(1)))};

  info.require(signer.attested.one(oid::message_digest, tag::octets).has_value());
  const auto type = signer.attested.one(oid::content_type, tag::oid);
  info.require(type && (content_type.empty() || type->text() == content_type));
  if (auto times = signer.attested.all(oid::signing_time)) {
    signer.time = time_of(times->take());
    info.require(!times->has_more());
  }
  if (const auto countersigner = signer.added.one(oid::countersignature, tag::sequence)) {
    signer.countersigned_time = read_signer(*countersigner, {}).time;
    info.require(signer.countersigned_time.has_value());
  }
  return signer;
}

struct SignedData {
  Der content;
  Signer signer;
  Certificates certificates;
  bool has_revocations;
};

SignedData read_signed_data(Der envelope, std::string_view content_type) {
  envelope.require(envelope.take(tag::oid).text() == oid::signed_data);
  Der data = envelope.take(tag::field(0)).take(tag::sequence);
  const bool is_pkcs7 = data.take(tag::integer).text() == "\1";
  check_digest_algorithm(data.take(tag::set).take_only(tag::sequence));

  Der info = data.take(tag::sequence);
  data.require(info.take(tag::oid).text() == content_type);
  Der wrapper = info.take(tag::field(0));
  const Der content = (is_pkcs7 ? wrapper : wrapper.take(tag::octets)).take(tag::sequence);

  const Certificates certificates = read_certificates(data.take_if(tag::field(0)));
  const auto revocations = data.take_if(tag::field(1));
  return {content, read_signer(data.take(tag::set).take_only(tag::sequence), content_type),
          certificates, revocations && revocations->has_more()};
}

// The time in an RFC 3161 token.
double read_token(const Der& envelope) {
  Der info = read_signed_data(envelope, oid::token_info).content;
  info.require(info.take(tag::integer).text() == "\1");
  info.take(tag::oid);
  check_digest(info.take(tag::sequence));
  info.take(tag::integer);
  return time_of(info.take(tag::generalised_time));
}

void check_indirect_data(Der content) {
  Der data = content.take(tag::sequence);
  data.require(data.take(tag::oid).text() == oid::image_data);
  Der image = data.take(tag::sequence);
  image.take_if(tag::bits);
  if (const auto file = image.take_if(tag::field(0))) check_link(*file);
  check_digest(content.take(tag::sequence));
}

bool has_program_name(const Attributes& attested) {
  for (auto purposes = attested.one(oid::statement_type, tag::sequence);
       purposes && purposes->has_more();)
    purposes->take(tag::oid);
  auto info = attested.one(oid::opus_info, tag::sequence);
  if (!info) return false;
  auto name = info->take_if(tag::field(0));
  if (name) check_text(name->take());
  for (const int number : {1, 2})
    if (const auto link = info->take_if(tag::field(number))) check_link(*link);
  return name.has_value();
}

// Adds a signature, and then those nested in it.
void add_signatures(const Der& envelope, std::uint32_t timestamp, Authenticode& all) {
  auto [content, signer, certificates, has_revocations] =
      read_signed_data(envelope, oid::indirect_data);
  check_indirect_data(content);
  const auto token = signer.added.one(oid::token, tag::sequence);
  envelope.require(!has_revocations && !(token && signer.countersigned_time));

  ++all.num_certs;
  all.chain_max_depth = std::max(all.chain_max_depth, certificates.count);
  if (certificates.has_self_signed) all.self_signed = 1;
  if (certificates.has_bad_name) all.parse_error = 1;
  if (!has_program_name(signer.attested)) all.empty_program_name = 1;
  if (const auto time = token ? read_token(*token) : signer.countersigned_time) {
    all.latest_signing_time = std::max(all.latest_signing_time, *time);
    all.signing_time_diff = *time - timestamp;
  } else {
    all.no_countersigner = 1;
  }
  for (auto nested = signer.added.all(oid::nested_signature); nested && nested->has_more();) {
    Authenticode uncounted;  // After a bad name, signatures are only checked.
    add_signatures(nested->take(tag::sequence), timestamp, all.parse_error ? uncounted : all);
  }
}

// Its address is a file offset.
Bytes certificate_table(Image& image) {
  const pe::Headers& headers = image.headers();
  const std::uint64_t entry =
      headers.directories_offset() + (pe::certificates * sizeof(pe::Directory));
  const auto directory =
      pe::read<pe::Directory>(clip(image.file(), 0, headers.sections_offset()), entry);
  if (!headers.has_known_magic() || headers.optional.number_of_rvas_and_sizes <= pe::certificates ||
      !directory || directory->size == 0 || directory->address < headers.sections_offset())
    return {};
  const auto table = slice(image.file(), directory->address, directory->size);
  if (!table) image.mark("the signature is cut short");
  return table.value_or(Bytes{});
}

}  // namespace

Authenticode read_authenticode(Image& image) {
  struct Header {
    std::uint32_t length;
    std::uint16_t revision, type;
  };
  constexpr std::uint16_t pkcs7 = 2;
  Authenticode all;
  Bytes rest = certificate_table(image);
  while (const auto header = pe::read<Header>(rest, 0)) {
    const std::size_t length = header->length;
    if (length <= sizeof(Header) || length > rest.size() || header->revision != 0x200) break;
    if (header->type == pkcs7) {
      DerStatus status;
      Der record(rest.first(length).subspan(sizeof(Header)), status);
      Authenticode updated = all;
      add_signatures(record.take(tag::sequence), image.headers().coff.timestamp, updated);
      if (status.is_over_limit)
        image.mark("a signature with more values or nesting than the limit");
      if (!status.has_failed) all = updated;
      if (status.has_failed || all.parse_error != 0) {
        all.parse_error = 1;
        break;
      }
    }
    rest = clip(rest, (length + 7) / 8 * 8);
  }
  return all;
}

}  // namespace malrefine::ember::v3
