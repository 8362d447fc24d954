"""Comments, bookmarks and optionally patches the junk that malrefine finds.

Arguments, or else it asks: annotate|patch|remove [RESULTS]
"""

from __future__ import annotations

import ida_bytes
import ida_ida
import ida_idaapi
import ida_idc
import ida_kernwin
import ida_loader
import ida_moves
import ida_nalt
import ida_ua
import ida_undo
import idc
import malrefine_findings as findings

SLOTS = range(1024)


def _slots() -> dict[int, tuple[int, str]]:
    """Everyone's bookmarks."""
    return {
        slot: (address, ida_idc.get_mark_comment(slot) or "")
        for slot in SLOTS
        if (address := ida_idc.get_marked_pos(slot)) != ida_idaapi.BADADDR
    }


class IdaProgram:
    def __init__(self) -> None:
        self.path: str = ida_nalt.get_input_file_path()
        self.sha256: str = (ida_nalt.retrieve_input_file_sha256() or b"").hex()
        self.bits: int = ida_ida.inf_get_app_bitness()
        # IDA has few slots, so half of the free ones are left to the analyst.
        theirs = len(_slots()) - len(self.bookmarks())
        self.max_bookmarks: int = (len(SLOTS) - theirs) // 2

    def address_of(self, offset: int) -> int | None:
        address: int = ida_loader.get_fileregion_ea(offset)
        return None if address == ida_idaapi.BADADDR else address

    def read(self, address: int, size: int) -> bytes | None:
        if not all(ida_bytes.is_loaded(address + i) for i in range(size)):
            return None
        content: bytes | None = ida_bytes.get_bytes(address, size)
        return content

    def write(self, address: int, content: bytes) -> None:
        was_code = ida_bytes.is_code(ida_bytes.get_flags(address))
        if was_code:
            ida_bytes.del_items(address, ida_bytes.DELIT_SIMPLE, len(content))
        ida_bytes.patch_bytes(address, content)
        end = address + len(content)
        while was_code and address < end:
            address += ida_ua.create_insn(address) or len(content)

    def start_of(self, address: int) -> int:
        return int(ida_bytes.get_item_head(address))

    def comments(self) -> dict[int, str]:
        found = {}
        address, end = ida_ida.inf_get_min_ea(), ida_ida.inf_get_max_ea()
        while address != ida_idaapi.BADADDR:
            if text := ida_bytes.get_cmt(address, False):
                found[address] = text
            address = ida_bytes.next_that(address, end, ida_bytes.has_cmt)
        return found

    def set_comment(self, address: int, text: str) -> None:
        ida_bytes.set_cmt(address, text, False)

    def bookmarks(self) -> dict[int, str]:
        return {at: text for at, text in _slots().values() if text.startswith(findings.MARK)}

    def set_bookmarks(self, bookmarks: dict[int, str]) -> None:
        place = ida_kernwin.get_place_class_template(ida_kernwin.get_place_class_id("idaplace_t"))
        location = ida_moves.lochist_entry_t()
        location.set_place(place)
        for slot, (_, text) in reversed(_slots().items()):
            if text.startswith(findings.MARK):
                ida_moves.bookmarks_t.erase(location, slot, None)
        theirs = _slots()
        taken = {address for address, _ in theirs.values()}
        free = (slot for slot in SLOTS if slot not in theirs)
        for address, text in bookmarks.items():
            if address not in taken:
                ida_idc.mark_position(address, 0, 0, 0, next(free), text)


def ask() -> list[str]:
    """Empty if the user cancels."""
    action = ida_kernwin.ask_str(findings.ACTIONS[0], 0, f"One of {', '.join(findings.ACTIONS)}")
    if not action:
        return []
    question = "Scan the open file now? Choose No to use saved results."
    answer = ida_kernwin.ask_yn(ida_kernwin.ASKBTN_YES, question)
    if answer != ida_kernwin.ASKBTN_NO:
        return [action] if answer == ida_kernwin.ASKBTN_YES else []
    results = ida_kernwin.ask_file(False, "*.json*", "The output of malrefine scan --json")
    return [action, results] if results else []


def main() -> None:
    if not (words := list(idc.ARGV[1:]) or ask()):
        return
    ida_undo.create_undo_point("malrefine", f"malrefine {words[0]}")
    try:
        print(findings.run(IdaProgram(), *words[:2]))
    except findings.Refusal as refusal:
        print(f"{findings.MARK}{refusal}")


if __name__ == "__main__":
    main()
