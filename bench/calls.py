"""Compares `scan --calls` with objdump: `python -m bench.calls FOLDER…`.

objdump does not follow registers, so calls through one are only counted. A thunk's own jump is
not listed: that is one that is called, or one through the table that nothing runs into.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bench.command import Record, argument_parser, print_table, scan
from bench.host import output_of, require

type Name = tuple[str | None, str | int]  # The library, and the name or ordinal.

LINE = re.compile(r"^ *([0-9a-f]+):\t(?:(?:bnd|notrack|addr32|rex\.W|data16) )*(\S+) *(.*)$", re.M)
SLOT = re.compile(r"\[rip\+0x[0-9a-f]+\] +# (?:0x)?([0-9a-f]+)|\bds:0x([0-9a-f]+)$")
TARGET = re.compile(r"(?:0x)?([0-9a-f]+)(?: <(.*)>)?$")
BEFORE_THUNK = ("jmp", "ret", "int3", "nop", "xchg", "endbr", "ud2", "cs")
COLUMNS = ("files", "same", "other name", "thunk", "missed", "extra", "register", "padded")


def pe_slots(path: Path, word: int) -> dict[int, Name]:
    text = output_of("llvm-readobj", "--file-headers", "--coff-imports", path)
    slots: dict[int, Name] = {}
    base, slot, library = 0, 0, ""
    for key, value in re.findall(r"^ *(\w+): (.*)$", text, re.M):
        if key == "ImageBase":
            base = int(value, 16)
        elif key == "Name":
            library = value
        elif key in ("ImportAddressTableRVA", "ImportAddressTable"):
            slot = base + int(value, 16)
        elif key == "Symbol":
            name, _, number = value.rpartition(" (")
            slots[slot] = library, name or int(number[:-1])
            slot += word
    return slots


def elf_slots(path: Path) -> dict[int, Name]:
    text = output_of("readelf", "--wide", "--dyn-syms", "--version-info", "--relocs", path)
    libraries: dict[str, str] = {}
    for library, versions in re.findall(r"File: (\S+).*((?:\n.* Name: .*)*)", text):
        libraries |= dict.fromkeys(re.findall(r"Version: (\d+)", versions), library)
    names = {
        symbol: (libraries.get(version), symbol.partition("@")[0])
        for symbol, version in re.findall(r" UND (\S+)(?: \((\d+)\))?$", text, re.M)
    }
    rows = re.findall(r"^(\w+) +\w+ R_\w+(?:JUMP_SLOT|GLOB_DAT) +\w+ +(\S+)", text, re.M)
    return {int(slot, 16): names[symbol] for slot, symbol in rows if symbol in names}


def objdump_calls(path: Path, record: Record) -> dict[int, tuple[Name, bool]]:
    """Calls and jumps through the table or to a thunk, each with whether it looks like a thunk."""
    word = 8 if record["arch"] == "x64" else 4
    slots = pe_slots(path, word) if record["format"] == "pe" else elf_slots(path)
    by_label = {f"{name[1]}@plt": name for name in slots.values()}
    lines = LINE.findall(output_of("objdump", "-d", "-Mintel", "--no-show-raw-insn", path))
    transfers = [(int(a, 16), m, rest) for a, m, rest in lines if m == "call" or m[0] == "j"]
    targets = {a: (m, to) for a, m, rest in transfers if (to := TARGET.match(rest))}
    called = {int(to[1], 16) for mnemonic, to in targets.values() if mnemonic == "call"}
    alone = called | {
        int(address, 16)
        for (_, before, _), (address, _, _) in pairwise(lines)
        if before.startswith(BEFORE_THUNK)
    }
    calls, thunks = {}, {}
    for address, mnemonic, operand in transfers:
        if (slot := SLOT.search(operand)) and (name := slots.get(int(slot[1] or slot[2], 16))):
            calls[address] = name
            if mnemonic == "jmp" and address in alone:
                thunks[address] = name
    for _ in range(3):  # A function that only jumps to a thunk is one too.
        for address, (mnemonic, to) in targets.items():
            if name := by_label.get(to[2]) or thunks.get(int(to[1], 16)):
                calls[address] = name
                if mnemonic == "jmp" and address in called:
                    thunks[address] = name
    return {address: (name, address in thunks) for address, name in calls.items()}


def name_of(call: Record) -> Name:
    return call["library"], call["name"] or call["ordinal"]


def verdicts(program: Path, path: Path) -> Iterator[tuple[str, int]]:
    """The columns that each call counts in, with its address."""
    record = scan(program, "--calls", path)
    ours = {int(call["address"], 16): call for call in record["calls"]}
    theirs = objdump_calls(path, record)
    for address in theirs.keys() - ours.keys():
        yield "thunk" if theirs[address][1] else "missed", address
    for address, call in ours.items():
        if address in theirs:
            yield "same" if theirs[address][0] == name_of(call) else "other name", address
        else:
            yield "register" if call["via"] == "register" else "extra", address
        if call["padded"]:
            yield "padded", address


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--files", type=int, default=10, help="from each folder")
    arguments = parser.parse_args()
    require("objdump")

    def row(folder: Path) -> list[object]:
        paths = sorted(folder.iterdir())[: arguments.files]
        counts = Counter(
            column for path in paths for column, _ in verdicts(arguments.program, path)
        )
        return [folder.name, len(paths), *(counts[column] for column in COLUMNS[1:])]

    print_table(["folder", *COLUMNS], map(row, arguments.folders))


if __name__ == "__main__":
    main()
