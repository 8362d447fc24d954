// What LIEF is allowed to see of a file: its headers, and nothing that they point to.
//
// Whatever its configuration, LIEF copies every section and follows several tables (hashes,
// initialiser arrays, TLS, debug data, COFF symbols), trusting the counts in them. Through this
// stream all those reads fail at once, so its work is bounded by the number of headers.
#pragma once

#include <LIEF/BinaryStream/SpanStream.hpp>
#include <LIEF/logging.hpp>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/bytes.h"

namespace malrefine {

// A SpanStream, and an empty one, because the ELF parser accepts only kinds that it can copy.
class HeaderStream : public LIEF::SpanStream {
 public:
  struct Window {
    std::uint64_t offset = 0;
    Bytes bytes;
    std::uint64_t record_size = 0;  // if not 0, the only size of read that is served
  };

  HeaderStream(std::vector<Window> windows, std::uint64_t stated_size)
      : SpanStream(nullptr, 0), windows_(std::move(windows)), stated_size_(stated_size) {
    [[maybe_unused]] static const bool quiet = (LIEF::logging::disable(), true);
  }

  [[nodiscard]] std::uint64_t size() const override { return stated_size_; }

  LIEF::ok_error_t peek_data(std::vector<std::uint8_t>&, std::uint64_t, std::uint64_t,
                             std::uint64_t) override {
    return make_error_code(lief_errors::read_error);
  }

  LIEF::result<const void*> read_at(std::uint64_t offset, std::uint64_t size,
                                    std::uint64_t) const override {
    for (const Window& window : windows_) {
      if (window.record_size != 0 && window.record_size != size) continue;
      if (const auto part = malrefine::slice(window.bytes, offset - window.offset, size))
        return part->data();
    }
    return make_error_code(lief_errors::read_error);
  }

 private:
  std::vector<Window> windows_;
  std::uint64_t stated_size_;
};

}  // namespace malrefine
