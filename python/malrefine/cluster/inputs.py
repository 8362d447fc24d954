"""The files that a folder or a manifest stands for, one at a time."""

import csv
import io
import os
import stat
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from malrefine.cluster.errors import ClusterError

UNKNOWN = -1
LONGEST_LINE = 1 << 16
MANIFEST_FORM = "give UTF-8 text with a path on each line, or a .csv file with a column `path`"


class Input(NamedTuple):
    path: str
    size: int  # UNKNOWN, as is the time, where there is no regular file
    modified: int


def list_inputs(source: Path, output: Path) -> Iterator[Input]:
    """In no order, and perhaps more than once. The output folder is passed over."""
    for path in [str(source)] if source.is_dir() else _listed_paths(source):
        found = _describe(path)
        if found.size == UNKNOWN and os.path.isdir(path):
            yield from _walk(path, output)
        else:
            yield found


def _describe(path: str) -> Input:
    try:
        status = os.stat(path)
    except OSError:
        return Input(path, UNKNOWN, UNKNOWN)
    if not stat.S_ISREG(status.st_mode):
        return Input(path, UNKNOWN, UNKNOWN)
    return Input(path, status.st_size, status.st_mtime_ns)


def _walk(top: str, output: Path) -> Iterator[Input]:
    """Takes what the command takes. `os.walk` would hold all the names of a folder at once."""
    folders = [top]
    while folders:
        folder = folders.pop()
        try:
            if os.path.samefile(folder, output):
                continue
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                        continue
                    found = _describe(entry.path)
                    if found.size != UNKNOWN or not os.path.exists(entry.path):
                        yield found
        except OSError:
            yield Input(folder, UNKNOWN, UNKNOWN)


def _listed_paths(manifest: Path) -> Iterator[str]:
    is_table = {".csv", ".tsv"} & set(Path(manifest.name.lower()).suffixes)
    lines = _lines(manifest)
    for name in _path_column(manifest, lines) if is_table else map(str.strip, lines):
        # The manifest has a name's bytes, whatever the locale makes of them.
        yield str(manifest.parent / os.fsdecode(name.encode(errors="surrogateescape")))


def _lines(manifest: Path) -> Iterator[str]:
    with io.TextIOWrapper(pa.input_stream(manifest), "utf-8-sig", "surrogateescape") as text:
        while line := text.readline(LONGEST_LINE):
            if "\0" in line or len(line) == LONGEST_LINE:
                raise ClusterError(manifest, "this is no manifest", MANIFEST_FORM)
            if line.strip() and not line.startswith("#"):
                yield line


def _path_column(manifest: Path, lines: Iterator[str]) -> Iterator[str]:
    first = next(lines, "")
    separator = max(",\t;", key=first.count)
    rows = csv.reader(
        chain([first], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        header = [name.strip().lower() for name in next(rows)]
        if header.count("path") != 1:
            raise ClusterError(manifest, "the first row must name one column `path`", MANIFEST_FORM)
        column = header.index("path")
        for row in rows:
            if column < len(row) and (name := row[column].strip()):
                yield name
            elif any(row):
                raise csv.Error(f"{row!r} has no path")
    except csv.Error as error:
        raise ClusterError(manifest, f"a row cannot be read: {error}", MANIFEST_FORM) from None
