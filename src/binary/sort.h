// A stable sort by address. Comparison sorts took half of the time of loading a large library: most
// of its lists are sorted already or end in a short unsorted tail, and the rest are in hash order.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

namespace malrefine {

// Radix sort on only those digits in which the keys differ, which is two for most programs.
template <class T>
void radix_sort(std::span<T> items, auto key) {
  constexpr unsigned digit_bits = 11, digit_mask = (1 << digit_bits) - 1;
  std::uint64_t varying = 0;
  for (const T& item : items) varying |= std::invoke(key, item) ^ std::invoke(key, items[0]);
  std::vector<T> buffer(items.size());
  std::span<T> from = items, to = buffer;
  for (unsigned shift = 0; shift < 64; shift += digit_bits) {
    if ((varying >> shift & digit_mask) == 0) continue;
    const auto digit = [&](const T& item) { return std::invoke(key, item) >> shift & digit_mask; };
    std::array<std::uint32_t, digit_mask + 1> next{};
    for (const T& item : from) ++next[digit(item)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (T& item : from) to[next[digit(item)]++] = std::move(item);
    std::swap(from, to);
  }
  if (from.data() != items.data()) std::ranges::move(from, items.begin());
}

template <class T>
void sort_by_address(std::vector<T>& items, auto key) {
  constexpr std::ptrdiff_t few = 256;
  const auto tail = std::ranges::is_sorted_until(items, {}, key);
  if (items.end() - tail < few) {
    std::ranges::stable_sort(tail, items.end(), {}, key);
  } else {
    radix_sort(std::span(tail, items.end()), key);
  }
  std::ranges::inplace_merge(items, tail, {}, key);
}

}  // namespace malrefine
