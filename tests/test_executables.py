"""Code in PE and ELF files that looks like junk, but whose bytes or effects are used."""

import pytest

from bench.command import proved, scan
from bench.host import output_of

PAIR = "x: push ecx; pop ecx; ret"
LINK = {
    "elf": ("i686-linux-gnu", "ld.lld", "-s", "-o{}"),
    "pe": ("i686-pc-windows-msvc", "lld-link", "/entry:start", "/subsystem:console", "/out:{}"),
}
FAULT = "mov ebx, 77; mov eax, [ecx]; mov ebx, 2; ret"
# Each has the same code without the reason, in which the junk must be found.
CASES = {
    "read through a variable": (
        "elf",
        f"mov esi, [p]; {{}}; ret; .p2align 4; {PAIR}; .data; .p2align 2; p: .long x",
        "movzx eax, byte ptr [esi]",
    ),
    "read from its own address": (
        "elf",
        f"call 1f; 2: add ebx, offset d; {{}}; {PAIR}; 1: mov ebx, [esp]; ret; d = x - 2b",
        "movzx eax, byte ptr [ebx]",
    ),
    "a computed jump into another function": (
        "elf",
        "call x; lea edx, [x]; {}; jmp edx; .p2align 4; x: not al; not al; ret",
        "add edx, [ecx]",
    ),
    "a switched stack": (
        "elf",
        "mov ebp, esp; {}; push ecx; pop ecx; mov esp, ebp; mov eax, [s]; ret; .data; s: .long 0",
        "lea esp, [s+4]",
    ),
    "a handler linked through the thread block": (
        "pe",
        f"{{}}; mov [edx], esp; {FAULT}",
        "mov edx, fs:[0x18]",
    ),
    "a handler": ("pe", f"{{}}; {FAULT}", "mov fs:[0], esp"),
}


def junk_in(program, folder, kind, code):
    target, *link = LINK[kind]
    (folder / "a.s").write_text(f".intel_syntax noprefix; .globl _start; _start: {code}\n")
    output_of("clang", f"--target={target}", "-c", folder / "a.s", "-o", folder / "a.o")
    options = [word.format(folder / "a.exe") for word in link]
    output_of(*options, folder / "a.o", *(["/safeseh:no"] if kind == "pe" else []))
    return [x for x in proved(scan(program, folder / "a.exe")) if x["kind"] != "padding"]


@pytest.mark.parametrize("name", CASES)
def test_junk_is_proved_only_without_the_reason(program, tmp_path, name):
    kind, code, reason = CASES[name]
    assert junk_in(program, tmp_path, kind, code.format(""))
    assert not junk_in(program, tmp_path, kind, code.format(reason))


def test_many_jumps_through_one_table_are_all_decoded(run):
    count, base = 10_000, 0x400000
    table = (base + 14 * count).to_bytes(4, "little")
    # cmp eax, count - 1; ja next; jmp [table + eax * 4]
    dispatch = b"\x3d" + (count - 1).to_bytes(4, "little") + b"\x77\x07\xff\x24\x85" + table
    entries = b"".join((base + 14 * i).to_bytes(4, "little") for i in range(count))
    words = ("opcodes", "--raw", "x86", "--base", hex(base), "-")
    assert run(*words, stdin=dispatch * count + entries).stdout.count(b"jmp") >= count
