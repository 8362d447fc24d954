// A harmless program with junk in its source: it prints the Adler-32 checksum of a sentence.
#include <stdio.h>

#ifdef NO_JUNK
#define JUNK(code)
#else
#define JUNK(code) code
#endif

unsigned adler32(const char* text);

// Written in assembly, so that the junk is exactly where it seems to be.
// clang-format off
__asm__(
    ".intel_syntax noprefix\n"
    ".text\n"
    ".globl adler32\n"
    ".type adler32, @function\n"
    "adler32:\n"
    "  mov eax, 1\n"
    JUNK("  push rbx; not rbx; xchg rbx, rcx; xchg rcx, rbx; pop rbx\n")  // nested
    "  xor edx, edx\n"
    JUNK("  mov ecx, 0x1337\n")  // overwritten below
    "1:\n"
    "  movzx ecx, byte ptr [rdi]\n"
    JUNK("  add r9, 77\n")  // undone on both sides of the branch
    "  test ecx, ecx\n"
    "  jz 2f\n"
    "  add eax, ecx\n"
    JUNK("  sub r9, 77\n")
    "  add edx, eax\n"
    JUNK("  jmp 3f\n4:\n")  // a detour
    "  inc rdi\n"
    "  jmp 1b\n"
    "2:\n"
    JUNK("  lea r9, [r9 - 77]\n")
    "  mov ecx, 65521\n"
    "  xchg eax, edx\n"
    "  mov esi, edx\n"
    "  xor edx, edx\n"
    "  div ecx\n"
    JUNK("  mov rsi, rsi\n")
    "  shl edx, 16\n"
    "  lea eax, [rdx + rsi]\n"
    "  ret\n"
    JUNK("3: bswap r8; bswap r8; jmp 4b\n")
    ".size adler32, . - adler32\n"
    ".att_syntax\n");
// clang-format on

int main(void) {
  printf("%08x\n", adler32("Junk changes nothing."));
  return 0;
}
