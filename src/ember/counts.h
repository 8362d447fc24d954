// Counts of byte values, and the entropies that EMBER takes of them. The references differ in the
// precision and the order of their sums, and each form here keeps one of theirs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "ember/record.h"

namespace malrefine::ember {

// Counts a file once, and keeps the totals at up to 16384 points along it. The counts of any part
// then cost only its two ragged ends, so thousands of overlapping sections stay cheap.
class CountedFile {
 public:
  explicit CountedFile(Bytes file);

  [[nodiscard]] Bytes bytes() const { return file_; }
  [[nodiscard]] const ByteCounts& histogram() const { return histogram_; }
  [[nodiscard]] const ByteCounts& byteentropy() const { return byteentropy_; }
  // Of `size` bytes at `offset`, cut at the end of the file.
  [[nodiscard]] ByteCounts counts(std::uint64_t offset, std::uint64_t size) const;

 private:
  Bytes file_;
  std::size_t stride_;
  std::vector<ByteCounts> totals_;  // of the first `index * stride_` bytes
  ByteCounts histogram_{}, byteentropy_{};
};

// A section's entropy in v2; -0.0 for empty or constant data.
[[nodiscard]] double entropy_v2(const ByteCounts& counts);
// The entropy of a file, section or overlay in v3.
[[nodiscard]] double entropy_v3(const ByteCounts& counts);

}  // namespace malrefine::ember
