"""The malrefine command, and the options and tables that all benchmarks share."""

import argparse
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bench.host import Word, output_of

type Record = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent


def scan(program: Path, *arguments: Word) -> Record:
    record: Record = json.loads(output_of(program, "scan", "--json", *arguments))
    return record


def proved(record: Record) -> list[Record]:
    return [finding for finding in record["findings"] if finding["certainty"] == "proved"]


def addresses(groups: Iterable[Record]) -> set[int]:
    return {int(each["address"], 16) for group in groups for each in group["instructions"]}


def clean(program: Path, path: Path, copy: Path) -> Path:
    output_of(program, "clean", path, "-o", copy)
    copy.chmod(0o755)
    return copy


def refined_streams(program: Path, path: Path) -> dict[int, list[str]]:
    """Each function's mnemonics, by the address of its start."""
    lines = output_of(program, "opcodes", "--refined", "--by-function", path).splitlines()
    rows = (line.split("\t") for line in lines)
    return {int(name.rpartition(":")[2], 16): stream.split() for name, _, stream in rows}


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--program", type=Path, default=ROOT / "build/bin/malrefine", help="the command to measure"
    )
    return parser


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
