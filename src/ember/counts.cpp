#include "ember/counts.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "ember/sum.h"

namespace malrefine::ember {
namespace {

constexpr std::size_t window = 2048, step = window / 2;
constexpr std::size_t least_stride = 16 * step, most_points = 16384;

// By the high half of the byte. They wrap, which the difference between two of them survives.
using NibbleCounts = std::array<std::uint32_t, 16>;

// Neighbouring bytes go to different counters: they are often equal, and an increment has to wait
// for the one before it.
class Tally {
 public:
  void add(Bytes bytes) {
    for (; bytes.size() >= run; bytes = bytes.subspan(run)) add_run(bytes.first<run>());
    for (const std::byte byte : bytes) ++cells_[std::to_integer<std::size_t>(byte) * lanes];
  }

  [[nodiscard]] ByteCounts bytes() const { return sums<std::uint64_t, 256>(); }
  [[nodiscard]] NibbleCounts nibbles() const { return sums<std::uint32_t, 16>(); }

 private:
  static constexpr std::size_t lanes = 4, run = 64;

  void add_run(std::span<const std::byte, run> bytes) {
    std::array<std::uint64_t, run / 8> words;
    std::memcpy(words.data(), bytes.data(), run);
    if (std::ranges::fold_left(words, std::uint64_t{0}, std::bit_or{}) == 0) {
      cells_[0] += run;
      return;
    }
#pragma GCC unroll 64
    for (std::size_t at = 0; at < run; ++at)
      ++cells_[(std::to_integer<std::size_t>(bytes[at]) * lanes) + (at % lanes)];
  }

  template <class T, std::size_t size>
  [[nodiscard]] std::array<T, size> sums() const {
    constexpr std::size_t each = 256 * lanes / size;
    std::array<T, size> result{};
    for (std::size_t index = 0; index < size; ++index)
      for (std::size_t cell = 0; cell < each; ++cell)
        result[index] += cells_[(index * each) + cell];
    return result;
  }

  alignas(64) std::array<std::uint32_t, 256 * lanes> cells_{};
};

// What each count adds to the entropy of a window.
const std::array<float, window + 1>& window_terms() {
  static const auto terms = [] {
    std::array<float, window + 1> table{};
    for (std::size_t count = 1; count <= window; ++count) {
      const float share = static_cast<float>(count) / window;
      table[count] = -share * std::log2(share);
    }
    return table;
  }();
  return terms;
}

void add_window(ByteCounts& table, const NibbleCounts& before, const NibbleCounts& after) {
  const auto& term_of = window_terms();
  NibbleCounts counts;
  std::array<float, 16> terms;
  std::size_t used = 0;
  for (std::size_t nibble = 0; nibble < 16; ++nibble) {
    counts[nibble] = after[nibble] - before[nibble];
    terms[used] = term_of[counts[nibble]];
    used += static_cast<std::size_t>(counts[nibble] != 0);
  }
  const auto entropy = numpy_sum<float>(std::span(terms).first(used));
  const auto row = std::min<std::size_t>(15, static_cast<std::size_t>(4 * entropy));
  for (std::size_t nibble = 0; nibble < 16; ++nibble) table[(row * 16) + nibble] += counts[nibble];
}

template <class Logarithm>
double sum_of_terms(const ByteCounts& counts, Logarithm logarithm) {
  const auto total = static_cast<double>(std::reduce(counts.begin(), counts.end()));
  double sum = 0;
  for (const std::uint64_t count : counts) {
    if (count == 0) continue;
    const double share = static_cast<double>(count) / total;
    sum += share * logarithm(share);
  }
  return sum;
}

}  // namespace

CountedFile::CountedFile(Bytes file)
    : file_(file), stride_(least_stride * (1 + (file.size() / (least_stride * most_points)))) {
  totals_.reserve((file.size() / stride_) + 1);
  totals_.emplace_back();
  Tally tally;
  NibbleCounts window_back{}, step_back{};
  for (std::size_t end = step; end <= file.size(); end += step) {
    tally.add(file.subspan(end - step, step));
    const NibbleCounts now = tally.nibbles();
    if (end >= window) add_window(byteentropy_, window_back, now);
    window_back = step_back;
    step_back = now;
    if (end == totals_.size() * stride_) totals_.push_back(tally.bytes());
  }
  tally.add(file.last(file.size() % step));
  if (file.size() < window) add_window(byteentropy_, {}, tally.nibbles());
  histogram_ = tally.bytes();
}

ByteCounts CountedFile::counts(std::uint64_t offset, std::uint64_t size) const {
  const std::size_t begin = std::min<std::uint64_t>(offset, file_.size());
  const std::size_t end = begin + std::min<std::uint64_t>(size, file_.size() - begin);
  const std::size_t first = (begin + stride_ - 1) / stride_, last = end / stride_;
  Tally ends;
  if (first >= last) {
    ends.add(file_.subspan(begin, end - begin));
    return ends.bytes();
  }
  ends.add(file_.first(first * stride_).subspan(begin));
  ends.add(file_.first(end).subspan(last * stride_));
  ByteCounts counts = ends.bytes();
  for (std::size_t value = 0; value < counts.size(); ++value)
    counts[value] += totals_[last][value] - totals_[first][value];
  return counts;
}

double entropy_v2(const ByteCounts& counts) {
  return -sum_of_terms(counts, [](double share) { return std::log2(share); });
}

// The reference adds in the order in which the values first occur, which moves only the last
// digits of a double.
double entropy_v3(const ByteCounts& counts) {
  return 0 - sum_of_terms(counts, [](double share) { return std::log(share) / std::numbers::ln2; });
}

}  // namespace malrefine::ember
