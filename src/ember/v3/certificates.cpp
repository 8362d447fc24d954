#include "ember/v3/certificates.h"

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace malrefine::ember::v3 {
namespace {

using namespace std::string_view_literals;

constexpr std::array known_keys{
    "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01"sv,  // RSA
    "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x07"sv,  // RSA with OAEP
    "\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0a"sv,  // RSA with PSS
    "\x2a\x86\x48\xce\x38\x04\x01"sv,          // DSA
    "\x2a\x86\x48\xce\x3d\x02\x01"sv,          // elliptic curves
    "\x2a\x86\x48\xce\x3e\x02\x01"sv,          // Diffie-Hellman
    "\x2b\x65\x6e"sv,                          // X25519
    "\x2b\x65\x6f"sv,                          // X448
    "\x2b\x65\x70"sv,                          // Ed25519
    "\x2b\x65\x71"sv,                          // Ed448
};

// Decodes every value inside, without knowing what they should be.
void check_values(Der values) {
  constexpr std::uint8_t url = tag::plain_field(6);
  while (values.has_more()) {
    const Der value = values.take();
    if ((value.tag() & tag::constructed) != 0) check_values(value);
    if (value.tag() == tag::ascii || value.tag() == url) value.require(is_ascii(value.text()));
    if (value.tag() == tag::utf16) value.require(is_utf16(value.text()));
    if (value.tag() == tag::bits) value.require(value.text() < "\x08");  // the unused ones
  }
}

// The tag that an extension's value must have, or 0 if the reference does not look into it.
std::uint8_t tag_of_extension(std::string_view type) {
  constexpr std::array sequences{9, 16, 17, 18, 19, 30, 31, 32, 33, 35, 36, 37, 46};
  if (type == "\x2b\x06\x01\x05\x05\x07\x01\x01") return tag::sequence;  // the authority's address
  if (type.size() != 3 || !type.starts_with("\x55\x1d")) return 0;       // 2.5.29
  if (type.back() == 14) return tag::octets;
  if (type.back() == 15) return tag::bits;
  return std::ranges::contains(sequences, type.back()) ? tag::sequence : 0;
}

void check_extensions(Der extensions) {
  while (extensions.has_more()) {
    Der extension = extensions.take(tag::sequence);
    const std::uint8_t wanted = tag_of_extension(extension.take(tag::oid).text());
    extension.take_if(tag::boolean);
    Der stored = extension.take(tag::octets);
    if (wanted == 0) continue;
    const Der value = stored.take(wanted);
    if (wanted == tag::sequence) check_values(value);
  }
}

std::string_view read_algorithm(Der algorithm) {
  const std::string_view type = algorithm.take(tag::oid).text();
  check_values(algorithm);
  return type;
}

// The first attribute of each part of a name, with its text in UTF-8 whatever it is stored in.
std::vector<std::pair<std::string_view, std::string>> parts_of(Der name) {
  std::vector<std::pair<std::string_view, std::string>> parts;
  while (name.has_more()) {
    Der attribute = name.take(tag::set).take(tag::sequence);
    const std::string_view type = attribute.take(tag::oid).text();
    const Der value = attribute.take();
    const ASN1_STRING stored = asn1_string(value);
    unsigned char* text = nullptr;
    const int length = ASN1_STRING_to_UTF8(&text, &stored);
    // The standard attributes, under 2.5.4, are texts; others may be anything.
    name.require(length >= 0 || value.tag() == tag::bits || !type.starts_with("\x55\x04"));
    parts.emplace_back(type,
                       length < 0 ? std::string(value.text()) : std::string(text, text + length));
    OPENSSL_free(text);
    ERR_clear_error();
  }
  return parts;
}

struct Names {
  Der issuer, subject;
};

Names read_certificate(Der certificate) {
  Der body = certificate.take(tag::sequence);
  read_algorithm(certificate.take(tag::sequence));
  certificate.take(tag::bits);
  if (auto version = body.take_if(tag::field(0))) version->take(tag::integer);
  body.take(tag::integer);
  body.take();  // the signature's algorithm again
  const Der issuer = body.take(tag::sequence);
  Der validity = body.take(tag::sequence);
  time_of(validity.take());
  time_of(validity.take());
  const Der subject = body.take(tag::sequence);
  Der key = body.take(tag::sequence);
  key.require(std::ranges::contains(known_keys, read_algorithm(key.take(tag::sequence))));
  key.take(tag::bits);
  body.take_if(tag::plain_field(1));
  body.take_if(tag::plain_field(2));
  if (auto extensions = body.take_if(tag::field(3)))
    check_extensions(extensions->take(tag::sequence));
  return {issuer, subject};
}

// A name that cannot be read does not keep its signature from being counted.
void compare_names(const Names& names, Certificates& certificates) {
  DerStatus status;
  const bool are_equal = parts_of(Der(as_bytes(names.issuer.text()), status)) ==
                         parts_of(Der(as_bytes(names.subject.text()), status));
  certificates.has_bad_name = status.has_failed;
  certificates.has_self_signed |= are_equal && !status.has_failed;
}

}  // namespace

Certificates read_certificates(std::optional<Der> list) {
  Certificates certificates;
  std::optional<Names> previous;
  while (list && list->has_more()) {
    const Der item = list->take();
    // Other kinds of certificate are not counted.
    if (item.tag() >= tag::field(0) && item.tag() <= tag::field(3)) continue;
    item.require(item.tag() == tag::sequence);
    if (previous && !certificates.has_bad_name) compare_names(*previous, certificates);
    previous = read_certificate(item);
    ++certificates.count;
  }
  return certificates;
}

}  // namespace malrefine::ember::v3
