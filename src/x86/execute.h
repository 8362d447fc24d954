// The values that instructions compute, written once for every domain.
//
// Whatever an instruction writes and is not computed here becomes unknown. That holds for nearly
// all flags: junk can rely on flags being dead, or saved and restored, but not on their values.
#pragma once

#include "x86/machine.h"

namespace malrefine::x86 {

// Sees each memory access before it happens.
struct AnyAccess {
  template <class Value>
  void operator()(Value /*address*/, unsigned /*width*/, bool /*is_store*/) const {}
};

template <class Domain, class Watch>
class Execution {
  using Value = Domain::Value;
  static constexpr std::uint64_t minus_one = ~std::uint64_t{0};

  // Where each status flag lies in rflags.
  static constexpr std::array<unsigned, 6> flag_bits{0, 2, 4, 6, 7, 11};

 public:
  Execution(Machine<Domain>& machine, const Decoded& instruction, Watch& watch)
      : m_(machine),
        d_(machine.domain()),
        at_(instruction),
        form_(*instruction.form),
        watch_(watch) {}

  void run() {
    const bool computed = compute();
    if (!computed && form_.memory.accessed() && form_.memory.size != 0) {
      const unsigned width = std::min(form_.memory.size * 8U, 128U);
      if (form_.memory.read) (void)load(address(m_.word()), width);
      if (form_.memory.written) store(address(m_.word()), width, d_.fresh(width));
    }
    const Cells unknown = form_.written_cells & ~assigned_;
    for_each_cell(unknown & 0xffff, [&](Cell c) {
      if (const auto bits = narrow_bits(form_.writes.parts_of(c)))
        assign(c, m_.insert(m_.get(c), m_.word(), bits->low, bits->width, d_.fresh(bits->width)));
    });
    m_.scramble(unknown & ~assigned_);
  }

  [[nodiscard]] Value read(unsigned i) {
    const Operand& operand = form_.operands[i];
    if (operand.kind == Operand::Kind::memory) return load(address(m_.word()), operand.width);
    if (operand.kind == Operand::Kind::immediate) return d_.constant(at_.immediate(), form_.width);
    if (operand.kind == Operand::Kind::none) return d_.fresh(form_.width);
    const Value whole = m_.get(operand.reg);
    return operand.low_bit == 0 ? d_.truncate(whole, operand.width) : d_.slice(whole, 8, 8);
  }

 private:
  [[nodiscard]] Value extend(Value value, unsigned from, unsigned to) {
    return from >= to ? d_.truncate(value, to) : d_.concat(value, from, d_.constant(0, to - from));
  }

  [[nodiscard]] Value address(unsigned result_width) {
    const MemoryOperand& memory = form_.memory;
    const unsigned width = std::min<unsigned>(memory.address_width, result_width);
    Value sum = d_.constant(at_.memory_offset(), width);
    if (memory.base != cell::none)
      sum = d_.add(sum, d_.truncate(m_.get(memory.base), width), 1, width);
    if (memory.index != cell::none)
      sum = d_.add(sum, d_.truncate(m_.get(memory.index), width), memory.scale, width);
    if (memory.per_thread && memory.accessed()) sum = d_.fresh(width);
    return extend(sum, width, result_width);
  }

  [[nodiscard]] Value load(Value from, unsigned width) {
    watch_(from, width, false);
    return m_.load(from, width);
  }

  void store(Value to, unsigned width, Value value) {
    watch_(to, width, true);
    m_.store(to, width, value);
  }

  void assign(Cell c, Value value) {
    m_.set(c, value);
    assigned_ |= bit(c);
  }

  void write_register(const Operand& to, Value value) {
    const unsigned whole = m_.width_of(to.reg);
    assign(to.reg, to.width >= 32 ? extend(value, to.width, whole)
                                  : m_.insert(m_.get(to.reg), whole, to.low_bit, to.width, value));
  }

  bool write(unsigned i, Value value) {
    const Operand& to = form_.operands[i];
    if (to.kind == Operand::Kind::memory) store(address(m_.word()), to.width, value);
    if (to.kind == Operand::Kind::reg) write_register(to, value);
    return true;
  }

  [[nodiscard]] Value plus(Value value, std::uint64_t number, unsigned width) {
    return d_.add(value, d_.constant(number, width), 1, width);
  }

  bool push(Value value) {
    const Value top = plus(m_.get(cell::rsp), -std::uint64_t{form_.width / 8U}, m_.word());
    store(top, form_.width, value);
    assign(cell::rsp, top);
    return true;
  }

  [[nodiscard]] Value pop() {
    const Value top = m_.get(cell::rsp);
    assign(cell::rsp, plus(top, form_.width / 8U, m_.word()));
    return load(top, form_.width);
  }

  // The low `width` bits of rflags, with the status flags set into `others`.
  [[nodiscard]] Value packed_flags(Value others, unsigned width) {
    for (Cell i = 0; i < flag_bits.size() && flag_bits[i] < width; ++i)
      others = m_.insert(others, width, flag_bits[i], 1, m_.get(cell::cf + i));
    return others;
  }

  void unpack_flags(Value packed, unsigned width) {
    for (Cell i = 0; i < flag_bits.size() && flag_bits[i] < width; ++i)
      assign(cell::cf + i, d_.slice(packed, flag_bits[i], 1));
  }

  bool pop_flags() {
    const unsigned width = form_.width;
    Value packed = pop();
    unpack_flags(packed, width);
    const Value system = m_.get(cell::system);
    for (const unsigned at : flag_bits)
      packed = m_.insert(packed, width, at, 1, d_.slice(system, at, 1));
    assign(cell::system, m_.insert(system, 64, 0, width, packed));
    return true;
  }

  bool push_or_pop_all() {
    const auto width = form_.width;
    const Value top = m_.get(cell::rsp);
    for (Cell i = 0; i < 8; ++i) {
      if (form_.op == Op::push_all) {
        push(d_.truncate(i == cell::rsp ? top : m_.get(i), width));
      } else if (const Value value = pop(); 7 - i != cell::rsp) {
        write_register({Operand::Kind::reg, static_cast<Cell>(7 - i), 0, width}, value);
      }
    }
    return true;
  }

  // The immediate count of a shift as the processor masks it; nothing if the count is in cl.
  [[nodiscard]] std::optional<unsigned> count() const {
    const bool has_third = form_.operands[2].kind != Operand::Kind::none;
    if (form_.operands[has_third ? 2 : 1].kind != Operand::Kind::immediate) return std::nullopt;
    if (form_.immediate_size == 0) return 1;
    return static_cast<unsigned>(at_.immediate()) & (form_.width == 64 ? 63 : 31);
  }

  bool shift(unsigned width) {
    const auto by = count();
    const Op op = form_.op;
    if (op == Op::rotate_left || op == Op::rotate_right) {
      const Value amount = by ? d_.constant(*by, 8) : read(1);
      const std::uint64_t sign = op == Op::rotate_left ? 1 : minus_one;
      return write(0, d_.rotate(read(0), d_.add(d_.constant(0, 8), amount, sign, 8), width));
    }
    if (by == 0) return write(0, read(0));
    if (!by || *by >= width || op == Op::shift_other) return false;
    if (op == Op::shift_left)
      return write(0, d_.add(d_.constant(0, width), read(0), std::uint64_t{1} << *by, width));
    if (op == Op::shift_right)
      return write(0, extend(d_.slice(read(0), *by, width - *by), width - *by, width));
    const Value ring = d_.concat(read(0), width, m_.get(cell::cf));
    const unsigned left = op == Op::carry_left ? *by : width + 1 - *by;
    const Value turned = d_.concat(d_.slice(ring, width + 1 - left, left), left,
                                   d_.slice(ring, 0, width + 1 - left));
    assign(cell::cf, d_.slice(turned, width, 1));
    return write(0, d_.slice(turned, 0, width));
  }

  // Builds a value from `lane`-bit pieces, lowest first.
  template <class Piece>
  bool write_lanes(unsigned width, unsigned lane, Piece piece) {
    Value result = piece(0);
    for (unsigned low = lane; low < width; low += lane) result = d_.concat(result, low, piece(low));
    return write(0, result);
  }

  bool arithmetic(unsigned width) {
    const Value a = read(0), b = read(1);
    // Only the carry of a comparison is worth knowing: it bounds a jump table.
    if (form_.op == Op::sub || form_.op == Op::compare) assign(cell::cf, d_.below(a, b));
    switch (form_.op) {
      case Op::add:
        return write(0, d_.add(a, b, 1, width));
      case Op::sub:
        return write(0, d_.add(a, b, minus_one, width));
      case Op::bit_xor:
        return write(0, d_.bit_xor(a, b));
      case Op::bit_and:
        return write(0, d_.combine(a, b, false, width));
      case Op::bit_or:
        return write(0, d_.combine(a, b, true, width));
      case Op::select:
        return write(0, a == b ? a : d_.fresh(width));
      case Op::exchange:
      case Op::exchange_add: {
        const Value first = form_.op == Op::exchange ? b : d_.add(a, b, 1, width);
        // An address is formed before any register changes.
        if (form_.operands[0].kind == Operand::Kind::memory) return write(0, first) && write(1, a);
        return write(1, a) && write(0, first);
      }
      case Op::lane_add:
      case Op::lane_sub:
        return write_lanes(width, form_.width, [&, lane = form_.width](unsigned low) {
          return d_.add(d_.slice(a, low, lane), d_.slice(b, low, lane),
                        form_.op == Op::lane_add ? 1 : minus_one, lane);
        });
      default:
        return true;
    }
  }

  // Returns whether the result is known.
  bool compute() {
    const unsigned width = form_.operands[0].width;
    const unsigned source_width = form_.operands[1].width;
    const bool by_immediate = form_.operands[1].kind == Operand::Kind::immediate;
    switch (form_.op) {
      case Op::nop:
        return true;
      case Op::move:
        return write(0, by_immediate ? read(1) : extend(read(1), source_width, width));
      case Op::move_signed:
        return source_width <= width && write(0, d_.sign_extend(read(1), source_width, width));
      case Op::lea:
        return write(0, address(width));
      case Op::add:
      case Op::sub:
      case Op::compare:
      case Op::bit_xor:
      case Op::bit_and:
      case Op::bit_or:
      case Op::select:
      case Op::exchange:
      case Op::exchange_add:
      case Op::lane_add:
      case Op::lane_sub:
        return arithmetic(width);
      case Op::inc:
        return write(0, plus(read(0), 1, width));
      case Op::dec:
        return write(0, plus(read(0), minus_one, width));
      case Op::neg:
        return write(0, d_.add(d_.constant(0, width), read(0), minus_one, width));
      case Op::multiply:
        return write(0, d_.add(d_.constant(0, width), read(1), at_.immediate(), width));
      case Op::bit_not:
        return write(0, d_.bit_xor(read(0), d_.constant(minus_one, width)));
      case Op::bit_flip: {
        const auto mask = std::uint64_t{1} << (at_.immediate() & (width - 1));
        return by_immediate && write(0, d_.bit_xor(read(0), d_.constant(mask, width)));
      }
      case Op::shift_left:
      case Op::shift_right:
      case Op::shift_other:
      case Op::rotate_left:
      case Op::rotate_right:
      case Op::carry_left:
      case Op::carry_right:
        return shift(width);
      case Op::byte_swap:
        return write_lanes(
            width, 8, [&, a = read(0)](unsigned low) { return d_.slice(a, width - 8 - low, 8); });
      case Op::shuffle:
        return write_lanes(width, 32, [&, a = read(1)](unsigned low) {
          return d_.slice(a, ((at_.immediate() >> (low / 16)) & 3) * 32, 32);
        });
      case Op::lane_shift:
        return by_immediate && at_.immediate() == 0 && write(0, read(0));
      case Op::push:
        return push(read(0));
      case Op::push_address:
        return push(d_.constant(at_.end(), form_.width));
      case Op::pop:
        return write(0, pop());
      case Op::push_flags:
        return push(packed_flags(d_.slice(m_.get(cell::system), 0, form_.width), form_.width));
      case Op::pop_flags:
        return pop_flags();
      case Op::push_all:
      case Op::pop_all:
        return push_or_pop_all();
      case Op::load_flags:
        write_register({Operand::Kind::reg, cell::rax, 8, 8}, packed_flags(d_.constant(2, 8), 8));
        return true;
      case Op::store_flags:
        unpack_flags(d_.slice(m_.get(cell::rax), 8, 8), 8);
        return true;
      case Op::flip_carry:
        assign(cell::cf, d_.bit_xor(m_.get(cell::cf), d_.constant(1, 1)));
        return true;
      case Op::unknown:
      case Op::enter:
      case Op::leave:
        return false;
    }
    return false;
  }

  Machine<Domain>& m_;
  Domain& d_;
  const Decoded& at_;
  const Form& form_;
  Watch& watch_;
  Cells assigned_ = 0;
};

template <class Domain, class Watch = AnyAccess>
void execute(Machine<Domain>& machine, const Decoded& instruction, Watch watch = {}) {
  Execution<Domain, Watch>(machine, instruction, watch).run();
}

// Where an indirect jump or call, or a return, would go.
template <class Domain>
[[nodiscard]] Domain::Value destination(Machine<Domain>& machine, const Decoded& instruction) {
  if (instruction.form->flow == Flow::ret)
    return machine.load(machine.get(cell::rsp), machine.word());
  AnyAccess watch;
  return Execution<Domain, AnyAccess>(machine, instruction, watch).read(0);
}

}  // namespace malrefine::x86
