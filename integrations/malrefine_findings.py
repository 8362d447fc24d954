"""Puts the results of `malrefine scan --json` into a disassembler's open program.

All decisions are made here, and the scripts for Ghidra and IDA only translate `Program`. Junk that
is left in place costs little, while a real instruction that is overwritten misleads the analyst. So
a finding is patched whole or not at all, and only where everything about it checks out.

This runs in the disassembler's own Python, so it needs nothing but the standard library of 3.9.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

ACTIONS = ("annotate", "patch", "remove")
MARK = "malrefine: "  # Starts each line of a comment, and each bookmark, that is ours.
NOP = b"\x90"
SCHEMA = 1
PATCHED_KINDS = ("identity", "cancelling", "dead", "detour")
MAX_NOTE_LENGTH = 200


class Refusal(Exception):
    """Nothing was changed. The text gives the cause and the remedy."""


class Program(Protocol):
    """What is open in a disassembler. Addresses are its own, at whatever base it chose."""

    path: str  # Of the file that was imported.
    sha256: str  # Of that file, in hexadecimal.
    bits: int
    max_bookmarks: int

    def address_of(self, offset: int) -> int | None:
        """Where a byte of the file is loaded, if that is exactly one place."""

    def read(self, address: int, size: int) -> bytes | None: ...

    def write(self, address: int, content: bytes) -> None:
        """Replaces bytes, and decodes them again if they were code."""

    def start_of(self, address: int) -> int:
        """Of the instruction or data that holds an address, which is where a comment shows."""

    def comments(self) -> dict[int, str]: ...

    def set_comment(self, address: int, text: str) -> None:
        """An empty text deletes the comment."""

    def bookmarks(self) -> dict[int, str]:
        """Only ours."""

    def set_bookmarks(self, bookmarks: dict[int, str]) -> None:
        """Replaces all of ours."""


@dataclass(frozen=True)
class Instruction:
    address: int
    offset: int
    content: bytes
    text: str

    @property
    def nops(self) -> bytes:
        return NOP * len(self.content)


@dataclass(frozen=True)
class Item:
    """A finding, a piece of displaced code or a padded call."""

    label: str
    reason: str
    instructions: tuple[Instruction, ...]
    is_finding: bool = False
    may_patch: bool = False


@dataclass(frozen=True)
class Scan:
    bits: int
    items: tuple[Item, ...]
    warnings: tuple[str, ...]


def harmless(text: object) -> str:
    """One line of ASCII. Ghidra makes `{@…}` in a comment a link, which can start a program."""
    return re.sub(r"[^ -z|~]", "?", str(text))[:MAX_NOTE_LENGTH]


def _instructions(records: Iterable[dict[str, Any]]) -> tuple[Instruction, ...]:
    found = tuple(
        Instruction(int(r["address"], 16), r["offset"], bytes.fromhex(r["bytes"]), r["text"])
        for r in records
    )
    if not found or not all(
        type(each.offset) is int and 0 <= each.offset < 1 << 63 and each.content for each in found
    ):
        raise ValueError("an instruction has no place or no bytes")
    return found


def _items(record: dict[str, Any]) -> Iterator[Item]:
    listed = (finding for finding in record["findings"] if finding["kind"] != "padding")
    for number, finding in enumerate(listed, start=1):
        may_patch = finding["certainty"] == "proved" and finding["kind"] in PATCHED_KINDS
        label = f"#{number} {'' if may_patch else 'likely '}{finding['kind']}"
        yield Item(label, finding["why"], _instructions(finding["instructions"]), True, may_patch)
    for piece in record["displaced"]:
        if piece["instructions"]:
            yield Item("displaced", "real code, out of line", _instructions(piece["instructions"]))
    for call in record.get("calls", []):
        if call["padded"]:
            library = f"{call['library']}!" if call["library"] else ""
            name = call["name"] or f"#{call['ordinal']}"
            yield Item("padded call", library + name, _instructions([call]))


def parse(results: bytes, sha256: str) -> Scan:
    """The scan of one file, among results that may cover many."""
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise Refusal("the disassembler has no SHA-256 of the file; import the file again")
    try:
        for line in results.splitlines():
            if sha256.encode() not in line or (record := json.loads(line)).get("sha256") != sha256:
                continue
            if record["schema"] != SCHEMA:
                raise Refusal("the results are of another version; use the scripts of that version")
            bits = {"x86": 32, "x64": 64}[record["arch"]]
            return Scan(bits, tuple(_items(record)), tuple(map(harmless, record["warnings"])))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Refusal(
            f"the results are damaged ({harmless(error)}); run `malrefine scan --json` again"
        ) from error
    raise Refusal(
        f"the results are not of the open file, whose SHA-256 is {sha256}; scan that file"
    )


def scan_file(path: str) -> bytes:
    """Runs the command that `MALREFINE` names, or else the one on `PATH`."""
    command = os.environ.get("MALREFINE", "malrefine")
    words = [command, "scan", "--json", "--calls", os.path.abspath(path)]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise Refusal(
            f"{command} cannot be run ({error.strerror}); set MALREFINE, or give saved results"
        ) from error
    if done.returncode != 0:
        raise Refusal(harmless(done.stderr.decode(errors="replace").strip()))
    return done.stdout


def _locate(program: Program, items: Iterable[Item]) -> list[tuple[Item, list[int]]]:
    """The items that are as they were scanned, or as we patched them, with their addresses."""
    found = [(item, [program.address_of(i.offset) for i in item.instructions]) for item in items]
    # An image moves as a whole, so a place that disagrees with the others is a wrong one.
    shifts = Counter(
        first - item.instructions[0].address for item, (first, *_) in found if first is not None
    )
    shift = max(shifts, key=shifts.__getitem__, default=0)
    located = []
    for item, addresses in found:
        expected = [each.address + shift for each in item.instructions]
        # The bytes of real code may hold addresses, which change with the base.
        if addresses == expected and (
            not item.is_finding
            or _holds(program, item, expected, patched=False)
            or (item.may_patch and _holds(program, item, expected, patched=True))
        ):
            located.append((item, expected))
    return located


def _holds(program: Program, item: Item, addresses: list[int], *, patched: bool) -> bool:
    return all(
        program.read(addresses[i], len(each.content)) == (each.nops if patched else each.content)
        for i, each in enumerate(item.instructions)
    )


def _rewrite(program: Program, item: Item, addresses: list[int], *, patched: bool) -> bool:
    if not item.may_patch or _holds(program, item, addresses, patched=patched):
        return False
    for index, each in enumerate(item.instructions):
        if each.content != each.nops:
            program.write(addresses[index], each.nops if patched else each.content)
    return True


def _annotate(program: Program, located: Iterable[tuple[Item, list[int]]]) -> int:
    """Makes our comments and bookmarks those of these items. Returns how many got no bookmark."""
    notes: dict[int, list[str]] = defaultdict(list)
    bookmarks: dict[int, str] = {}
    for item, addresses in located:
        heading = f"{item.label}: {item.reason}"
        bookmarks.setdefault(program.start_of(addresses[0]), MARK + harmless(heading))
        for index, each in enumerate(item.instructions):
            note = item.label if index else heading
            if item.may_patch and program.read(addresses[index], len(each.content)) != each.content:
                note = f"was `{each.text}`, {note}"
            notes[program.start_of(addresses[index])].append(MARK + harmless(note))

    comments = program.comments()
    for address in sorted(comments.keys() | notes.keys()):
        old = comments.get(address, "")
        theirs = [line for line in old.split("\n") if not line.startswith(MARK)] if old else []
        if (new := "\n".join(theirs + notes[address])) != old:
            program.set_comment(address, new)
    kept = dict(list(bookmarks.items())[: program.max_bookmarks])
    if kept != program.bookmarks():
        program.set_bookmarks(kept)
    return len(bookmarks) - len(kept)


def _read_results(program: Program, results: str | None) -> bytes:
    if results is None:
        return scan_file(program.path)
    try:
        return Path(results).read_bytes()
    except OSError as error:
        raise Refusal(f"{harmless(results)}: {error.strerror}; check the path") from error


def run(program: Program, action: str, results: str | None = None) -> str:
    """Does one of `ACTIONS` with saved results, or with a new scan. Returns a summary."""
    if action not in ACTIONS:
        raise Refusal(f"there is no action {harmless(action)}; choose {', '.join(ACTIONS)}")
    scan = parse(_read_results(program, results), program.sha256.lower())
    if scan.bits != program.bits:
        raise Refusal(
            f"the file was scanned as {scan.bits}-bit code and is open as {program.bits}-bit code; "
            "scan or import it again"
        )
    located = _locate(program, scan.items)
    rewritten = 0
    if action != "annotate":
        rewritten = sum(_rewrite(program, *each, patched=action == "patch") for each in located)
    unmarked = _annotate(program, [] if action == "remove" else located)

    if action == "remove":
        lines = [f"comments and bookmarks removed; findings restored: {rewritten}"]
    else:
        lines = [f"places annotated: {len(located)}; findings patched: {rewritten}"]
    if skipped := len(scan.items) - len(located):
        lines.append(f"places left alone, as they are changed or not loaded: {skipped}")
    if unmarked:
        lines.append(f"places with a comment but no bookmark, for lack of room: {unmarked}")
    return "\n".join(MARK + line for line in [*lines, *scan.warnings])
