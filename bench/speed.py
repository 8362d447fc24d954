"""Time and memory: against `objdump -d` on real files, at start-up, and as inputs grow."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import command
from bench.generated import SHAPES, generate
from bench.host import Unavailable, Word, output_of, require
from bench.installed import library_of, system_program, wine_module
from bench.timing import best_seconds, peak_megabytes

type Rows = Iterator[tuple[object, ...]]

REAL_FILES = (
    partial(system_program, "bash"),
    partial(system_program, "python3"),
    partial(library_of, "openssl", "libcrypto"),
    partial(wine_module, "i386-windows/wined3d.dll"),
    partial(wine_module, "x86_64-windows/wined3d.dll"),
)


def _real_files() -> Iterator[Path]:
    for find in REAL_FILES:
        try:
            yield find()
        except Unavailable as reason:
            print(f"skipped a file: {reason}", file=sys.stderr)


def against_objdump(program: Path, files: list[Path], runs: int, folder: Path) -> Rows:
    commands: dict[str, tuple[Word, ...]] = {
        "scan": ("scan",),
        "scan --json": ("scan", "--json"),
        "clean": ("clean", "-o", folder / "cleaned"),
        "opcodes --refined": ("opcodes", "--refined"),
    }
    for path in files:
        objdump = best_seconds(require("objdump"), "-d", path, runs=runs)
        yield path, "objdump -d", f"{objdump:.3f}", "", "", "", ""
        for name, words in commands.items():
            line = (program, *words, path, "--jobs")
            one, two = (best_seconds(*line, str(n), cores=n, runs=runs) for n in (1, 2))
            ratios = f"{objdump / one:.2f}x", f"{two:.3f}", f"{one / two:.2f}x"
            yield "", name, f"{one:.3f}", *ratios, f"{peak_megabytes(*line, '2'):.0f}"


def start_up(program: Path, folder: Path) -> Rows:
    (folder / "ret").write_bytes(b"\xc3")
    commands: dict[str, tuple[Word, ...]] = {
        "--help": ("--help",),
        "scan of one instruction": ("scan", "--raw", "x64", folder / "ret"),
    }
    for name, words in commands.items():
        yield name, f"{best_seconds(program, *words, runs=30) * 1e3:.1f}"


def scaling(program: Path, runs: int, folder: Path) -> Rows:
    for shape in SHAPES:
        times = []
        for scale in (1, 10):
            path = generate(shape, scale, folder / "generated")
            line = (program, "scan", "--json", "--jobs", "1", path)
            times.append(best_seconds(*line, runs=runs))
            # A scan that gave up early would look fast, so say how much it did.
            stream = output_of(program, "opcodes", path).count(" ") + 1
            kept = output_of(program, "opcodes", "--refined", path).count(" ") + 1
            yield (
                f"{shape}, {scale}x",
                f"{path.stat().st_size / 1e6:.1f}",
                f"{stream:,}",
                f"{stream - kept:,}",
                f"{times[-1]:.3f}",
                f"{times[-1] / times[0]:.1f}x",
                f"{peak_megabytes(*line):.0f}",
            )


def main() -> None:
    parts = ("objdump", "start-up", "scaling")
    parser = command.argument_parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: some installed programs")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--runs", type=int, default=3, help="report the best of this many")
    options = parser.parse_args()
    program, runs = options.program, options.runs
    with tempfile.TemporaryDirectory(prefix="speed-") as name:
        folder = Path(name)
        if "objdump" in options.only:
            header = "file|command|1 core, s|speed vs objdump|2 cores, s|speed vs 1 core|peak MB"
            rows = against_objdump(program, options.files or list(_real_files()), runs, folder)
            command.print_table(header.split("|"), rows)
        if "start-up" in options.only:
            command.print_table(("start-up", "ms"), start_up(program, folder))
        if "scaling" in options.only:
            header = "input|MB|instructions|dropped by --refined|1 core, s|time vs 1x|peak MB"
            command.print_table(header.split("|"), scaling(program, runs, folder))


if __name__ == "__main__":
    main()
