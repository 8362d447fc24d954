"""`scan --calls`."""

import json
import struct
import subprocess
from collections import Counter

import pytest
from pe_builder import DELAY_IMPORTS, IMPORTS, Pe, words

from bench.calls import verdicts
from bench.command import scan
from bench.fixtures import build_twins
from bench.host import Unavailable
from bench.targets import PROGRAMS, installed_target

BASE = 0x40_0000


def pe_with(code, bits=32, library=b"a.dll", functions=(b"First", 7), delayed=False):
    """`code` is hexadecimal, with `A` and `B` for the operands that name the two imports' slots."""
    pe = Pe(bits=bits)
    slots, name = pe.put_thunks(functions), pe.put(library + b"\0")
    if delayed:
        pe.put_directory(DELAY_IMPORTS, words(1, name, 0, slots, slots, 0, 0, 0) + bytes(32))
    else:
        pe.put_directory(IMPORTS, words(slots, 0, 0, name, slots) + bytes(20))
    pe.entry, content = pe.next_address, b""
    for word in code.split():
        if word in ("A", "B"):
            slot = slots + (word == "B") * bits // 8
            operand = BASE + slot if bits == 32 else slot - (pe.entry + len(content) + 4)
            content += struct.pack("<i", operand)
        else:
            content += bytes.fromhex(word)
    pe.put(content)
    return pe.build()


@pytest.fixture
def calls(run):
    return lambda content, *options: json.loads(
        run("scan", "--calls", "--json", *options, "-", stdin=content).stdout
    )["calls"]


@pytest.fixture
def target():
    def installed(name):
        try:
            return installed_target(name)
        except Unavailable as reason:
            pytest.skip(str(reason))

    return installed


WAYS = {
    "through the table": ("ff15 A ff15 B c3", ["First table", "7 table"]),
    "a tail jump": ("6a01 ff25 A", ["First table tail"]),
    "a thunk, whose own jump is no call": ("e801000000 c3 ff25 A", ["First thunk"]),
    "a jump before the thunk": ("e801000000 c3 eb01 cc ff25 B", ["7 thunk"]),
    "junk in the thunk": ("e801000000 c3 53 5b ff25 A", ["First thunk"]),
    "a conditional tail jump": (
        "85c0 7406 e801000000 c3 ff25 A",
        ["First thunk tail", "First thunk"],
    ),
    "a saved register": ("{w}8b35 A {w}89f3 ffd6 ffd3 c3", ["First register"] * 2),
    "a register in a loop": ("{w}8b1d B ffd3 85c0 75fa c3", ["7 register"]),
    "a register that a call overwrites": ("{w}8b05 A ffd0 ffd0 c3", ["First register"]),
    "a register that junk borrows": ("{w}8b1d A 53 31db 5b ffd3 c3", ["First register"]),
    "a register that is changed": ("{w}8b1d A b301 ffd3 c3", []),
    "paths that disagree": ("{w}8b1d A 85c0 74{n} {w}8b1d B ffd3 c3", []),
    "paths that agree": ("{w}8b1d A 85c0 74{n} {w}8b1d A ffd3 c3", ["First register"]),
    "a call through what the slot points to": ("{w}8b05 A ff10 c3", []),
}


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("way", WAYS)
def test_ways_to_an_import(calls, way, bits):
    code, expected = WAYS[way]
    code = code.format(w="48", n="07") if bits == 64 else code.format(w="", n="06")
    found = calls(pe_with(code, bits))
    assert [
        f"{call['name'] or call['ordinal']} {call['via']}{' tail' * call['tail']}" for call in found
    ] == expected
    assert {call["library"] for call in found} <= {"a.dll"}


def test_delayed_import(calls):
    [call] = calls(pe_with("ff15 B c3", delayed=True))
    assert (call["library"], call["name"], call["ordinal"]) == ("a.dll", None, 7)


def texts(instructions):
    return [each["text"].split()[0] for each in instructions]


def test_neighbours_before_and_after_cleaning(calls, run):
    # push 1; push 2; (push ebx; pop ebx); call; (a detour); inc eax; push eax; call; ret
    content = pe_with("6a01 6a02 53 5b ff15 A eb09 40 50 ff15 B c3 87db ebf3")
    padded, plain = calls(content, "-C1")
    assert texts(padded["original"]) == ["push", "push", "pop", "call", "jmp", "xchg", "jmp", "inc"]
    assert [each["role"] for each in padded["original"]].count("junk") == padded["junk"] == 5
    assert texts(padded["cleaned"]) == ["push", "call", "inc"]
    assert (padded["padded"], plain["padded"]) == (True, False)
    assert plain["original"] == plain["cleaned"]
    assert content[padded["offset"] :].startswith(bytes.fromhex(padded["bytes"]))

    listing = run("scan", "--calls", "-C1", "-", stdin=content).stdout.decode()
    assert f"call to a.dll!First at {padded['address']}, padded with 5 junk instructions" in listing
    assert listing.count("after cleaning") == 1
    summary = run("scan", "--calls", "-C1", "--summary", "-", stdin=content).stdout.decode()
    assert listing.endswith(summary)
    assert summary.splitlines() == [
        "-: 2 calls to 2 imports, 1 padded",
        "   calls  padded  import",
        "       1       1  a.dll!First",
        "       1       0  a.dll!#7",
    ]


def test_displaced_call_is_put_back(calls):
    [call] = calls(pe_with("6a01 eb02 40 c3 ff15 A ebf6"))
    assert (call["padded"], call["displaced"], call["junk"]) == (True, True, 0)
    assert texts(call["cleaned"]) == ["push", "call", "inc", "ret"]


@pytest.mark.parametrize(
    ("bits", "nops", "junk"), [(64, 1, 0), (64, 3, 2), (32, 1, 1), (32, 999, 256)]
)
def test_nops_after_a_call(calls, bits, nops, junk):
    [call] = calls(pe_with(f"ff15 A {'90' * nops} c3", bits))
    assert call["junk"] == junk


def test_names_stay_text(calls, run):
    content = pe_with("ff15 A c3", library=b'\x1b[2J"\n', functions=[b"\xff\x1b]0;x\a"])
    [call] = calls(content)
    assert (call["library"], call["name"]) == ('\x1b[2J"\n', r"\x{ff}\u{1b}]0;x\u{7}")
    listing = run("scan", "--calls", "-", stdin=content).stdout.decode()
    assert listing.replace("\n", "").isprintable()
    assert r"\u{1b}[2J\"\n!" in listing


def test_the_rest_of_the_record_is_unchanged(run, example):
    with_calls = json.loads(run("scan", "--json", "--calls", "-", stdin=example).stdout)
    names = {(call["library"], call["name"]) for call in with_calls.pop("calls")}
    assert ("libc.so.6", "printf") in names
    assert with_calls == json.loads(run("scan", "--json", "-", stdin=example).stdout)


def test_bare_code_has_no_calls(calls, run):
    assert calls(b"\xc3", "--raw", "x86") == []
    done = run("scan", "--calls", "--raw", "x86", "-", stdin=b"\xc3")
    assert done.stdout == b"-: 0 calls to 0 imports, 0 padded\n"


@pytest.mark.parametrize("name", ["elf64-gcc-pie", "elf32-gcc-pie", "pe32-msvc", "pe64-mingw"])
def test_junk_hides_no_call_and_objdump_agrees(program, target, tmp_path, name):
    twins = build_twins(target(name), "algorithms.c", "O2", 1, tmp_path)
    plain, junk = (scan(program, "--calls", b.path)["calls"] for b in (twins.plain, twins.junk))
    assert Counter(call["name"] for call in junk) == Counter(call["name"] for call in plain)
    assert sum(call["padded"] for call in plain) <= 2 < 10 < sum(call["padded"] for call in junk)
    counts = Counter(verdict for verdict, _ in verdicts(program, twins.plain.path))
    assert counts["same"] >= 10
    assert counts["other name"] == counts["missed"] == counts["extra"] == 0


@pytest.mark.parametrize("name", ["elf64-gcc-pie", "elf32-gcc-pie"])
def test_calls_through_the_got(program, target, tmp_path, name):
    compiler, linker = target(name).compiler.split(), target(name).linker.split()
    names = []
    for option in ("-fplt", "-fno-plt"):
        source, compiled, linked = PROGRAMS / "algorithms.c", tmp_path / "a.o", tmp_path / "a"
        subprocess.run([*compiler, "-fPIE", option, "-c", source, "-o", compiled], check=True)
        subprocess.run([*linker, compiled, "-o", linked], check=True)
        found = scan(program, "--calls", linked)["calls"]
        names.append(Counter(call["name"] for call in found))
    assert names[0] == names[1]
    assert {call["via"] for call in found if call["name"] == "printf"} <= {"table", "register"}


def test_the_got_is_found_as_clang_finds_it(program, target, tmp_path):
    linked = target("elf32-gcc-pie").link(
        """.globl main
        main: call 1f
        1: pop %esi
        2: add $_GLOBAL_OFFSET_TABLE_ + (2b - 1b), %esi
        call *puts@GOT(%esi)
        call *getpid@GOT(%edi)
        ret
        """,
        tmp_path / "a",
    )
    names = {call["name"] for call in scan(program, "--calls", linked)["calls"]}
    assert names & {"puts", "getpid"} == {"puts"}
