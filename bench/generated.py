"""Benign x64 executables of any size, in the shapes that would expose a superlinear analysis."""

from collections.abc import Callable
from pathlib import Path

from bench.host import output_of, require

# Arithmetic, memory, a diamond and a little junk. `\@` numbers each use of a macro.
_MACROS = r"""
.macro work
  mov (%rdi),%rax; add $(\@ % 1000 + 1),%rax; push %rbx; not %rbx; pop %rbx
  lea 8(%rax,%rsi,4),%rdx; cmp %rdx,%rsi; jb .Lelse\@
  imul %rdx,%rax; xor %rsi,%rax; jmp .Ljoin\@
.Lelse\@: shr $3,%rax; sub %rdx,%rax
.Ljoin\@: mov %rax,8(%rdi); movups 16(%rdi),%xmm0; movups %xmm0,32(%rdi); add %rax,%rsi
.endm
.macro function
  .cfi_startproc; sub $8,%rsp; .cfi_def_cfa_offset 16
  .rept 8; work; .endr
  call .Lnext\@; add $8,%rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc
  .p2align 4
.Lnext\@:
.endm
"""
_FUNCTIONS_PER_UNIT = 200  # About 0.1 MB.


def _many_functions(units: int) -> tuple[str, int]:
    return f".rept {_FUNCTIONS_PER_UNIT}; function; .endr", units


def _one_function(blocks: int) -> tuple[str, int]:
    return f".rept {blocks}; work; .endr", 1


def _nested_junk(depth: int) -> tuple[str, int]:
    pairs = (
        ("push %rbx", "pop %rbx"),
        ("not %rbx", "not %rbx"),
        ("lea 9(%rbx),%rbx", "lea -9(%rbx),%rbx"),
        ("xchg %rbx,%rcx", "xchg %rbx,%rcx"),
    )
    layers = [pairs[level % len(pairs)] for level in range(depth)]
    return "\n".join([*(x[0] for x in layers), *(x[1] for x in reversed(layers))]), 1


# Each shape gives its code and how many times to link it, for a size; then the smaller size.
SHAPES: dict[str, tuple[Callable[[int], tuple[str, int]], int]] = {
    "many functions": (_many_functions, 100),
    "one function": (_one_function, 10_000),
    "nested junk": (_nested_junk, 10_000),
}


def generate(shape: str, scale: int, path: Path) -> Path:
    """An executable that is only ever analysed, never run."""
    make, size = SHAPES[shape]
    code, copies = make(size * scale)
    source, unit = path.with_suffix(".s"), path.with_suffix(".o")
    source.write_text(f"{_MACROS}\n{code}\nret\n")
    output_of(require("as"), source, "-o", unit)
    # A linker takes one object many times over far faster than an assembler expands macros.
    link = (require("ld"), "--strip-all", "--eh-frame-hdr", "-Ttext=0x401000", "--entry=0x401000")
    output_of(*link, *[unit] * copies, "-o", path)
    return path
