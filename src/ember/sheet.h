// Fills a vector from left to right. On request it also notes the names of the columns, or the
// texts that reach one of them, so that neither can disagree with the numbers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ember/columns.h"
#include "ember/murmur.h"
#include "ember/vector.h"

namespace malrefine::ember {

struct Notes {
  std::vector<std::string>* names = nullptr;
  std::vector<Block>* blocks = nullptr;
  std::vector<HashedText>* texts = nullptr;
  std::size_t column = 0;  // of the texts
};

enum class Signs : std::uint8_t { alternate, positive };

// The sums of the hashing trick over `size` columns.
template <std::uint32_t size, Signs signs>
class Bins {
 public:
  Bins(const Notes& notes, std::size_t first_column) : notes_(notes), first_(first_column) {}

  void add(std::string_view text, double weight = 1) { add({}, {}, text, weight); }
  void add(const Texts& texts) {
    for (const std::string_view text : texts.all()) add(text);
  }
  // Each text after `owner` and a colon.
  void add(std::string_view owner, const Texts& texts) {
    const std::string prefix = std::string(owner) + ':';
    const Murmur start = Murmur().then(prefix);
    for (const std::string_view text : texts.all()) add(start, prefix, text, 1);
  }
  [[nodiscard]] const std::array<double, size>& sums() const { return sums_; }

 private:
  void add(Murmur start, std::string_view prefix, std::string_view text, double weight) {
    const std::int64_t hash = start.then(text).value();
    const std::uint32_t bin = static_cast<std::uint32_t>(std::abs(hash)) % size;
    if (signs == Signs::alternate) weight *= static_cast<double>((hash >> 63) | 1);
    sums_[bin] += weight;
    if (notes_.texts != nullptr && first_ + bin == notes_.column)
      notes_.texts->push_back({.text = std::string(prefix).append(text), .amount = weight});
  }

  const Notes& notes_;
  std::size_t first_;
  std::array<double, size> sums_{};
};

class Sheet {
 public:
  explicit Sheet(std::span<float> out, Notes notes = {}) : out_(out), notes_(notes) {}

  void start_block(std::string_view name) {
    block_ = name;
    if (notes_.blocks == nullptr) return;
    if (!notes_.blocks->empty()) notes_.blocks->back().end = next_;
    notes_.blocks->push_back({.name = name, .begin = next_, .end = out_.size()});
  }

  void put(std::string_view field, auto number) {
    put_as([&] { return field; }, number);
  }
  // For a name that takes time to make.
  void put_as(auto make_field, auto number) {
    out_[next_++] = static_cast<float>(number);
    if (notes_.names != nullptr) name(make_field(), 0);
  }
  template <class T, std::size_t size>
  void put_all(std::string_view field, const std::array<T, size>& numbers) {
    std::ranges::transform(numbers, out_.subspan(next_, size).begin(),
                           [](T number) { return static_cast<float>(number); });
    next_ += size;
    if (notes_.names != nullptr) name(field, size);
  }
  template <std::uint32_t size, Signs signs = Signs::alternate>
  void put_hashed(std::string_view field, auto fill) {
    Bins<size, signs> bins(notes_, next_);
    fill(bins);
    put_all(field, bins.sums());
  }

 private:
  [[gnu::cold]] void name(std::string_view field, std::size_t numbered) const {
    const std::string stem = std::string(block_).append(".").append(field);
    if (numbered == 0) notes_.names->push_back(stem);
    for (std::size_t index = 0; index < numbered; ++index)
      notes_.names->push_back(stem + '.' + std::to_string(index));
  }

  std::span<float> out_;
  Notes notes_;
  std::string_view block_;
  std::size_t next_ = 0;
};

// Fills all the columns of the record's version.
void lay_out(const Record& record, Dialect dialect, Sheet& sheet);

}  // namespace malrefine::ember
