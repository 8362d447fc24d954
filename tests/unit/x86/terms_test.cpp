// `Terms` is sound if equal numbers mean equal values. Random expressions are built both as terms
// and as plain numbers, on several sets of inputs at once.
#include "x86/terms.h"

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

#include "random.h"
#include "x86/samples.h"

namespace malrefine::x86 {
namespace {

using Numbers = std::array<Samples::Value, 4>;
constexpr std::uint64_t minus_one = ~std::uint64_t{0};
constexpr std::array<unsigned, 7> widths{1, 8, 16, 32, 64, 64, 128};

struct Expression {
  Terms::Value term;
  unsigned width;
  Numbers numbers;
};

class Expressions {
 public:
  explicit Expressions(std::uint64_t seed) : random_(seed) {
    const unsigned width = random_.pick(widths);
    for (Cell c = 0; c < 2; ++c)
      pool_.push_back(note({terms_.input(c, 0, width), width, inputs(width)}));
  }

  void grow() {
    const Expression a = random_.one_in(2) ? pool_.back() : random_.pick(pool_);
    pool_.push_back(derive(a, with_width(a.width)));
    check_distance(pool_.back(), a);
  }

  [[nodiscard]] unsigned coincidences() const { return coincidences_; }

 private:
  Numbers inputs(unsigned width) {
    Numbers numbers{};
    for (auto& number : numbers) {
      number = Samples::Value{random_.bits()} << 64;
      number = Samples::truncate(number | random_.number(), width);
    }
    return numbers;
  }

  Expression note(const Expression& e) {
    const auto [known, is_new] = values_.try_emplace(e.term, e.numbers);
    const auto constant = terms_.constant_of(e.term);
    coincidences_ += is_new || constant ? 0 : 1;
    EXPECT_TRUE(known->second == e.numbers) << "one term has two values";
    EXPECT_EQ(terms_.node(e.term).width, e.width);
    for (const auto number : e.numbers) EXPECT_TRUE(!constant || number == *constant);
    return e;
  }

  // Does `operation(domain, a, b)` in both domains.
  Expression apply(unsigned width, const Expression& a, const Expression& b, auto operation) {
    Expression result{operation(terms_, a.term, b.term), width};
    for (std::size_t i = 0; i < result.numbers.size(); ++i)
      result.numbers[i] = operation(samples_, a.numbers[i], b.numbers[i]);
    return note(result);
  }

  Expression constant(std::uint64_t value, unsigned width) {
    return apply(width, {}, {}, [&](auto& d, auto, auto) { return d.constant(value, width); });
  }
  Expression slice(const Expression& a, unsigned low, unsigned width) {
    return apply(width, a, a, [&](auto& d, auto x, auto) { return d.slice(x, low, width); });
  }
  Expression concat(const Expression& a, const Expression& b) {
    return apply(a.width + b.width, a, b,
                 [&](auto& d, auto x, auto y) { return d.concat(x, a.width, y); });
  }
  Expression add(const Expression& a, const Expression& b, std::uint64_t factor) {
    return apply(a.width, a, b,
                 [&](auto& d, auto x, auto y) { return d.add(x, y, factor, a.width); });
  }
  Expression bit_xor(const Expression& a, const Expression& b) {
    return apply(a.width, a, b, [](auto& d, auto x, auto y) { return d.bit_xor(x, y); });
  }
  Expression rotate(const Expression& a, const Expression& count) {
    return apply(a.width, a, count,
                 [&](auto& d, auto x, auto y) { return d.rotate(x, y, a.width); });
  }

  Expression with_width(unsigned width) {
    if (random_.one_in(3)) return constant(random_.number(), width);
    if (random_.one_in(8)) return note({terms_.fresh(width), width, inputs(width)});
    const Expression e = random_.pick(pool_);
    if (e.width < width) return concat(e, constant(0, width - e.width));
    return apply(width, e, e, [&](auto& d, auto x, auto) { return d.truncate(x, width); });
  }

  // Many steps are also undone, which is how junk makes equal terms.
  Expression derive(const Expression& a, const Expression& b) {
    const unsigned width = a.width, cut = random_.below(width);
    switch (random_.below(width <= 64 ? 11 : 6)) {
      case 0:
        return with_width(random_.pick(widths));
      case 1:
        return slice(a, cut, 1 + random_.below(width - cut));
      case 2:
        if (cut == 0) return a;
        concat(slice(a, 0, cut), slice(a, cut, width - cut));
        return concat(slice(a, 0, cut), slice(b, cut, width - cut));
      case 3:
        bit_xor(bit_xor(a, b), a);
        return bit_xor(a, b);
      case 4:
        return apply(width, a, b, [&, is_or = random_.one_in(2)](auto& d, auto x, auto y) {
          return d.combine(x, y, is_or, width);
        });
      case 5:
        return width <= 64 ? concat(a, b) : bit_xor(a, constant(minus_one, width));
      case 6: {
        const std::uint64_t factor = random_.number();
        add(add(a, b, factor), b, -factor);
        return add(a, b, factor);
      }
      case 7:
        add(constant(minus_one, width), a, minus_one);
        return bit_xor(a, constant(minus_one, width));
      case 8: {
        if (width < 8 || !std::has_single_bit(width)) return add(a, b, 1);
        const Expression count = with_width(8);
        rotate(rotate(a, count), add(constant(0, 8), count, minus_one));
        return rotate(a, count);
      }
      case 9: {
        const unsigned to = width + random_.below(65 - width);
        return apply(to, a, a, [&](auto& d, auto x, auto) { return d.sign_extend(x, width, to); });
      }
      default:
        apply(1, b, a, [](auto& d, auto x, auto y) { return d.below(x, y); });
        return apply(1, a, b, [](auto& d, auto x, auto y) { return d.below(x, y); });
    }
  }

  void check_distance(const Expression& a, const Expression& b) {
    if (a.width != b.width || a.width > 64) return;
    const auto distance = terms_.distance(a.term, b.term, a.width);
    for (std::size_t i = 0; distance && i < a.numbers.size(); ++i)
      EXPECT_EQ(distance, Samples::distance(a.numbers[i], b.numbers[i], a.width));
  }

  Random random_;
  Terms terms_;
  Samples samples_;
  std::vector<Expression> pool_;
  std::map<Terms::Value, Numbers> values_;
  unsigned coincidences_ = 0;
};

TEST(Terms, EqualNumbersMeanEqualValues) {
  unsigned coincidences = 0;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    Expressions expressions(seed);
    for (int step = 0; step < (seed % 100 == 0 ? 2000 : 40); ++step) expressions.grow();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
    coincidences += expressions.coincidences();
  }
  EXPECT_GT(coincidences, 100'000U) << "too few equal terms to mean anything";
}

TEST(Terms, WhatOutgrowsANodeStaysDistinct) {
  Terms terms;
  Terms::Value sum = terms.constant(0, 64), mix = sum, bits = terms.fresh(1);
  std::set<Terms::Value> seen;
  for (unsigned count = 1; count < 100; ++count) {
    sum = terms.add(sum, terms.fresh(64), 3, 64);
    mix = terms.bit_xor(mix, terms.fresh(64));
    bits = terms.concat(bits, count, terms.fresh(1));
    for (const Terms::Value term : {sum, mix, bits}) EXPECT_TRUE(seen.insert(term).second) << count;
  }
}

}  // namespace
}  // namespace malrefine::x86
