"""Builds the bundled programs as pairs for `audit --pairs`: `python -m bench.audit_pairs FOLDER`.

FOLDER gets `plain`, `junk` and `cleaned`, with the same file names in each. The junk is synthetic
and goes into the source of benign programs.
"""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.command import argument_parser, clean
from bench.fixtures import build_twins
from bench.targets import LEVELS, TARGETS, installed_target


def build_pairs(
    program: Path, folder: Path, targets: Sequence[str], levels: Sequence[str]
) -> list[Path]:
    plain, junk, cleaned = sides = [folder / name for name in ("plain", "junk", "cleaned")]
    for side in sides:
        side.mkdir(parents=True, exist_ok=True)
    for target in map(installed_target, targets):
        for source, level in ((source, level) for source in target.sources for level in levels):
            name = f"{target.name}-{level}-{Path(source).stem}"
            with tempfile.TemporaryDirectory() as scratch:
                twins = build_twins(target, source, level, 0, Path(scratch))
                shutil.copy(twins.plain.path, plain / name)
                shutil.copy(twins.junk.path, junk / name)
            clean(program, junk / name, cleaned / name)
    return sides


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    windows = [name for name, target in TARGETS.items() if target.windows]
    build_pairs(arguments.program, arguments.folder, windows, LEVELS)


if __name__ == "__main__":
    main()
