# Comments, bookmarks and optionally patches the junk that malrefine finds.
# Arguments, or else it asks: annotate|patch|remove [RESULTS]
# @category Analysis
# @runtime PyGhidra
from __future__ import annotations

from typing import TYPE_CHECKING

import jpype
import malrefine_findings as findings
from ghidra.app.cmd.disassemble import DisassembleCommand
from ghidra.program.model.address import Address, AddressSet
from ghidra.program.model.listing import BookmarkType, CommentType, Program
from ghidra.util.task import TaskMonitor
from java.util import ArrayList

if TYPE_CHECKING:
    # Ghidra provides these to a running script.
    from ghidra.ghidra_builtins import (
        askChoice,
        askFile,
        askYesNo,
        currentProgram,
        getScriptArgs,
        printerr,
        println,
    )

CATEGORY = "malrefine"


class GhidraProgram:
    max_bookmarks = 1 << 31

    def __init__(self, program: Program) -> None:
        self.program = program
        self.memory = program.getMemory()
        self.listing = program.getListing()
        self.marks = program.getBookmarkManager()
        self.space = program.getAddressFactory().getDefaultAddressSpace()
        self.path = str(program.getExecutablePath())
        self.sha256 = str(program.getExecutableSHA256())
        self.bits = int(program.getLanguage().getLanguageDescription().getSize())

    def at(self, address: int) -> Address:
        return self.space.getAddress(f"{address:x}")  # As text, since Java's numbers are signed.

    def numbers(self, addresses: list[Address]) -> list[int]:
        """Of those in the program's own memory, and not in an overlay."""
        ours = (each for each in addresses if each.getAddressSpace() == self.space)
        return [int(each.getOffset()) % (1 << 64) for each in ours]

    def address_of(self, offset: int) -> int | None:
        places = self.numbers(list(self.memory.locateAddressesForFileOffset(offset)))
        return places[0] if len(places) == 1 else None

    def read(self, address: int, size: int) -> bytes | None:
        start = self.at(address)
        if not self.memory.getAllInitializedAddressSet().contains(start, start.add(size - 1)):
            return None
        return bytes(self.memory.getByte(start.add(i)) % 256 for i in range(size))

    def write(self, address: int, content: bytes) -> None:
        start, last = self.at(address), self.at(address + len(content) - 1)
        places = (start.add(i) for i in range(len(content)))
        was_code = any(self.listing.getInstructionContaining(each) is not None for each in places)
        if was_code:
            self.listing.clearCodeUnits(start, last, False)
        self.memory.setBytes(start, jpype.JArray(jpype.JByte)(content))
        if was_code:
            command = DisassembleCommand(start, AddressSet(start, last), True)
            command.applyTo(self.program, TaskMonitor.DUMMY)

    def start_of(self, address: int) -> int:
        unit = self.listing.getCodeUnitContaining(self.at(address))
        return address if unit is None else self.numbers([unit.getMinAddress()])[0]

    def comments(self) -> dict[int, str]:
        places = self.listing.getCommentAddressIterator(CommentType.EOL, self.memory, True)
        return {
            address: str(self.listing.getComment(CommentType.EOL, self.at(address)))
            for address in self.numbers(list(places))
        }

    def set_comment(self, address: int, text: str) -> None:
        self.listing.setComment(self.at(address), CommentType.EOL, text or None)

    def bookmarks(self) -> dict[int, str]:
        return {
            address: str(mark.getComment())
            for mark in self.marks.getBookmarksIterator(BookmarkType.ANALYSIS)
            if mark.getCategory() == CATEGORY
            for address in self.numbers([mark.getAddress()])
        }

    def set_bookmarks(self, bookmarks: dict[int, str]) -> None:
        for address in self.bookmarks():
            mark = self.marks.getBookmark(self.at(address), BookmarkType.ANALYSIS, CATEGORY)
            self.marks.removeBookmark(mark)
        for address, text in bookmarks.items():
            self.marks.setBookmark(self.at(address), BookmarkType.ANALYSIS, CATEGORY, text)


def ask() -> list[str]:
    action = askChoice("malrefine", "Action", ArrayList(findings.ACTIONS), findings.ACTIONS[0])
    if askYesNo("malrefine", "Scan the open file now? Choose No to use saved results."):
        return [str(action)]
    return [str(action), str(askFile("The output of malrefine scan --json", "Open"))]


def main() -> None:
    # Ghidra runs a script as one transaction, which is one step of Edit > Undo.
    words = [str(word) for word in getScriptArgs()] or ask()
    try:
        println(findings.run(GhidraProgram(currentProgram), *words[:2]))
    except findings.Refusal as refusal:
        printerr(f"{findings.MARK}{refusal}")


if __name__ == "__main__":
    main()
