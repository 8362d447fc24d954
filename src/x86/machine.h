// Registers, flags and recent stores, with values from a domain: `Samples` or `Terms`.
//
// A cell gets a value when it is first read, so that starting a run costs nothing. The machine
// also remembers that first value: it is what the cell would hold had nothing been run.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <tuple>

#include "x86/form.h"

namespace malrefine::x86 {

template <class Domain>
class Machine {
 public:
  using Value = Domain::Value;

  struct Slot {
    Value address;
    Value value;
    unsigned width;

    bool operator==(const Slot&) const = default;
  };

  Machine(Domain& domain, Arch arch) : domain_(&domain), word_(arch == Arch::x64 ? 64 : 32) {}

  // Copies only what is in use, which is a small part.
  Machine(const Machine& other) { *this = other; }
  Machine& operator=(const Machine& other) {
    if (this == &other) return *this;
    std::tie(domain_, word_, generation_, slot_count_, known_, known_before_, changed_) =
        std::tie(other.domain_, other.word_, other.generation_, other.slot_count_, other.known_,
                 other.known_before_, other.changed_);
    for_each_cell(known_, [&](Cell c) { now_[c] = other.now_[c]; });
    for_each_cell(known_before_, [&](Cell c) { before_[c] = other.before_[c]; });
    std::ranges::copy(other.slots(), slots_.begin());
    return *this;
  }

  [[nodiscard]] Domain& domain() const { return *domain_; }
  [[nodiscard]] unsigned word() const { return word_; }
  [[nodiscard]] unsigned width_of(Cell c) const {
    return c < cell::xmm0 ? word_ : c < cell::cf ? 128 : c == cell::system ? 64 : 1;
  }

  void reset() { known_ = known_before_ = changed_ = slot_count_ = generation_ = 0; }

  [[nodiscard]] Value get(Cell c) {
    if ((known_ & bit(c)) != 0) return now_[c];
    known_ |= bit(c);
    if ((changed_ & bit(c)) != 0) return now_[c] = domain_->fresh(width_of(c));
    known_before_ |= bit(c);
    return now_[c] = before_[c] = domain_->input(c, generation_, width_of(c));
  }

  void set(Cell c, Value value) {
    now_[c] = value;
    known_ |= bit(c);
    changed_ |= bit(c);
  }

  // Gives the cells unknown values.
  void scramble(Cells cells) {
    known_ &= ~cells;
    changed_ |= cells;
  }

  // Something outside the run gave the cells new values, which they would hold either way.
  void forget(Cells cells) {
    known_ &= ~cells;
    known_before_ &= ~cells;
    changed_ &= ~cells;
    ++generation_;
  }

  // The same, for some bits of a general register.
  void forget_bits(Cell c, unsigned low, unsigned width) {
    const Value bits = domain_->fresh(width);
    now_[c] = insert(get(c), word_, low, width, bits);
    if ((known_before_ & bit(c)) != 0) before_[c] = insert(before_[c], word_, low, width, bits);
  }

  // Something outside the run may have changed the cells, depending on what they held.
  void disconnect(Cells cells) {
    forget(cells);
    scramble(cells);
  }

  // The parts of a cell that are not known to hold what they would had nothing been run.
  [[nodiscard]] Locations changes(Cell c) const {
    if ((known_ & known_before_ & bit(c)) == 0) return Locations::of(c);
    if (now_[c] == before_[c]) return {};
    if (c >= cell::xmm0) return Locations::of(c);
    Domain& d = *domain_;
    unsigned parts = 0;
    for (unsigned part = 0, low = 0; low < word_; ++part) {
      const unsigned end = 8U << part;
      if (d.slice(now_[c], low, end - low) != d.slice(before_[c], low, end - low) &&
          d.truncate(now_[c], end) != d.truncate(before_[c], end))
        parts |= end == word_ ? 0xf & (0xf << part) : 1U << part;
      low = end;
    }
    return Locations::of(c, parts);
  }

  // Cells whose value from before the run has been read.
  [[nodiscard]] Cells consulted() const { return known_before_; }

  // Whether `other` has the same stores, and the same values in `cells`, now and before.
  [[nodiscard]] bool agrees(const Machine& other, Cells cells) const {
    bool same = ((known_ ^ other.known_) & cells) == 0 &&
                ((changed_ ^ other.changed_) & cells) == 0 &&
                ((known_before_ ^ other.known_before_) & cells) == 0 &&
                std::ranges::equal(slots(), other.slots());
    for_each_cell(same ? cells & known_ : 0, [&](Cell c) { same &= now_[c] == other.now_[c]; });
    for_each_cell(same ? cells & known_before_ : 0,
                  [&](Cell c) { same &= before_[c] == other.before_[c]; });
    return same;
  }

  // The stack pointer had nothing been run.
  [[nodiscard]] Value stack_before() {
    if ((known_before_ & bit(cell::rsp)) != 0) return before_[cell::rsp];
    return get(cell::rsp);
  }

  [[nodiscard]] Value insert(Value whole, unsigned whole_width, unsigned low, unsigned width,
                             Value bits) const {
    Domain& d = *domain_;
    const unsigned end = low + width;
    if (low != 0) bits = d.concat(d.slice(whole, 0, low), low, bits);
    return end == whole_width ? bits : d.concat(bits, end, d.slice(whole, end, whole_width - end));
  }

  [[nodiscard]] std::span<const Slot> slots() const { return std::span(slots_).first(slot_count_); }

  template <class Predicate>
  void drop_slots(Predicate unwanted) {
    const auto end = std::remove_if(slots_.begin(), slots_.begin() + slot_count_, unwanted);
    slot_count_ = static_cast<unsigned>(end - slots_.begin());
  }

  // What an earlier store left there. Addresses at an unknown distance are taken to be apart, so
  // a proof must allow only addresses whose distances are known.
  [[nodiscard]] std::optional<Value> stored(Value address, unsigned width) const {
    for (const Slot& slot : slots()) {
      const auto at = domain_->distance(address, slot.address, word_);
      if (at && *at >= 0 && *at < 16 && (*at * 8) + width <= slot.width)
        return domain_->slice(slot.value, *at * 8, width);
    }
    return std::nullopt;
  }

  [[nodiscard]] Value load(Value address, unsigned width) const {
    const auto value = stored(address, width);
    return value ? *value : domain_->load(address, generation_, width);
  }

  // What does not fit, or is partly overwritten, is forgotten: `stored` then finds nothing.
  void store(Value address, unsigned width, Value value) {
    for (Slot& slot : std::span(slots_).first(slot_count_)) {
      const auto at = domain_->distance(address, slot.address, word_);
      if (!at || *at >= slot.width / 8 || *at <= -static_cast<int>(width / 8)) continue;
      if (*at >= 0 && (*at * 8) + width <= slot.width) {
        slot.value = insert(slot.value, slot.width, *at * 8, width, value);
        return;
      }
      slot.width = 0;
    }
    drop_slots([](const Slot& slot) { return slot.width == 0; });
    if (slot_count_ < slots_.size()) slots_[slot_count_++] = {address, value, width};
  }

 private:
  Domain* domain_;
  unsigned word_;
  unsigned generation_ = 0;
  unsigned slot_count_ = 0;
  Cells known_ = 0;         // `now_` is set
  Cells known_before_ = 0;  // `before_` is set
  Cells changed_ = 0;
  std::array<Value, cell::count> now_;
  std::array<Value, cell::count> before_;
  std::array<Slot, 16> slots_;
};

}  // namespace malrefine::x86
