"""Recall on a few of the builds that `python -m bench.recall` covers."""

import pytest

from bench.host import Unavailable
from bench.recall import Score, measure

LEAST = {
    "adjacent": 0.99,
    "nested": 0.95,
    "split": 0.90,
    "cross-block": 0.90,
    "detour": 0.90,
    "displaced": 0.90,
    "calls listed": 0.90,
    "streams equal": 0.95,
    # Not 1: where junk repeats a real neighbour, removing either of the two is right.
    "real kept": 0.995,
    "runs the same": 1.0,
}
BUILDS = [
    ("elf64-gcc-pie", "O2"),
    ("elf64-clang", "O0"),
    ("elf32-gcc-pie", "O2"),
    ("pe32-mingw", "O0"),
    ("pe32-msvc", "O2"),
    ("pe64-mingw", "O2"),
    ("pe64-msvc", "O2"),
]


def test_planted_junk_is_proved(program, tmp_path):
    # Pooled: one build has too few sequences of a class to tell 99% from 98%.
    score, absent = Score(), []
    for target, level in BUILDS:
        try:
            score += measure(program, target, level, seed=1, folder=tmp_path)
        except Unavailable as reason:
            absent.append(f"{target}: {reason}")
    assert score.rate("runs the same") == 1, "\n".join(score.misses)
    if absent:
        pytest.skip(f"recall was not judged without {absent}")
    short = {name: score.cell(name) for name in score.tried if score.rate(name) < LEAST[name]}
    assert not short, "\n".join(score.misses)
