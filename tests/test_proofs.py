"""What is and is not junk in bare code. Instructions marked with `-` must be proved, no others."""

import json

import pytest

from bench.command import addresses, proved
from bench.host import output_of

JUNK = {
    "identity": ("x86", "-mov eax, eax; ret"),
    "a pair": ("x64", "-push rdi; -pop rdi; ret"),
    "nested": ("x86", "-not ebx; -bswap ebx; -push ebx; -pop ebx; -bswap ebx; -not ebx; ret"),
    "split": ("x64", "-xchg rbx, rcx; mov rax, [rsi]; -xchg rcx, rbx; ret"),
    "across blocks": ("x86", "-not ebx; jz 1f; -not ebx; ret; 1:; -not ebx; ret"),
    "unlike halves": ("x86", "-not ebx; -neg ebx; -dec ebx; cmp eax, ecx; ret"),
    "dead chain": ("x86", "-mov eax, 1; -lea ecx, [eax+2]; mov eax, 3; mov ecx, 4; ret"),
    "dead byte": ("x86", "-mov ah, 1; mov ax, 2; ret"),
    "dead in a callee": ("x86", "-mov eax, 1; call 1f; ret; 1:; mov eax, 2; ret"),
    "detour": ("x86", "-jmp 1f; 2:; ret; 1:; -not eax; -not eax; -jmp 2b"),
    "inside a changed frame pointer": (
        "x86",
        "push ebp; mov ebp, esp; -bswap ebp; -push ebp; -pop ebp; -bswap ebp; "
        "mov eax, [ebp+8]; pop ebp; ret",
    ),
    "a real jump into a detour": (
        "x86",
        "-jmp 1f; 2:; dec ecx; jz 3f; jmp 4f; 1:; -cmc; -cmc; -jmp 2b; 3:; ret; "
        "4:; inc eax; jmp 2b",
    ),
}
REAL = {
    "clears the upper half": ("x64", "mov eax, eax; ret"),
    "flags are read": ("x86", "add eax, 1; sub eax, 1; adc ebx, 0; ret"),
    "inc keeps the carry": ("x86", "stc; inc eax; adc ebx, 0; ret"),
    "undone on one path only": ("x86", "not ebx; jz 1f; not ebx; 1:; ret"),
    "entered in the middle": ("x86", "jz 1f; not ebx; 1:; not ebx; ret"),
    "read in between": ("x86", "not ebx; mov [eax], ebx; not ebx; ret"),
    "may fault": ("x86", "mov eax, [ebx]; mov eax, 1; ret"),
    "a stack probe": ("x64", "or qword ptr [rsp], 0; cmp eax, ebx; ret"),
    "the slot is read": ("x86", "push eax; pop eax; mov ebx, [esp-4]; ret"),
    "the slot is uncovered": ("x86", "push eax; pop eax; lea esp, [esp-4]; pop ebx; ret"),
    "a changed stack address may reach the slot": (
        "x86",
        "mov ecx, esp; push edx; mov cl, dh; pop edx; mov edx, [ecx-2]; ret",
    ),
    "a flag for a callee": ("x86", "stc; call 1f; ret; 1:; adc eax, 0; ret"),
    "the callee returns further on": (
        "x86",
        "jz 1f; call 2f; 1:; cmc; cmc; 2:; inc dword ptr [esp]; ret",
    ),
}


def assemble(folder, arch, source):
    """The bytes, and the offsets of the marked instructions."""
    lines = [
        f"junk{i}: {line[1:]}" if line.startswith("-") else line
        for i, line in enumerate(source.split("; "))
    ]
    mode = ".code64" if arch == "x64" else ".code32"
    (folder / "a.s").write_text("\n".join([".intel_syntax noprefix", mode, *lines, ""]))
    output_of("clang", "-c", folder / "a.s", "-o", folder / "a.o")
    output_of("llvm-objcopy", "-O", "binary", "-j", ".text", folder / "a.o", folder / "a.bin")
    symbols = output_of("llvm-nm", "--quiet", folder / "a.o").splitlines()
    return (folder / "a.bin").read_bytes(), {int(row.split()[0], 16) for row in symbols}


@pytest.mark.parametrize("name", JUNK | REAL)
def test_exactly_the_junk_is_proved(run, tmp_path, name):
    arch, source = (JUNK | REAL)[name]
    code, junk = assemble(tmp_path, arch, source)
    record = json.loads(run("scan", "--json", "--raw", arch, "-", stdin=code).stdout)
    assert addresses(proved(record)) == junk


def test_a_displaced_call_is_listed_and_put_back(run, tmp_path):
    source = "inc eax; jmp 1f; 2:; ret; 1:; -not ebx; -not ebx; call ecx; jmp 2b"
    code, junk = assemble(tmp_path, "x86", source)
    record = json.loads(run("scan", "--json", "--raw", "x86", "-", stdin=code).stdout)
    assert addresses(proved(record)) == junk
    [piece] = record["displaced"]
    assert (piece["from"], [x["text"] for x in piece["instructions"]]) == ("0x1", ["call ecx"])
    assert run("opcodes", "--refined", "--raw", "x86", "-", stdin=code).stdout == (
        b"-\t\tinc call ret\n"
    )


def test_junk_nested_ten_thousand_deep(run):
    code = b"\x53\xf7\xd3" * 10_000 + b"\xf7\xd3\x5b" * 10_000 + b"\xc3"
    assert run("opcodes", "--refined", "--raw", "x86", "-", stdin=code).stdout == b"-\t\tret\n"
