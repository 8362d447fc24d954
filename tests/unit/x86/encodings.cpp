#include "encodings.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "base/text.h"
#include "x86/zydis.h"

namespace malrefine::x86 {
namespace {

using namespace std::string_literals;

constexpr std::array<unsigned, 11> prefixes{0x66, 0x67, 0xf0, 0xf2, 0xf3, 0x26,
                                            0x2e, 0x36, 0x3e, 0x64, 0x65};
const std::array escapes{""s, "\x0f"s, "\x0f\x38"s, "\x0f\x3a"s};

constexpr std::array<std::int64_t, 5> branch_distances{0, 0x40, -0x40, 0x7f, -0x80};
constexpr std::array<std::int64_t, 19> edge_immediates{0,  1,  2,  7,  8,  9,    15,    16, 17,  18,
                                                       31, 32, 33, 63, 64, 0x7f, -0x80, -1, 0xe4};

enum class Shape : std::uint8_t {
  two_registers,
  same_register,
  base,
  stack,
  frame,
  base_and_index,
  index,
  stack_and_index,
  fixed,
  count,
};

std::string byte(unsigned value) { return {static_cast<char>(value)}; }

// `start`, followed by random bytes.
Code padded(const std::string& start, Random& random) {
  Code code;
  std::ranges::generate(code, [&] { return std::byte{random.byte()}; });
  std::ranges::copy(as_bytes(start), code.begin());
  return code;
}

class Enumerator {
 public:
  explicit Enumerator(Arch arch) : arch_(arch) {}

  std::vector<Encoding> run() && {
    for (const std::string& escape : escapes)
      for (unsigned opcode = 0; opcode < 256; ++opcode)
        if (!escape.empty() || !is_prefix(opcode)) add_legacy(escape + byte(opcode));
    for (unsigned map = 1; map <= 3; ++map)
      for (unsigned opcode = 0; opcode < 256; ++opcode) add_vex(map, opcode);
    for (const std::string& opcode : {"\x8d"s, "\x89"s}) {  // lea, and a store
      add_all_addresses(opcode);
      add_all_addresses("\x67" + opcode);
      for (unsigned rex = 0x48; rex < 0x4c && arch_ == Arch::x64; ++rex) {
        add_all_addresses(byte(rex) + opcode);
        add_all_addresses("\x67" + byte(rex) + opcode);
      }
    }
    for (int i = 0; i < 20'000; ++i) add_unless_barrier(random_code(arch_, random_));
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool is_prefix(unsigned first) const {
    return first == 0x0f || std::ranges::contains(prefixes, first) ||
           (arch_ == Arch::x64 && first / 16 == 4);
  }

  void add_legacy(const std::string& opcode) {
    const bool wide = arch_ == Arch::x64;
    for (const std::string& prefix : {""s, "\x66"s, "\xf2"s, "\xf3"s}) {
      add_opcode(prefix + opcode, /*all_pairs=*/prefix.empty());
      if (!wide) continue;
      for (const unsigned rex : {0x40U, 0x48U, 0x41 + random_.below(7), 0x49 + random_.below(7)})
        add_opcode(std::format("{}{}{}", prefix, byte(rex), opcode));
      for (const unsigned rex : {0x40 + random_.below(8), 0x48 + random_.below(8)})
        add_opcode(std::format("\x67{}{}{}", prefix, byte(rex), opcode));
    }
    // 16-bit operands of the instructions that need f2 or f3.
    for (const std::string prefix : {"\x66\xf2", "\x66\xf3"}) {
      add_opcode(prefix + opcode);
      if (wide && opcode.size() > 1) add_opcode(std::format("\x67{}{}", prefix, opcode));
    }
    for (std::string prefix : {"\xf0", "\x67", "\x67\x66", "\x65", "\x2e", "\x67\xf3"}) {
      if (wide && random_.one_in(2)) prefix += byte(0x40 + random_.below(16));
      add_opcode(prefix + opcode);
    }
  }

  void add_vex(unsigned map, unsigned opcode) {
    const bool wide = arch_ == Arch::x64;
    for (unsigned length_and_prefix = 0; length_and_prefix < 8; ++length_and_prefix) {
      // Register numbers are inverted, and an unused one must be zero.
      for (const unsigned source : {0U, 1 + random_.below(wide ? 15 : 7)}) {
        const unsigned last = ((15 - source) << 3) | length_and_prefix;
        for (const unsigned w : {0, 0x80}) {
          const unsigned extensions = wide ? random_.below(8) << 5 : 0xe0;
          const std::string start = "\xc4" + byte(extensions | map) + byte(w | last) + byte(opcode);
          add_opcode(start);
          if (wide && source == 0) add_opcode("\x67" + start);
        }
        if (map == 1) add_opcode("\xc5" + byte(0x80 | last) + byte(opcode));
      }
    }
  }

  void add_all_addresses(const std::string& start) {
    for (unsigned mod = 0; mod < 3; ++mod)
      for (unsigned rm = 0; rm < 8; ++rm)
        for (unsigned sib = 0; sib < (rm == 4 ? 256 : 1); ++sib)
          add_unless_barrier(padded(start + byte(mod << 6 | rm) + byte(sib), random_));
  }

  // ModRM and SIB bytes. In the register shapes `rm` is a register.
  std::string operand_bytes(Shape shape, unsigned reg, unsigned rm) {
    const auto modrm = [&](unsigned mod, unsigned low) { return byte(mod << 6 | reg << 3 | low); };
    const unsigned scaled_index = random_.byte() & 0xf8;
    switch (shape) {
      case Shape::base:
        return modrm(0, random_.pick(std::array{0, 1, 2, 3, 6, 7}));
      case Shape::stack:
        return modrm(1, 4) + byte(0x24);
      case Shape::frame:
        return modrm(1, 5);
      case Shape::base_and_index:
        return modrm(2, 4) + byte(scaled_index | random_.below(8));
      case Shape::index:
        return modrm(0, 4) + byte(scaled_index | 5);
      case Shape::stack_and_index:
        return modrm(0, 4) + byte(scaled_index | 4);
      case Shape::fixed:
        return modrm(0, 5);
      default:
        return modrm(3, rm);
    }
  }

  // Adds one choice of registers for each shape and mnemonic, or all pairs of registers.
  void add_opcode(const std::string& start, bool all_pairs = false) {
    for (unsigned s = 0; s < std::to_underlying(Shape::count); ++s) {
      const auto shape = static_cast<Shape>(s);
      const bool pairs = shape == Shape::two_registers;
      std::set<std::uint16_t> seen;
      const unsigned order = random_.below(64);
      for (unsigned i = 0; i < (pairs ? 64 : 8); ++i) {
        const unsigned reg = (i ^ order) % 8, rm = pairs ? (i ^ order) / 8 : reg;
        if (pairs && reg == rm) continue;
        const Code code = padded(start + operand_bytes(shape, reg, rm), random_);
        ZydisView view;
        if (!view.decode(arch_, code)) continue;
        const bool has_modrm = view.has(ZYDIS_ATTRIB_HAS_MODRM);
        const bool is_new = seen.insert(view.info.mnemonic).second;
        if (is_new || (pairs && all_pairs)) add_unless_barrier(code, is_new && pairs);
        if (!has_modrm) return;
      }
    }
  }

  static void put(Encoding& encoding, unsigned offset, unsigned size, std::uint64_t value) {
    std::memcpy(&encoding.code[offset], &value, size);
  }

  void add_unless_barrier(const Code& code, bool all_immediates = false) {
    const Form form = describe(arch_, code).value_or(Form{.barrier = true});
    if (form.barrier) return;
    Encoding encoding{code, form};
    const MemoryOperand& memory = form.memory;
    if (ZydisView view; !view.decode(arch_, encoding.code) || view.has(ZYDIS_ATTRIB_HAS_SEGMENT_FS))
      return;
    const auto set_displacement = [&](std::uint64_t value) {
      put(encoding, form.displacement_offset, form.displacement_size, value);
    };
    if (memory.accessed() && memory.base == cell::none) {
      const Address from = memory.relative ? encoding.decoded().end() : 0;
      set_displacement(data_page + (page_size / 2) - from);
    } else if (memory.accessed() && memory.base == cell::rsp) {
      set_displacement(static_cast<std::int8_t>(random_.number()));
    }

    const auto add_with = [&](std::uint64_t immediate) {
      put(encoding, form.immediate_offset, form.immediate_size, immediate);
      encoding.form = describe(arch_, encoding.code).value_or(form);
      found_.push_back(encoding);
    };
    if (form.immediate_size == 0) {
      found_.push_back(encoding);
    } else if (form.has_target()) {
      add_with(random_.pick(branch_distances));
    } else if (all_immediates && form.pure) {
      for (const std::int64_t immediate : edge_immediates) add_with(immediate);
      add_with(random_.bits());
    } else {
      add_with(random_.one_in(2) ? random_.pick(edge_immediates) : random_.number());
    }
  }

  Arch arch_;
  Random random_{1};
  std::vector<Encoding> found_;
};

}  // namespace

std::string hex(Bytes bytes) {
  std::string text;
  append_hex(text, bytes);
  return text;
}

const std::vector<Encoding>& encodings(Arch arch) {
  if (arch == Arch::x64) {
    static const auto wide = Enumerator(arch).run();
    return wide;
  }
  static const auto narrow = Enumerator(arch).run();
  return narrow;
}

Code random_code(Arch arch, Random& random) {
  std::string start;
  while (start.size() < 10 && random.one_in(2)) {
    const bool rex = arch == Arch::x64 && random.one_in(3);
    start += byte(rex ? 0x40 + random.below(16) : random.pick(prefixes));
  }
  if (random.one_in(4)) {
    start += byte(random.pick(std::array{0xc4, 0xc5, 0x62, 0x8f}));
    if (start.back() != '\xc5') start += byte(random.byte() & 0xf3);  // a low map number
  } else if (random.one_in(2)) {
    start += random.pick(escapes);
  }
  return padded(start, random);
}

}  // namespace malrefine::x86
