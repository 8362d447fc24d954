// What an instruction does, apart from the values of its displacement and immediate.
//
// Effects err towards more reads and fewer kills, which can only keep junk. An instruction whose
// effects the tests do not check against a processor is a barrier: it reads everything.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>

#include "binary/image.h"
#include "x86/locations.h"

namespace malrefine::x86 {

inline constexpr unsigned longest_instruction = 15;

enum class Flow : std::uint8_t {
  next,
  branch,
  call,
  indirect_call,
  jump,  // this and the kinds below never reach the next instruction
  indirect_jump,
  ret,
  stop,  // traps, or leaves in a way that is not followed
};

// The operations whose results `Machine` computes. Any other leaves unknown values.
enum class Op : std::uint8_t {
  unknown,
  nop,
  move,
  move_signed,
  lea,
  exchange,
  select,
  add,
  sub,
  compare,
  inc,
  dec,
  neg,
  multiply,
  exchange_add,
  bit_not,
  bit_xor,
  bit_and,
  bit_or,
  bit_flip,
  shift_left,
  shift_right,
  shift_other,
  rotate_left,
  rotate_right,
  carry_left,
  carry_right,
  byte_swap,
  push,
  pop,
  push_flags,
  pop_flags,
  push_all,
  pop_all,
  enter,
  leave,
  push_address,  // a call to the next instruction
  load_flags,
  store_flags,
  flip_carry,
  lane_add,
  lane_sub,
  lane_shift,
  shuffle,
};

struct Operand {
  enum class Kind : std::uint8_t { none, reg, memory, immediate };
  Kind kind = Kind::none;
  Cell reg = cell::none;
  std::uint8_t low_bit = 0;  // 8 for ah, bh, ch and dh
  std::uint8_t width = 0;    // in bits

  bool operator==(const Operand&) const = default;
};

// The memory operand that is written out in the instruction, if it has one.
struct MemoryOperand {
  Cell base = cell::none;
  Cell index = cell::none;
  std::uint8_t scale = 0;
  std::uint8_t address_width = 0;  // 0 if there is no such operand
  std::uint8_t displacement_scale = 1;
  bool relative = false;    // to the next instruction
  bool per_thread = false;  // through fs or gs
  bool read = false;
  bool written = false;
  std::uint16_t size = 0;  // in bytes

  [[nodiscard]] bool accessed() const { return read || written; }
  [[nodiscard]] bool has_registers() const { return base != cell::none || index != cell::none; }
};

// What every pass needs comes first, in one cache line.
struct alignas(64) Form {
  Locations reads;
  Locations writes;  // may change
  Locations kills;   // loses its old value every time

  std::uint8_t length = 0;
  Flow flow = Flow::next;
  Op op = Op::unknown;
  bool pure : 1 = false;            // does nothing but `writes` and accesses next to rsp
  bool accesses_stack : 1 = false;  // by pushing, popping or an operand based on rsp
  bool accesses_other : 1 = false;  // any other memory
  bool barrier : 1 = false;
  bool unusual : 1 = false;      // compilers do not emit it, so it suggests data
  bool refers : 1 = false;       // a field is wide enough to hold an address
  bool landing : 1 = false;      // endbr
  bool system_call : 1 = false;  // syscall, sysenter or int 0x80

  Cells written_cells = 0, read_cells = 0;  // `writes` and `reads`, by whole registers
  MemoryOperand memory;
  std::uint8_t key_length = 0;  // the leading bytes that determine this form
  std::uint8_t displacement_offset = 0, displacement_size = 0;
  std::uint8_t immediate_offset = 0, immediate_size = 0;
  std::uint8_t width = 0;  // of the operation, or of one lane
  std::uint16_t mnemonic = 0;
  std::uint16_t pointers = 0;  // general registers through which memory is accessed
  std::array<Operand, 3> operands;

  [[nodiscard]] bool falls_through() const { return flow < Flow::jump; }
  [[nodiscard]] bool has_target() const {
    return flow == Flow::branch || flow == Flow::call || flow == Flow::jump;
  }
};

// Decodes the instruction at the start of `bytes` with Zydis. `Decoder` is the fast way to it.
[[nodiscard]] std::optional<Form> describe(Arch arch, Bytes bytes);

// One instruction at one address.
struct Decoded {
  const Form* form = nullptr;
  const std::byte* bytes = nullptr;
  Address address = 0;

  [[nodiscard]] Address end() const { return address + form->length; }
  [[nodiscard]] std::int64_t immediate() const {
    return field(form->immediate_offset, form->immediate_size);
  }
  [[nodiscard]] std::int64_t displacement() const {
    return field(form->displacement_offset, form->displacement_size) *
           form->memory.displacement_scale;
  }
  [[nodiscard]] Address target() const { return end() + immediate(); }

  // What the memory operand adds to its registers.
  [[nodiscard]] Address memory_offset() const {
    const Address offset = displacement() + (form->memory.relative ? end() : 0);
    return form->memory.address_width == 64 ? offset : offset & 0xffff'ffff;
  }

  // An instruction that assemblers align code with.
  [[nodiscard]] bool is_filler(Arch arch) const;

 private:
  template <class T>
  [[nodiscard]] T field_as(unsigned offset) const {
    T value{};
    std::memcpy(&value, bytes + offset, sizeof value);
    return value;
  }

  [[nodiscard]] std::int64_t field(unsigned offset, unsigned size) const {
    if (size == 1) return field_as<std::int8_t>(offset);
    if (size == 4) return field_as<std::int32_t>(offset);
    if (size == 2) return field_as<std::int16_t>(offset);
    return size == 8 ? field_as<std::int64_t>(offset) : 0;
  }
};

}  // namespace malrefine::x86
