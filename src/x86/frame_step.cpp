// What one instruction does to the stack addresses that `FrameAnalysis` follows.
#include "x86/frame.h"

namespace malrefine::x86 {
namespace {

constexpr std::int32_t unknown_growth = 1 << 16;  // the estimate for alloca
constexpr std::int32_t red_zone_size = 128;

std::int32_t moved(std::int32_t offset, std::int64_t by) {
  constexpr std::int64_t limit = 1 << 29;
  if (offset == nowhere || offset == anywhere) return offset;
  return static_cast<std::int32_t>(
      std::clamp(offset + std::clamp(by, -limit, limit), -limit, limit));
}

}  // namespace

void FrameAnalysis::State::set(Cell c, std::int32_t value) {
  offset[c] = value;
  followed = value == nowhere ? followed & ~bit(c) : followed | bit(c);
}

class FrameAnalysis::Step {
 public:
  Step(FrameAnalysis& analysis, State& state, const Decoded& instruction)
      : a_(analysis),
        s_(state),
        at_(instruction),
        form_(*instruction.form),
        word_(static_cast<std::int32_t>(analysis.program_.image->word_size())),
        strict_(analysis.program_.image->format == Format::raw),
        has_red_zone_(analysis.program_.image->format == Format::elf && word_ == 8),
        tracks_leftovers_(!analysis.options_->facts.empty()) {}

  // Returns the instruction's reach.
  std::int32_t run() {
    note_accesses();
    if (form_.barrier) lose_leftovers();
    if (!transfer()) {
      a_.escapes_ |= !form_.barrier &&
                     (form_.read_cells & s_.followed & ~Cells{form_.pointers}) != 0 &&
                     form_.op != Op::compare;
      for_each_cell(form_.written_cells & 0xffff, [&](Cell c) {
        // A stack address that is changed in place may now be any address.
        const bool derived = (Locations::of(c) - (form_.kills - form_.reads)) && !form_.barrier &&
                             s_.offset[c] != nowhere;
        const bool advances = (form_.pointers & bit(c)) != 0 && !strict_;
        if (!advances || !derived) write(c, derived ? anywhere : nowhere);
      });
    }
    return reach_;
  }

 private:
  [[nodiscard]] std::int32_t height() const { return s_.offset[cell::rsp]; }

  void note(std::int32_t address, bool is_read, bool through_rsp) {
    if (!through_rsp) reach_ = std::min(reach_, address);
    if (is_read && address < height()) lower_floor(address);
  }

  void lower_floor(std::int32_t address) {
    a_.frame_.floor = std::min(a_.frame_.floor, s_.exact ? address : anywhere);
  }

  // Compilers bias the base of an array, but no object lies below this.
  [[nodiscard]] std::int32_t lowest_object() const {
    return moved(height(), has_red_zone_ ? -red_zone_size : 0);
  }

  void read_slot(std::int32_t address, std::int32_t size) {
    if (s_.leftovers.any() && s_.leftovers.any_in(height(), address, size)) lower_floor(address);
  }

  void write_slot(std::int32_t address, std::int32_t size) {
    if (tracks_leftovers_) s_.leftovers.write(height(), address, size);
  }

  // Where nothing is known, raw code is taken to read leftovers, and a compiler's code is not.
  void lose_leftovers() {
    if (strict_ && s_.leftovers.any()) lower_floor(height());
    s_.leftovers.assume_overwritten();
  }

  void lose_height() {
    s_.exact = false;
    if (strict_ && s_.leftovers.lie_below(height())) lower_floor(anywhere);
    lose_leftovers();
  }

  [[nodiscard]] std::int32_t address() const {
    const MemoryOperand& memory = form_.memory;
    std::int32_t base = memory.base == cell::none ? nowhere : s_.offset[memory.base];
    if (memory.index == cell::none) return moved(base, at_.displacement());
    if (base == nowhere && memory.scale == 1 && (strict_ || s_.offset[memory.index] != anywhere))
      base = s_.offset[memory.index];
    if (base == nowhere || base == anywhere) return base;
    return strict_ ? anywhere : std::max(moved(base, at_.displacement()), lowest_object());
  }

  void note_accesses() {
    const MemoryOperand& memory = form_.memory;
    if (memory.accessed() && !memory.per_thread) {
      const bool any_bit =
          memory.base == cell::rsp && form_.accesses_other && memory.index == cell::none;
      const std::int32_t at = any_bit ? anywhere : address();
      note(at, memory.read, memory.base == cell::rsp);
      const bool is_exact = memory.index == cell::none && at != nowhere && at != anywhere;
      if (is_exact && memory.read) read_slot(at, memory.size);
      // A pop reads before it writes, and forms its address in between.
      if (is_exact && memory.written && form_.op != Op::pop) write_slot(at, memory.size);
      if (!is_exact && (memory.written || strict_)) lose_leftovers();
      const bool is_known = memory.base == cell::rbp ? s_.exact_frame : s_.exact;
      if (memory.written && is_known && s_.called && at != anywhere && at < word_ &&
          at + memory.size > 0 && memory.index == cell::none)
        a_.frame_.takes_return_address = a_.frame_.returns_elsewhere = true;
    } else if (form_.accesses_other && form_.op != Op::leave) {
      lose_leftovers();
      for_each_cell(form_.pointers & s_.followed & ~bit(cell::rsp),
                    [&](Cell c) { note(strict_ ? anywhere : s_.offset[c], true, false); });
    }
  }

  // A compiler may take the address of a local before it has made room for it.
  [[nodiscard]] bool names_local_early() const {
    return !strict_ && !has_red_zone_ && form_.op == Op::lea && form_.memory.base == cell::rbp;
  }

  bool write(Cell c, std::int32_t value) {
    if (c == cell::rsp) {
      const bool known = value != nowhere && value != anywhere;
      if (!known) lose_height();
      if (known && tracks_leftovers_ && !s_.leftovers.move(height(), value) && strict_)
        lower_floor(value);
      if (known) s_.offset[c] = value;
      for (Saved& saved : s_.saved)
        if (saved.at < height()) saved = {};
    } else if ((a_.options_->pointers & bit(c)) != 0) {
      s_.set(c, value);
      if (c == cell::rbp) s_.exact_frame = s_.exact;
      // It may be passed on and read anywhere, although only a known address is worth the caution.
      if (value != anywhere)
        note(has_red_zone_ ? std::max(value, lowest_object()) : value, !names_local_early(), false);
    }
    return true;
  }

  bool push(std::int32_t value, std::int32_t size) {
    write(cell::rsp, moved(height(), -size));
    write_slot(height(), size);
    if (value == nowhere) return true;
    a_.escapes_ = true;
    *std::ranges::find(s_.saved.begin(), s_.saved.end() - 1, Saved{}) = {height(), value};
    return true;
  }

  bool pop(Cell to, std::int32_t size) {
    const auto* saved = std::ranges::find(s_.saved, height(), &Saved::at);
    const std::int32_t value = saved == s_.saved.end() ? nowhere : saved->value;
    a_.frame_.may_skip_caller |= s_.called && height() == 0;
    a_.frame_.takes_return_address |= s_.exact && s_.called && height() == 0;
    read_slot(height(), size);
    write(cell::rsp, moved(height(), size));
    return to == cell::none || write(to, value);
  }

  // The offset in a register operand, if the operand is the whole register.
  [[nodiscard]] std::int32_t offset_in(const Operand& operand) const {
    if (operand.reg >= cell::xmm0) return nowhere;
    return operand.width == word_ * 8 ? s_.offset[operand.reg] : nowhere;
  }

  bool arithmetic(Cell to) {
    const Operand& from = form_.operands[1];
    const std::int32_t left = s_.offset[to], right = offset_in(from);
    if (from.kind == Operand::Kind::immediate) {
      const std::int64_t number = at_.immediate();
      if (form_.op != Op::bit_and)
        return write(to, moved(left, form_.op == Op::add ? number : -number));
      if (to == cell::rsp) lose_height();
      return write(to, number < 0 ? moved(left, to == cell::rsp ? 0 : number + 1) : nowhere);
    }
    if (form_.op == Op::bit_and) return false;
    if (to == cell::rsp) {
      lose_height();
      return write(to, moved(left, form_.op == Op::sub ? -unknown_growth : 0));
    }
    if (strict_) return write(to, left == nowhere && right == nowhere ? nowhere : anywhere);
    if (form_.op == Op::sub) return right != nowhere && write(to, nowhere);  // a length
    return write(to, left != nowhere || right == anywhere ? left : right);
  }

  // Returns whether the instruction is one whose effect on addresses is known.
  bool transfer() {
    const Operand &to = form_.operands[0], &from = form_.operands[1];
    const auto size = static_cast<std::int32_t>(form_.width / 8);
    if (form_.flow == Flow::call || form_.flow == Flow::indirect_call) {
      // A 32-bit callee may pop its arguments.
      lose_leftovers();
      s_.leftovers.pass_to_call(height());
      s_.exact &= word_ == 8;
      return write(cell::rax, nowhere);
    }
    if (form_.flow == Flow::ret) read_slot(height(), word_);
    if (form_.flow != Flow::next) return true;
    switch (form_.op) {
      case Op::push:
        return push(offset_in(to), size);
      case Op::push_flags:
      case Op::push_address:
        return push(nowhere, size);
      case Op::pop:
        return pop(to.reg, size);
      case Op::pop_flags:
        return pop(cell::none, size);
      case Op::push_all:
        for (Cell c = 0; c < 8; ++c)
          push(c == cell::rsp && !strict_ ? nowhere : s_.offset[c], size);
        return true;
      case Op::pop_all:
        for (Cell c = 8; c-- > 0;) pop(c == cell::rsp ? cell::none : c, size);
        return true;
      case Op::enter:
        push(s_.offset[cell::rbp], size);
        write(cell::rbp, height());
        s_.exact = false;
        return write(cell::rsp, moved(height(), -(at_.immediate() & 0xffff)));
      case Op::leave:
        return restore(cell::rbp, s_.offset[cell::rbp]) && pop(cell::rbp, size);
      default:
        break;
    }
    if (to.reg >= cell::xmm0 || to.width != word_ * 8) return false;
    switch (form_.op) {
      case Op::move:
        return to.reg == cell::rsp ? restore(from.reg, offset_in(from))
                                   : write(to.reg, offset_in(from));
      case Op::lea:
        return to.reg == cell::rsp ? restore(form_.memory.base, address())
                                   : write(to.reg, address());
      case Op::inc:
        return write(to.reg, moved(s_.offset[to.reg], 1));
      case Op::dec:
        return write(to.reg, moved(s_.offset[to.reg], -1));
      case Op::add:
      case Op::sub:
      case Op::bit_and:
        return arithmetic(to.reg);
      case Op::select:
        return write(to.reg, std::min(offset_in(to), offset_in(from)));
      case Op::exchange: {
        const std::int32_t first = offset_in(to);
        if (to.reg == cell::rsp || from.reg == cell::rsp) lower_floor(anywhere);
        return from.reg != cell::none && write(to.reg, offset_in(from)) && write(from.reg, first);
      }
      default:
        return false;
    }
  }

  // Sets the stack pointer from a register.
  bool restore(Cell from, std::int32_t value) {
    if (value == anywhere && from != cell::none) {  // alloca
      s_.exact = false;
      write(cell::rsp, moved(height(), -unknown_growth));
      return write(from, height());
    }
    // The new stack may be ordinary memory, which is read by its address.
    if (value == nowhere && from != cell::rbp) lower_floor(anywhere);
    if (from == cell::rbp && value != nowhere) s_.exact = s_.exact_frame;
    return write(cell::rsp, value);
  }

  FrameAnalysis& a_;
  State& s_;
  const Decoded& at_;
  const Form& form_;
  std::int32_t word_;
  bool strict_, has_red_zone_, tracks_leftovers_;
  std::int32_t reach_ = nowhere;
};

std::int32_t FrameAnalysis::step(State& state, const Decoded& instruction) {
  return Step(*this, state, instruction).run();
}

}  // namespace malrefine::x86
