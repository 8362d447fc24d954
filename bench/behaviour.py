"""Whether cleaned copies of real programs behave as the originals do."""

import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from bench import command
from bench.host import Outcome, Unavailable, execute, observe, output_of, require, wine
from bench.installed import library_of, system_program, wine_module
from bench.targets import LEVELS, PROGRAMS, TARGETS, installed_target
from bench.workloads import WORKLOADS, Workload

GO_BUILDS = ("go-amd64", "go-386")  # For Linux only: Wine 8 cannot start current Go programs.
SUBJECTS = (*WORKLOADS, *TARGETS, *GO_BUILDS)


@dataclass(frozen=True)
class Verdict:
    files: int
    findings: int
    bytes_changed: int
    same: bool


def _installed_files(workload: Workload) -> list[Path]:
    if workload.wine_modules:
        wine()
    return [
        *map(system_program, workload.programs),
        *(library_of(workload.programs[0], name) for name in workload.libraries),
        *map(wine_module, workload.wine_modules),
    ]


def _built_files(name: str, folder: Path) -> Iterator[Path]:
    if name in GO_BUILDS:
        path = folder / "workers"
        go = ("env", f"GOARCH={name.removeprefix('go-')}", "CGO_ENABLED=0", require("go"))
        output_of(*go, "build", "-ldflags=-s -w", "-o", path, PROGRAMS / "workers.go")
        yield path
        return
    target = installed_target(name)
    for source, level in product(target.sources, LEVELS):
        path = target.link(target.compile(source, level), folder / f"{Path(source).stem}-{level}")
        output_of("llvm-strip", path)
        yield path


def _copy(path: Path, folder: Path) -> Path:
    # Wine runs its installed module in place of any file that is marked as one of its own.
    marker = b"Wine builtin DLL"
    copy = Path(shutil.copy(path, folder))
    if path.suffix == ".exe":
        copy.write_bytes(path.read_bytes().replace(marker, bytes(len(marker)), 1))
    return copy


def _work(name: str, files: Path) -> list[Outcome]:
    if name not in WORKLOADS:
        return [execute(path) for path in sorted(files.iterdir())]
    rng = random.Random(1)
    text = "".join(f"{rng.getrandbits(12):x} {rng.gauss(0, 99):.2f}\n" for _ in range(20_000))
    environment = {
        "BIN": str(files),
        "PATH": f"{files}:{os.defpath}",
        "LD_LIBRARY_PATH": str(files),
        "LC_ALL": "C.UTF-8",
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_text(text)
        shutil.copy(system_program("bash"), Path(folder, "binary"))
        script = ("bash", "-e", "-c", WORKLOADS[name].script)
        return [observe(*script, environment=environment, folder=Path(folder))]


def compare(program: Path, name: str, folder: Path) -> Verdict:
    """Leaves the files in `original` and `cleaned`, and what they printed beside those."""
    original, cleaned = folder / "original", folder / "cleaned"
    original.mkdir(parents=True)
    cleaned.mkdir()
    files = _installed_files(WORKLOADS[name]) if name in WORKLOADS else _built_files(name, folder)
    copies = [_copy(path, original) for path in files]
    findings = changed = 0
    for path in copies:
        findings += sum(x["kind"] != "padding" for x in command.proved(command.scan(program, path)))
        copy = command.clean(program, path, cleaned / path.name)
        changed += sum(a != b for a, b in zip(path.read_bytes(), copy.read_bytes(), strict=True))
    outcomes = {side: _work(name, side) for side in (original, cleaned)}
    for side, runs in outcomes.items():
        side.with_suffix(".log").write_bytes(b"".join(run.output for run in runs))
    if any(run.status for run in outcomes[original]):
        raise RuntimeError(f"{name} fails even before cleaning: see {original}.log")
    return Verdict(len(copies), findings, changed, outcomes[original] == outcomes[cleaned])


def main() -> None:
    parser = command.argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SUBJECTS, default=SUBJECTS)
    parser.add_argument("--keep", action="store_true", help="keep the files and their output")
    options = parser.parse_args()
    broken = []

    def rows(folder: Path) -> Iterator[tuple[object, ...]]:
        for name in options.only:
            try:
                verdict = compare(options.program, name, folder / name)
            except Unavailable as reason:
                yield name, "-", "-", "-", f"skipped: {reason}"
                continue
            if not verdict.same:
                broken.append(name)
            result = "same" if verdict.same else "BROKEN"
            yield name, verdict.files, verdict.findings, verdict.bytes_changed, result

    with tempfile.TemporaryDirectory(prefix="behaviour-", delete=not options.keep) as folder:
        header = ("subject", "files", "findings patched", "bytes changed", "behaviour")
        command.print_table(header, rows(Path(folder)))
    if options.keep:
        print(f"\nThe files are in {folder}")
    sys.exit(f"broken by cleaning: {', '.join(broken)}" if broken else 0)


if __name__ == "__main__":
    main()
