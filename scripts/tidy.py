"""Runs clang-tidy on the units that CMake compiles: `tidy.py BUILD_DIR SOURCE…`.

CMake's own file for a unit only includes its sources, and some checks skip whatever is included. So
the sources are joined into one file, and the lines in the findings are traced back to them.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

INCLUDE = re.compile(r'^#include "(.+?)"', re.MULTILINE)


@dataclass
class Unit:
    path: Path
    sources: list[Path]


def movable_text(source: Path) -> str:
    """The text of a source, with full paths for the headers that it finds beside itself."""

    def anchor(include: re.Match[str]) -> str:
        header = source.parent / include[1]
        return f'#include "{header}"' if header.exists() else include[0]

    return INCLUDE.sub(anchor, source.read_text())


def write_units(build: Path, folder: Path) -> list[Unit]:
    """Writes the joined files into the folder, with the commands that compile them."""
    units = []
    commands = json.loads((build / "compile_commands.json").read_text())
    for number, command in enumerate(commands):
        file = Path(command["file"])
        unit = Unit(file, [file.resolve()])
        if file.parent.name == "Unity":
            sources = [Path(name).resolve() for name in INCLUDE.findall(file.read_text())]
            unit = Unit(folder / f"{number}.cpp", sources)
            unit.path.write_text("".join(map(movable_text, sources)))
            command["command"] = command["command"].replace(str(file), str(unit.path))
            command["file"] = str(unit.path)
        units.append(unit)
    (folder / "compile_commands.json").write_text(json.dumps(commands))
    return units


def origin(unit: Unit, line: int) -> str:
    for source in unit.sources[:-1]:
        length = source.read_text().count("\n")
        if line <= length:
            return f"{source}:{line}"
        line -= length
    return f"{unit.sources[-1]}:{line}"


def is_clean(unit: Unit, folder: Path) -> bool:
    command = ["clang-tidy", "-p", str(folder), "--quiet", str(unit.path)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        place = re.escape(str(unit.path)) + r":(\d+)"
        print(re.sub(place, lambda found: origin(unit, int(found[1])), done.stdout), flush=True)
    return done.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    units = [unit for unit in write_units(build, folder) if wanted.intersection(unit.sources)]
    if strays := wanted.difference(*(unit.sources for unit in units)):
        sys.exit("\n".join(f"{path}: no target compiles it" for path in sorted(strays)))
    # Largest first, so that the processors finish together.
    units.sort(key=lambda unit: unit.path.stat().st_size, reverse=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: is_clean(unit, folder), units))
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
