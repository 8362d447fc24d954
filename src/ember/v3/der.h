// A cursor over ASN.1 values, on OpenSSL's reader of tags and lengths. OpenSSL's own PKCS#7 and
// X.509 decoders accept other signatures than the reference does, and spend most of their time on
// public keys that nobody asks for.
//
// The cursors over one record share a status. Once anything is not as expected, every cursor is
// empty, so a caller reads straight on and looks at the status at the end.
#pragma once

#include <openssl/asn1.h>
#include <openssl/err.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace malrefine::ember::v3 {

// The first byte of a value.
namespace tag {
inline constexpr std::uint8_t boolean = 1, integer = 2, bits = 3, octets = 4, null = 5, oid = 6;
inline constexpr std::uint8_t ascii = 22, utc_time = 23, generalised_time = 24, utf16 = 30;
inline constexpr std::uint8_t sequence = 0x30, set = 0x31, constructed = 0x20;
constexpr std::uint8_t field(int number) { return static_cast<std::uint8_t>(0xa0 + number); }
constexpr std::uint8_t plain_field(int number) { return static_cast<std::uint8_t>(0x80 + number); }
}  // namespace tag

struct DerStatus {
  bool has_failed = false, is_over_limit = false;
  std::size_t values_read = 0;
};

class Der {
 public:
  Der(Bytes values, DerStatus& status) : rest_(values), status_(&status) {}

  // The tag of the value whose contents these are.
  [[nodiscard]] std::uint8_t tag() const { return tag_; }
  [[nodiscard]] std::string_view text() const { return as_text(rest_); }
  [[nodiscard]] bool has_more() const { return !status_->has_failed && !rest_.empty(); }
  void require(bool condition) const { status_->has_failed |= !condition; }

  // Each steps over the next value and returns its contents.
  Der take() {
    const auto value = has_more() ? measure(rest_, depth_) : std::nullopt;
    require(value.has_value());
    Der contents({}, *status_);
    if (!value) return contents;
    contents.rest_ = value->contents;
    contents.tag_ = std::to_integer<std::uint8_t>(rest_.front());
    contents.depth_ = depth_ + 1;
    rest_ = rest_.subspan(value->size);
    return contents;
  }
  Der take(std::uint8_t wanted) {
    require(is_next(wanted));
    return take();
  }
  std::optional<Der> take_if(std::uint8_t wanted) {
    return is_next(wanted) ? std::optional(take()) : std::nullopt;
  }
  // The same, where there must be no other value.
  Der take_only(std::uint8_t wanted) {
    const Der contents = take(wanted);
    require(!has_more());
    return contents;
  }

 private:
  struct Value {
    Bytes contents;
    std::size_t size;  // with the tag, the length and any end mark
  };

  [[nodiscard]] bool is_next(std::uint8_t wanted) const {
    return has_more() && rest_.front() == std::byte{wanted};
  }

  // A value of indefinite length is walked to find its end.
  [[nodiscard]] std::optional<Value> measure(Bytes bytes, int depth) const {
    constexpr int is_error = 0x80, is_indefinite = 1, max_depth = 128;
    constexpr std::size_t max_values = 1 << 18;
    status_->is_over_limit |= depth > max_depth || ++status_->values_read > max_values;
    if (status_->is_over_limit) return std::nullopt;
    const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
    const auto* next = start;
    long length = 0;
    int number = 0, group = 0;
    const int kind = ASN1_get_object(&next, &length, &number, &group, std::ssize(bytes));
    if ((kind & is_error) != 0) {
      ERR_clear_error();
      return std::nullopt;
    }
    const auto begin = static_cast<std::size_t>(next - start);
    std::size_t end = begin + static_cast<std::size_t>(length);
    if ((kind & is_indefinite) == 0) return Value{bytes.subspan(begin, end - begin), end};
    while (read_le<std::uint16_t>(bytes, end) != 0) {
      const auto inner = measure(bytes.subspan(end), depth + 1);
      if (!inner) return std::nullopt;
      end += inner->size;
    }
    return Value{bytes.subspan(begin, end - begin), end + 2};
  }

  Bytes rest_;
  DerStatus* status_;
  std::uint8_t tag_ = 0;
  int depth_ = 0;
};

// A view of the contents of a value, for OpenSSL's functions on texts and times.
inline ASN1_STRING asn1_string(const Der& value) {
  const std::string_view text = value.text().substr(0, 1 << 16);
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(text.data()));
  return {.length = static_cast<int>(text.size()), .type = value.tag(), .data = data};
}

// In Unix seconds, to the microsecond.
inline double time_of(const Der& value) {
  using namespace std::chrono;
  const ASN1_STRING stored = asn1_string(value);
  std::tm t{};
  value.require(ASN1_TIME_to_tm(&stored, &t) == 1);
  const auto whole = sys_days(year(t.tm_year + 1900) / (t.tm_mon + 1) / t.tm_mday) +
                     hours(t.tm_hour) + minutes(t.tm_min) + seconds(t.tm_sec);
  double fraction = 0;
  if (const auto dot = value.text().find('.'); dot != std::string_view::npos)
    std::from_chars(&value.text()[dot], std::to_address(value.text().end()), fraction);
  return duration<double>(whole.time_since_epoch() +
                          round<microseconds>(duration<double>(fraction)))
      .count();
}

inline bool is_utf16(std::string_view text) {
  bool needs_low = false;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    const unsigned kind = static_cast<unsigned char>(text[at]) & 0xfcU;
    if (needs_low != (kind == 0xdc)) return false;
    needs_low = kind == 0xd8;
  }
  return !needs_low && text.size() % 2 == 0;
}

inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

}  // namespace malrefine::ember::v3
