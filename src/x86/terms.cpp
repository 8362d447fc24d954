#include "x86/terms.h"

#include <algorithm>
#include <array>

#include "x86/samples.h"

namespace malrefine::x86 {
namespace {

using Item = Terms::Item;
using Kind = Terms::Kind;

constexpr std::size_t first_table_size = 256;
constexpr std::size_t nodes_worth_keeping = 1 << 14;

// Constants have at most 64 bits; a wider one is zero above them.
std::uint64_t ones(unsigned width) { return ~std::uint64_t{0} >> (64 - std::min(width, 64U)); }

std::uint64_t hash(Kind kind, unsigned width, std::uint64_t number, std::span<const Item> items) {
  constexpr std::uint64_t odd = 0x9e37'79b9'7f4a'7c15;
  std::uint64_t h = ((number * odd) ^ (static_cast<unsigned>(kind) << 8) ^ width) * odd;
  for (const Item& item : items)
    h = (std::rotl(h, 23) ^ (item.factor * odd) ^ (std::uint64_t{item.term} << 8) ^ item.low) * odd;
  return h ^ (h >> 32);
}

}  // namespace

// The items of a term that is being built. One that outgrows them becomes an unknown.
struct Terms::Items {
  // In a union, so that they are not cleared each time.
  union {
    std::array<Item, 24> all;
  };
  Items() {}
  unsigned size = 0;
  bool overflowed = false;

  [[nodiscard]] std::span<const Item> view() const { return std::span(all).first(size); }

  void push(const Item& item) {
    overflowed |= size == all.size();
    if (!overflowed) all[size++] = item;
  }

  // Adds `term * factor` modulo `mask + 1`, keeping the terms sorted and dropping what cancels.
  void accumulate(Value term, std::uint64_t factor, std::uint64_t mask) {
    auto* at = std::ranges::lower_bound(all.data(), all.data() + size, term, {}, &Item::term);
    if (at == all.data() + size || at->term != term) {
      push({.term = term});
      if (overflowed) return;
      std::rotate(at, all.data() + size - 1, all.data() + size);
    }
    at->factor = (at->factor + factor) & mask;
    if (at->factor == 0) std::move(at + 1, all.data() + size--, at);
  }
};

Terms::Terms() : nodes_(1), table_(first_table_size) {}

void Terms::restart(bool may_forget) {
  if (may_forget && nodes_.size() > nodes_worth_keeping) *this = Terms();
  serial_ = 0;
}

Terms::Value Terms::intern(Kind kind, unsigned width, std::uint64_t number,
                           std::span<const Item> items, Cells inputs) {
  const auto items_of = [&](const Node& n) {
    return std::span<const Item>(items_).subspan(n.first_item, n.item_count);
  };
  if (nodes_.size() * 2 > table_.size()) {
    table_.assign(table_.size() * 4, 0);
    for (Value id = 1; id < nodes_.size(); ++id) {
      const Node& n = nodes_[id];
      auto at = hash(n.kind, n.width, n.number, items_of(n));
      while (table_[at & (table_.size() - 1)] != 0) ++at;
      table_[at & (table_.size() - 1)] = id;
    }
  }
  for (auto at = hash(kind, width, number, items);; ++at) {
    Value& id = table_[at & (table_.size() - 1)];
    if (id == 0) {
      for (const Item& item : items) inputs |= nodes_[item.term].inputs;
      id = static_cast<Value>(nodes_.size());
      nodes_.push_back({kind, static_cast<std::uint8_t>(width),
                        static_cast<std::uint8_t>(items.size()),
                        static_cast<std::uint32_t>(items_.size()), number, inputs});
      items_.append_range(items);
      return id;
    }
    const Node& n = nodes_[id];
    if (n.kind == kind && n.width == width && n.number == number &&
        std::ranges::equal(items_of(n), items))
      return id;
  }
}

Terms::Value Terms::constant(std::uint64_t value, unsigned width) {
  return intern(Kind::constant, width, value & ones(width));
}

Terms::Value Terms::fresh(unsigned width) {
  return intern(Kind::unknown, width, (++serial_ << 8) | cell::none);
}

Terms::Value Terms::input(Cell c, unsigned generation, unsigned width) {
  return intern(Kind::unknown, width, (std::uint64_t{generation} << 8) | c, {}, bit(c));
}

Terms::Value Terms::load(Value address, unsigned generation, unsigned width) {
  return intern(Kind::load, width, generation, std::array{Item{.term = address}}, memory);
}

std::optional<std::uint64_t> Terms::constant_of(Value a) const {
  if (nodes_[a].kind != Kind::constant) return std::nullopt;
  return nodes_[a].number;
}

void Terms::append_slice(Items& pieces, Value a, unsigned low, unsigned width) {
  const Node n = nodes_[a];
  if (n.kind == Kind::bits) {
    for (unsigned i = 0, start = 0; i < n.item_count; ++i) {
      const Item piece = item(a, i);
      const unsigned from = std::max(start, low), to = std::min(start + piece.width, low + width);
      if (from < to) append_slice(pieces, piece.term, piece.low + from - start, to - from);
      start += piece.width;
    }
    return;
  }
  if (n.kind == Kind::sign_extend && low + width <= nodes_[item(a, 0).term].width) {
    append_slice(pieces, item(a, 0).term, low, width);
    return;
  }
  Item* last = pieces.size == 0 ? nullptr : &pieces.all[pieces.size - 1];
  if (n.kind == Kind::constant) {
    std::uint64_t value = low < 64 ? (n.number >> low) & ones(width) : 0;
    const auto before = last == nullptr ? std::nullopt : constant_of(last->term);
    if (before && (value == 0 || last->width + width <= 64)) {
      value = value == 0 ? *before : *before | (value << last->width);
      width += last->width;
      --pieces.size;
    }
    a = constant(value, width);
    low = 0;
  } else if (last != nullptr && last->term == a && last->low + last->width == low) {
    last->width += width;
    return;
  }
  pieces.push({a, static_cast<std::uint8_t>(low), static_cast<std::uint8_t>(width)});
}

Terms::Value Terms::join(const Items& pieces, unsigned width) {
  if (pieces.overflowed) return fresh(width);
  if (pieces.size == 1 && nodes_[pieces.all[0].term].width == width) return pieces.all[0].term;
  return intern(Kind::bits, width, 0, pieces.view());
}

Terms::Value Terms::slice(Value a, unsigned low, unsigned width) {
  if (nodes_[a].width == width) return a;
  Items pieces;
  append_slice(pieces, a, low, width);
  return join(pieces, width);
}

Terms::Value Terms::concat(Value low, unsigned low_width, Value high) {
  const unsigned high_width = nodes_[high].width;
  Items pieces;
  append_slice(pieces, low, 0, low_width);
  append_slice(pieces, high, 0, high_width);
  return join(pieces, low_width + high_width);
}

Terms::Value Terms::truncate(Value a, unsigned width, unsigned depth) {
  const Node n = nodes_[a];
  if (n.width == width || depth == 0) return slice(a, 0, width);
  if (n.kind == Kind::bits && item(a, 0).low == 0 && item(a, 0).width >= width)
    return truncate(item(a, 0).term, width, depth - 1);
  if (n.kind != Kind::sum && n.kind != Kind::bit_xor) return slice(a, 0, width);
  Value result = constant(n.number, width);
  for (unsigned i = 0; i < n.item_count; ++i) {
    const Value term = truncate(item(a, i).term, width, depth - 1);
    result =
        n.kind == Kind::sum ? add(result, term, item(a, i).factor, width) : bit_xor(result, term);
  }
  return result;
}

Terms::Value Terms::sign_extend(Value a, unsigned from, unsigned to) {
  if (from == to) return a;
  if (const auto value = constant_of(a))
    return constant(static_cast<std::uint64_t>(Samples::sign_extend(*value, from, to)), to);
  return intern(Kind::sign_extend, to, 0, std::array{Item{.term = a}});
}

Terms::Value Terms::add(Value a, Value b, std::uint64_t factor, unsigned width) {
  const std::uint64_t mask = ones(width);
  std::uint64_t number = 0;
  Items terms;
  for (const auto& [term, by] : {std::pair{a, std::uint64_t{1}}, std::pair{b, factor}}) {
    const Node n = nodes_[term];
    if (n.kind != Kind::sum && n.kind != Kind::constant) {
      terms.accumulate(term, by, mask);
      continue;
    }
    number += n.number * by;
    for (unsigned i = 0; i < n.item_count; ++i)
      terms.accumulate(item(term, i).term, item(term, i).factor * by, mask);
  }
  number &= mask;
  if (terms.overflowed) return fresh(width);
  if (terms.size == 0) return constant(number, width);
  if (terms.size == 1 && terms.all[0].factor == 1 && number == 0) return terms.all[0].term;
  return intern(Kind::sum, width, number, terms.view());
}

// `not x` is both `x ^ -1` and `-x - 1`. It is kept as the sum, and recognised here as the xor.
Terms::Value Terms::bit_xor(Value a, Value b) {
  const unsigned width = nodes_[a].width;
  const std::uint64_t mask = ones(width);
  std::uint64_t number = 0;
  Items terms;
  for (Value term : {a, b}) {
    Node n = nodes_[term];
    if (n.kind == Kind::sum && n.item_count == 1 && n.number == mask &&
        item(term, 0).factor == mask) {
      number ^= mask;
      term = item(term, 0).term;
      n = nodes_[term];
    }
    if (n.kind != Kind::bit_xor && n.kind != Kind::constant) {
      terms.accumulate(term, 1, 1);
      continue;
    }
    number ^= n.number;
    for (unsigned i = 0; i < n.item_count; ++i) terms.accumulate(item(term, i).term, 1, 1);
  }
  if (terms.overflowed) return fresh(width);
  if (terms.size == 0) return constant(number, width);
  if (terms.size == 1 && number == 0) return terms.all[0].term;
  if (terms.size == 1 && number == mask && width <= 64)
    return add(constant(mask, width), terms.all[0].term, mask, width);
  return intern(Kind::bit_xor, width, number, terms.view());
}

Terms::Value Terms::combine(Value a, Value b, bool is_or, unsigned width) {
  if (a == b) return a;
  if (constant_of(a)) std::swap(a, b);
  const auto mask = constant_of(b);
  if (!mask || width > 64) return fresh(width);
  Items pieces;
  for (unsigned low = 0; low < width;) {
    const bool set = ((*mask >> low) & 1) != 0;
    const unsigned run = std::min<unsigned>(
        width - low, set ? std::countr_one(*mask >> low) : std::countr_zero(*mask >> low));
    append_slice(pieces, set == is_or ? b : a, low, run);
    low += run;
  }
  return join(pieces, width);
}

Terms::Value Terms::rotate(Value a, Value count, unsigned width) {
  if (nodes_[a].kind == Kind::rotate) {
    count = add(count, item(a, 1).term, 1, 8);
    a = item(a, 0).term;
  }
  const auto known = constant_of(count);
  if (!known)
    return intern(Kind::rotate, width, 0, std::array{Item{.term = a}, Item{.term = count}});
  const auto by = static_cast<unsigned>(*known % width);
  return by == 0 ? a : concat(slice(a, width - by, by), by, slice(a, 0, width - by));
}

Terms::Value Terms::below(Value a, Value b) {
  return intern(Kind::below, 1, 0, std::array{Item{.term = a}, Item{.term = b}});
}

std::optional<std::int64_t> Terms::distance(Value a, Value b, unsigned width) {
  if (a == b) return 0;
  const auto difference = constant_of(add(a, b, ~std::uint64_t{0}, width));
  if (!difference) return std::nullopt;
  return Samples::distance(*difference, 0, width);
}

}  // namespace malrefine::x86
