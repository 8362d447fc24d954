// Zip archives, and those inside them.
#include "base/zip.h"

#include "target.h"

namespace malrefine::fuzz {
namespace {

// Far less than the real allowance, so that the fuzzer reaches the end of it.
constexpr ZipAllowance small_allowance{.members = 32, .bytes = 1 << 18};

// Returns how many bytes it unpacked.
std::uint64_t unpack(const Content& content, std::size_t depth, ZipAllowance& allowance) {
  ZipReader reader("sample.zip", content, InputOptions{}.password);
  std::uint64_t total = 0;
  while (const auto member = reader.next(allowance)) {
    if (!member->content) {
      require(!member->content.error().message().contains('\x1b'),
              "an archive cannot send escape codes to a terminal");
      continue;
    }
    total += member->content->bytes.size();
    if (depth < max_zip_depth && is_zip(member->content->bytes))
      total += unpack(*member->content, depth + 1, allowance);
  }
  return total;
}

void read_archive(Bytes bytes) {
  ZipAllowance allowance = small_allowance;
  require(unpack({.bytes = bytes}, 1, allowance) <= small_allowance.bytes,
          "an archive yields no more than its allowance");
}

}  // namespace
}  // namespace malrefine::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  malrefine::fuzz::read_archive(std::as_bytes(std::span(data, size)));
  return 0;
}
