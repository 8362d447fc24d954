// The stuff that random programs are made of.
//
// `;` separates lines, and `|` separates parts between which other code may come. What follows `#`
// is put out of line. A name in braces stands for the same thing throughout a pattern:
//
//   a b c     registers of one random width    A B C   the same registers, whole
//   al ah a16 a32 bl b16 b32   parts of them   x y     vector registers
//   i j       immediates, and -i               n       a shift count, and -n
//   m         memory of the width of `a`       M X     the same memory, a word and 16 bytes wide
//   cc !cc    a condition and its opposite     K L N T labels
//   sp bp si di      whole registers           w       the size of a word
//   d         a small stack distance           f       the suffix of pushf
//   op un sh v   a binary, unary, shift and vector mnemonic
#pragma once

#include <array>
#include <span>
#include <string_view>

namespace malrefine::testing::patterns {

// clang-format off
inline constexpr auto arithmetic = std::to_array<std::string_view>({
    "{op} {a}, {b}", "{op} {a}, {i}", "{un} {a}", "{sh} {a}, {n}", "{sh} {a}, cl",
    "mov {a}, {b}", "mov {a}, {i}", "xor {a}, {a}", "sub {a}, {a}", "sbb {a}, {a}",
    "movzx {a}, {bl}", "movsx {a}, {bl}", "movzx {a}, {b16}", "movsxd {A}, {b32}",
    "lea {a}, [{B}+{C}*2+{j}]", "lea {a}, dword [{a32}+{j}]", "xchg {a}, {b}", "xadd {a}, {b}",
    "imul {a}, {b}", "imul {a}, {b}, {j}", "mul {a}", "bswap {a32}", "cmpxchg {a}, {b}",
    "bt {a}, {n}", "bts {a}, {b}", "btr {a}, {n}", "bsf {a}, {b}", "bsr {a}, {b}",
    "shld {a}, {b}, {n}", "shrd {a}, {b}, cl", "cbw", "cwde", "cdqe", "cwd", "cdq", "cqo",
    "aaa", "daa", "das", "salc",
});

// Instructions that are never junk, and read or write more than their operands show.
inline constexpr auto rarities = std::to_array<std::string_view>({
    "popcnt {a}, {b}", "tzcnt {a}, {b}", "lzcnt {a}, {b}", "andn {a}, {b}, {c}", "adcx {a}, {b}",
    "adox {a}, {b}", "mulx {a}, {b}, {c}", "shlx {a}, {b}, {c}", "crc32 {a32}, {bl}", "aam 10",
    "ptest {x}, {y}", "pblendvb {x}, {y}", "pcmpistri {x}, {y}, 0", "pcmpistrm {x}, {y}, 0",
    "movhlps {x}, {y}", "movlps {x}, qword [{sp}]", "pmovmskb {a32}, {x}", "cvtsi2sd {x}, {a32}",
    "ucomiss {x}, {y}", "cmpxchg8b qword [{si}]", "mov edx, 0 | or ebx, 1; div ebx",
    "and ecx, 1 | lea {di}, [{bp}+1]; db 0xf3, 0xa6", "and ecx, 3 | db 0xf3, 0xac",
    "mov {di}, {bp}; scasb", "mov ebx, esi | db 0xd7", "pause", "lfence",
});

inline constexpr auto flags = std::to_array<std::string_view>({
    "cmp {a}, {b}", "test {a}, {b}", "cmp {a}, {i}", "add {a}, {b}", "set{cc} {al}",
    "cmov{cc} {a}, {b}", "adc {a}, {i}", "stc", "clc", "cmc", "lahf", "sahf", "std | cld",
    "cmc | cmc", "lahf | sahf", "pushf{f} | popf{f}", "pushf{f} | pop {A}", "pushf | popf",
    "pushf{f} | {op} {a}, {i} | popf{f}", "pushf{f} | cmp {a}, {b} | popf{f}",
    "pushf{f}; xor byte [{sp}], 1; popf{f} | cmc", "push {A}; lahf | sahf; pop {A}",
});

inline constexpr auto identities = std::to_array<std::string_view>({
    "nop", "nop dword [{A}]", "db 0x87, 0xc0", "db 0x66, 0x90", "mov {a}, {a}", "xchg {a}, {a}",
    "lea {a}, [{A}]", "add {a}, 0", "or {a}, {a}", "and {a}, -1", "and {a}, {a}", "xor {a}, 0",
    "{sh} {a}, 0", "{sh} {a}, 32", "rol {a}, 16", "imul {a}, {a}, 1", "cmov{cc} {a}, {a}",
    "shld {a}, {b}, 0", "movzx {a}, {al}", "lea {sp}, [{sp}]", "and {a}, {i}", "or {a}, {i}",
});

inline constexpr auto pairs = std::to_array<std::string_view>({
    "add {a}, {i} | sub {a}, {i}", "add {a}, {i} | add {a}, {-i}", "add {a}, {b} | sub {a}, {b}",
    "xor {a}, {i} | xor {a}, {i}", "xor {a}, {b} | xor {a}, {b}", "inc {a} | dec {a}",
    "not {a} | not {a}", "neg {a} | neg {a}", "not {a} | neg {a} | dec {a}",
    "xchg {a}, {b} | xchg {b}, {a}", "bswap {a} | bswap {a}", "btc {a}, {n} | btc {a}, {n}",
    "rol {a}, {n} | ror {a}, {n}", "rol {a}, {n} | rol {a}, {-n}", "rol {a}, cl | ror {a}, cl",
    "rcl {a}, {n} | rcr {a}, {n}", "shl {a}, {n} | shr {a}, {n}", "adc {a}, {i} | sbb {a}, {i}",
    "lea {a}, [{A}+{j}] | lea {a}, [{A}-{j}]", "lea {a}, [{A}+{B}*1] | sub {a}, {b}",
    "mov {b}, {a} | mov {a}, {b}", "mov {b}, {a} | {op} {a}, {i} | mov {a}, {b} | mov {b}, {j}",
    "xor {a}, {b} | xor {b}, {a} | xor {a}, {b} | xchg {a}, {b}",
    "xadd {a}, {b} | sub {a}, {b} | xchg {a}, {b}", "xchg {al}, {ah} | rol {a16}, 8",
    "add {a16}, 256 | dec {ah}", "inc {al} | dec {a}", "not {A} | not {a}",
    "add {A}, {j} | mov {al}, {bl} | sub {A}, {j}", "xor {A}, {j} | mov {ah}, 1 | xor {A}, {j}",
    "{un} {a} | mov {a}, {i}", "mov {a}, {b} | mov {A}, {j}",
});

// These read only slots that are in use.
inline constexpr auto stack = std::to_array<std::string_view>({
    "push {A} | pop {A}", "push {A} | pop {B}", "push {a16} | pop {a16}", "push {j} | pop {A}",
    "push {A} | {op} {a}, {i} | pop {A}", "push {A} | push {B} | pop {A} | pop {B}",
    "push {A} | add {sp}, {w}", "push {A} | lea {sp}, [{sp}+{w}]",
    "push {A} | {op} byte [{sp}+1], {j} | pop {A}", "push {A} | xchg [{sp}], {B} | pop {B}",
    "push {A} | not [{sp}] | not {A} | pop {A}", "push [{sp}] | pop [{sp}]",
    "lea {sp}, [{sp}-{w}]; mov [{sp}], {A} | mov {A}, [{sp}] | lea {sp}, [{sp}+{w}]",
    "push {A} | mov {b}, {a} | mov {A}, [{sp}]; pop {C}",
});

inline constexpr auto memory = std::to_array<std::string_view>({
    "mov {a}, {m}", "mov {m}, {a}", "{op} {a}, {m}", "{op} {m}, {a}", "{un} {m}",
    "mov {m}, {a} | mov {a}, {m}", "mov {a}, {m} | mov {m}, {a}", "inc {m} | dec {m}",
    "add {a}, {m} | sub {a}, {m}", "xor {a}, {m} | mov {m}, {b} | xor {a}, {m}",
    "push {M} | pop {M}", "push {A} | pop {M}", "xchg {m}, {a} | xchg {m}, {a}",
    "cmov{cc} {a}, {m}", "lodsb", "mov {di}, {bp}; movsb", "xadd {m}, {a}",
});

// These use the stack as compiled code does, below the stack pointer too.
inline constexpr auto frames = std::to_array<std::string_view>({
    "push {bp}; mov {bp}, {sp} | mov [{bp}-{d}], {A} | mov {B}, [{bp}-{d}] | pop {bp}",
    "push {bp}; mov {bp}, {sp}; sub {sp}, 16 | mov [{bp}-16], {A} | add {B}, [{bp}-16] | leave",
    "mov [{sp}-{d}], {A} | mov {B}, [{sp}-{d}]", "sub {sp}, 16 | add {sp}, 16",
    "lea {si}, [{sp}-{d}] | mov [{si}], {A} | mov {B}, [{si}]", "lea {si}, [{sp}+{d}]",
    "push {A}; mov {si}, {sp} | inc byte [{si}] | pop {A}",
});

// These make pointers into the stack, and bring slots back that it had given up.
inline constexpr auto stack_tricks = std::to_array<std::string_view>({
    "mov {si}, {sp}", "lea {si}, [{sp}-{d}]", "lea {bp}, [{sp}+{d}]", "mov {A}, {sp}",
    "push {sp} | pop {si}", "push {sp} | pop {sp}", "sub {si}, {d}", "xchg {si}, {bp}",
    "push {bp}; mov {bp}, {sp} | leave", "mov {bp}, {sp} | mov {sp}, {bp}", "enter 8, 0 | leave",
    "sub {sp}, {d} | add {sp}, {d}", "add {sp}, {d} | sub {sp}, {d}", "pop {A} | push {A}",
    "lea {sp}, [{sp}-{d}] | lea {sp}, [{sp}+{d}]", "push {A}", "pop {A}", "and {sp}, -16",
    "mov {A}, [{sp}-{d}]", "mov [{sp}-{d}], {A} | mov {A}, [{sp}-{d}]",
    "mov {A}, {sp} | mov {B}, [{A}-{d}]", "mov {A}, {sp} | xchg {A}, {sp}",
    "mov [{bp}], {sp} | mov {si}, [{bp}]", "movd {x}, esp | movd esi, {x}", "mov esi, esp",
    "mov {A}, -{d}; mov {B}, [{sp}+{A}*1]", "mov {A}, -{d}; bt [{sp}], {A}",
    "mov {si}, {sp}; not {si} | not {si}", "cmp {sp}, {si}", "cmov{cc} {si}, {sp}",
    "pushad | popad", "pushad | {op} {a}, {i} | popad",
});

inline constexpr auto vectors = std::to_array<std::string_view>({
    "{v} {x}, {y}", "movaps {x}, {x}", "movdqa {x}, {y} | movdqa {y}, {x}", "movq {x}, {y}",
    "pxor {x}, {y} | xorps {x}, {y}", "paddd {x}, {y} | psubd {x}, {y}", "pxor {x}, {x}",
    "paddb {x}, {y} | psubw {x}, {y}", "pshufd {x}, {x}, 0x1b | pshufd {x}, {x}, 0x1b",
    "pshufd {x}, {y}, 0xe4", "pslld {x}, {n}", "psrldq {x}, {n}", "psllq {x}, {y}",
    "movd {x}, {a32} | movd {a32}, {x}", "movq {x}, {A} | movq {A}, {x}", "movss {x}, {y}",
    "movd {a32}, {x} | movd {x}, {a32}", "movups {X}, {x} | movups {x}, {X}",
    "movq qword [{sp}+8], {x}", "movq {x}, qword [{sp}]", "pinsrw {x}, {a32}, 1",
    "lea {sp}, [{sp}-16]; movups oword [{sp}], {x} | movups {x}, oword [{sp}]; lea {sp}, [{sp}+16]",
});

inline constexpr auto branches = std::to_array<std::string_view>({
    "j{cc} {K} | {K}:", "cmp {a}, {b} | j{cc} {K} | {K}:", "jmp {K} | {K}:",
    "j{cc} {K} | jmp {L}; {K}: | {L}:", "j{cc} {K} | j{!cc} {K} | {K}:",
    "jmp {K}; {L}: # {K}: | jmp {L}", "j{cc} {K} | {L}: # {K}: | jmp {L}",
    "jmp {K}; {L}: | jmp {N}; {K}: | jmp {L}; {N}:", "j{cc} {K} # {K}: | ret", "j{cc} Lout",
    "inc {a} | j{cc} {K} | dec {a} | jmp {L}; {K}: | dec {a} | {L}:",
    "push {A} | jmp {K}; {L}: # {K}: | pop {A} | jmp {L}", "jmp {K}; db 0xb8; {K}:",
    "j{cc} {K}; db 0xa8; {K}: ; cmc", "jecxz {K} | {K}:", "jrcxz {K} | {K}:",
    "and {a32}, 1; jmp [{T}+{A}*{w}]; {K}: | {L}: # {T}: ; address {K}; address {L}",
    "cmp {A}, 1; jnbe {N}; jmp [{T}+{A}*{w}]; {K}: | {L}: | {N}: # {T}: ; address {L}; address {K}",
    "mov edi, 2; {K}: | dec edi; jnz {K}", "mov ecx, 2; {K}: | loop {K}",
    "mov edi, 3; {K}: | dec edi; jz {L} | jmp {K}; {L}:",
});

inline constexpr auto calls = std::to_array<std::string_view>({
    "call {K} # {K}: | ret", "call {K} | call {K} # {K}: | ret", "call Lout",
    "call {K} | set{cc} {al} # {K}: | cmp {a}, {b} | ret",
    "cmp {a}, {b} | call {K} # {K}: | set{cc} {al} | ret",
    "mov {a}, {i} | call {K} | mov {a}, {j} # {K}: | add {b}, {a} | ret",
    "not {a} | call {K} | not {a} # {K}: | ret",
    "push {A} | call {K} | pop {A} # {K}: | mov {B}, [{sp}+{w}] | ret",
    "push {A}; call {K} # {K}: | ret {w}", "call {K} # {K}: | jmp {L}; {L}: | ret",
    "call {K} | call {L} # {K}: | {L}: | ret", "call {K} | call {L} # {K}: | jmp {L}; {L}: | ret",
    "mov edi, 2; call {K} # {K}: | dec edi; jz {L} | call {K} | {L}: | ret",
    "call {K} | adc {a}, 0 # {K}: | call {L} | ret; {L}: | add {a}, {b} | ret",
    "lahf | call {K} | sahf # {K}: | ret", "j{cc} {K}; add {A}, {B}; jmp {A}; {K}:",
});

// Each changes the instruction that happens to follow.
inline constexpr auto prefixes = std::to_array<std::string_view>({
    "db 0x66", "db 0x67", "db 0x2e", "db 0x36", "db 0xf2", "db 0xf3", "db 0x40", "db 0x41",
    "db 0x48", "db 0x66 | db 0x66", "db 0x67 | db 0x67",
});

// Transfers of control that no compiler makes.
inline constexpr auto call_tricks = std::to_array<std::string_view>({
    "call {K}; {K}: | pop {A}", "call {K}; {K}: | lea {sp}, [{sp}+{w}]", "push {K} | ret; {K}:",
    "mov {a32}, {K}; jmp {A} | {K}:", "mov {a32}, {K}; call {A} # {K}: | ret",
    "call {K} # {K}: | pop {A} | jmp {A}", "call {K}; cmc # {K}: | inc [{sp}] | ret",
    "push {L}; j{cc} {K}; ret; {K}: ; pop {A} | {L}:", "mov {al}, byte [{K}] | {K}:",
});
// clang-format on

}  // namespace malrefine::testing::patterns
