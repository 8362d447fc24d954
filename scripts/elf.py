"""Edits what the dynamic loader reads of a 64-bit ELF file, in place and without moving a byte."""

import mmap
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

SHT_DYNAMIC, SHT_DYNSYM = 6, 11
DT_NEEDED, DT_SONAME, DT_RPATH, DT_RUNPATH = 1, 14, 15, 29
STB_WEAK, STB_GNU_UNIQUE = 2, 10


class Elf:
    def __init__(self, path: Path) -> None:
        with path.open("r+b") as file:
            self.data = mmap.mmap(file.fileno(), 0)
        start, size, count = struct.unpack_from("<40xQ10xHH", self.data)
        # The type, offset, size and link of each.
        self.sections: list[tuple[int, ...]] = [
            struct.unpack_from("<4xI16xQQI", self.data, start + size * i) for i in range(count)
        ]

    def keep_relative_search_path(self) -> None:
        for place, path in self._strings(DT_RPATH, DT_RUNPATH):
            kept = [folder for folder in path.split(":") if folder.startswith("$ORIGIN")]
            self._overwrite(place, path, ":".join(kept) or "$ORIGIN")

    def rename_libraries(self, names: Mapping[str, str]) -> None:
        """Renames the file itself and those that it needs. Symbol versions share these strings."""
        for place, name in self._strings(DT_NEEDED, DT_SONAME):
            self._overwrite(place, name, names.get(name, name))

    def weaken_unique_symbols(self) -> None:
        """The loader makes one object of all unique symbols of a name, even across libraries."""
        _, start, size, _ = self._section(SHT_DYNSYM)
        for place in range(start + 4, start + size, 24):
            if self.data[place] >> 4 == STB_GNU_UNIQUE:
                self.data[place] = STB_WEAK << 4 | self.data[place] & 0xF

    def _section(self, kind: int) -> tuple[int, ...]:
        return next(section for section in self.sections if section[0] == kind)

    def _strings(self, *tags: int) -> Iterator[tuple[int, str]]:
        _, start, size, link = self._section(SHT_DYNAMIC)
        for tag, value in struct.iter_unpack("<qQ", self.data[start : start + size]):
            if tag in tags:
                place = self.sections[link][1] + value
                yield place, self.data[place : self.data.find(b"\0", place)].decode()

    def _overwrite(self, place: int, old: str, new: str) -> None:
        room, text = len(old.encode()), new.encode()
        assert len(text) <= room, f"{new} does not fit in the place of {old}"
        if new != old:  # The rest stays, as a linker lets one string be the end of another.
            self.data[place : place + len(text) + 1] = text + b"\0"
