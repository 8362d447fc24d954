"""Builds a bundled program twice, with and without junk in its source, with ground truth."""

import random
from dataclasses import dataclass
from pathlib import Path

from bench import assembly
from bench.host import output_of
from bench.placement import Planter, Sequence, real_label
from bench.targets import Target


@dataclass(frozen=True)
class Build:
    path: Path  # Stripped.
    symbols: dict[str, int]


@dataclass(frozen=True)
class Twins:
    plain: Build
    junk: Build
    sequences: list[Sequence]
    real: dict[str, str]  # Each of the compiler's instructions, by its label in both builds.
    starts: dict[str, str]  # The label at the start of each function, by the function's name.


def _build(target: Target, lines: list[str], stem: Path) -> Build:
    linked = target.link("\n".join([*lines, ""]), stem)
    stripped = linked.with_stem(f"{linked.stem}-stripped")
    output_of("llvm-strip", linked, "-o", stripped)
    rows = (row.split() for row in output_of("llvm-nm", "--defined-only", linked).splitlines())
    return Build(stripped, {row[-1]: int(row[0], 16) for row in rows})


def build_twins(target: Target, source: str, level: str, seed: int, folder: Path) -> Twins:
    name = f"{target.name}-{level}-{Path(source).stem}"
    lines = target.compile(source, level).splitlines()
    planter = Planter(target, random.Random(f"{seed} {name}"))
    real: dict[str, str] = {}
    starts: dict[str, str] = {}
    plain = lines.copy()
    for function in assembly.parse(lines):
        # llvm-nm hides MinGW's static functions, so starts get labels of their own.
        starts[function.name] = f"start_{len(starts)}"
        plain[function.line] += f"\n{starts[function.name]}:"
        planter.plant(function)
        for each in function.body:
            real[real_label(each)] = f"{function.name}: {each.mnemonic} {each.operands}"
            plain[each.line] = f"{real_label(each)}:{lines[each.line]}"
    junk = []
    for number, line in enumerate(plain):
        kept = [] if number in planter.moved else [line]
        junk += planter.before[number] + kept + planter.after[number]
    return Twins(
        _build(target, plain, folder / f"{name}-plain"),
        _build(target, junk, folder / f"{name}-junk"),
        planter.sequences,
        real,
        starts,
    )
