// Each test of a byte gives one bit, 64 to a word, and only the bits that are set cost a branch.
// The narrowest vectors do this several times faster than the file is hashed, so there is no
// choice of wider ones at run time.
#include "ember/string_block.h"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "base/lines.h"
#include "ember/patterns.h"
#include "ember/sum.h"

namespace malrefine::ember {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::Full128<std::int8_t> d;
using Vector = hn::Vec<decltype(d)>;
constexpr std::size_t block = 64, shortest_string = 5;

// Calls `use(offset, bits)` for each block, with the bits of `test(bytes, bytes after those)`.
// At least one zero byte follows the text.
template <class Test, class Use>
void for_each_block(std::string_view text, Test test, Use use) {
  const auto bits_at = [&](const char* start) {
    const auto* bytes = reinterpret_cast<const std::int8_t*>(start);
    std::uint64_t bits = 0;
    for (std::size_t at = 0; at < block; at += hn::Lanes(d))
      bits |= hn::BitsFromMask(d, test(hn::LoadU(d, bytes + at), hn::LoadU(d, bytes + at + 1)))
              << at;
    return bits;
  };
  for (std::size_t offset = 0; offset <= text.size(); offset += block) {
    if (text.size() - offset > block) [[likely]] {
      use(offset, bits_at(text.data() + offset));
    } else {
      std::array<char, block + 1> padded{};
      text.copy(padded.data(), block, offset);
      use(offset, bits_at(padded.data()));
    }
  }
}

template <class Use>
void for_each_string(std::string_view text, Use use) {
  std::uint64_t printable_before = 0, inside_before = 0;
  std::size_t begin = 0;
  const auto is_printable = [](Vector bytes, Vector) { return hn::Gt(bytes, hn::Set(d, 0x1f)); };
  for_each_block(text, is_printable, [&](std::size_t offset, std::uint64_t printable) {
    // Set from the fifth byte of each string to its last.
    std::uint64_t inside = printable;
    for (std::size_t back = 1; back < shortest_string; ++back)
      inside &= (printable << back) | (printable_before >> (block - back));
    std::uint64_t edges = inside ^ ((inside << 1) | (inside_before >> (block - 1)));
    for (; edges != 0; edges &= edges - 1) {
      const int bit = std::countr_zero(edges);
      if (((inside >> bit) & 1) != 0) {
        begin = offset + bit + 1 - shortest_string;
      } else {
        use(text.substr(begin, offset + bit - begin));
      }
    }
    printable_before = printable;
    inside_before = inside;
  });
}

// Counts what surrounds a pair of bytes that `count_markers` found.
void count_marker(std::string_view text, std::size_t at, Strings& strings) {
  const std::string_view before = text.substr(0, at), rest = text.substr(at);
  if (rest.starts_with("MZ")) {
    ++strings.mz;
  } else if (rest.starts_with("Y_")) {
    if (before.ends_with("HKE")) ++strings.registry;
  } else if (rest.starts_with(":\\")) {
    if (before.ends_with('c') || before.ends_with('C')) ++strings.paths;
  } else if (rest.starts_with("://")) {
    const std::string scheme = lower_case(before.substr(at - std::min<std::size_t>(at, 5)));
    if (scheme.ends_with("http") || scheme == "https") ++strings.urls;
  }
}

// v2's four counts, which are of the whole file and not of its strings.
void count_markers(std::string_view text, Strings& strings) {
  const auto may_be_marker = [](Vector first, Vector second) {
    const auto is = [&](char one, char two) {
      return hn::And(hn::Eq(first, hn::Set(d, one)), hn::Eq(second, hn::Set(d, two)));
    };
    return hn::Or(hn::Or(is('M', 'Z'), is('Y', '_')), hn::Or(is(':', '\\'), is(':', '/')));
  };
  for_each_block(text, may_be_marker, [&](std::size_t offset, std::uint64_t bits) {
    for (; bits != 0; bits &= bits - 1)
      count_marker(text, offset + std::countr_zero(bits), strings);
  });
}

template <class T>
T entropy_of(const Strings& strings) {
  std::vector<T> terms;
  for (const std::uint64_t count : strings.printabledist) {
    if (count == 0) continue;
    const T share = static_cast<float>(count) / static_cast<T>(strings.printables);
    terms.push_back(-share * std::log2(share));
  }
  return numpy_sum<T>(terms);
}

}  // namespace

Strings read_strings(Bytes file, Version version) {
  Strings strings;
  ByteCounts counts{};
  PatternCounter patterns;
  for_each_string(as_text(file), [&](std::string_view text) {
    ++strings.numstrings;
    strings.printables += text.size();
    for (const char c : text) ++counts[static_cast<unsigned char>(c)];
    if (version == Version::v3) patterns.add(text);
  });
  std::copy_n(counts.begin() + 0x20, strings.printabledist.size(), strings.printabledist.begin());
  strings.string_counts = patterns.counts();
  if (version == Version::v2) count_markers(as_text(file), strings);
  if (strings.numstrings == 0) return strings;
  strings.avlength =
      static_cast<double>(strings.printables) / static_cast<double>(strings.numstrings);
  // NumPy 1 chose the precision of the quotients by the size of their divisor.
  strings.entropy =
      strings.printables < 65536 ? entropy_of<float>(strings) : entropy_of<double>(strings);
  return strings;
}

}  // namespace malrefine::ember
