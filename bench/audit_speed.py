"""Times `audit` beside the same work in Python, by stage: `python -m bench.audit_speed [DATA]`.

DATA is a CSV file whose last column is the label. Without it, the rows are synthetic: 2,381 columns
that are as sparse and as skewed as EMBER's, in a few hundred clusters.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.command import argument_parser, print_table
from bench.host import Word, require
from bench.timing import TUNED_ALLOCATOR, pin_for_pytorch

WIDTH, DENSE, CLUSTERS, PIECE = 2381, 700, 300, 5000


def write_synthetic(folder: Path, rows: int) -> Path:
    random = np.random.default_rng(0)
    levels = random.normal(0, 1, (CLUSTERS, WIDTH)).astype(np.float32)
    chances = random.beta(0.1, 0.9, (CLUSTERS, WIDTH)).astype(np.float32)
    chances[:, :DENSE] = 1
    clusters = random.integers(CLUSTERS, size=rows)
    np.save(folder / "y.npy", ((clusters % 2 == 1) ^ (random.random(rows) < 0.03)).astype(np.int32))
    table = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float32, (rows, WIDTH))
    for first in range(0, rows, PIECE):
        own = clusters[first : first + PIECE]
        values = np.exp(levels[own] + random.standard_normal((len(own), WIDTH), np.float32))
        values[:, DENSE:] = np.ceil(values[:, DENSE:])
        values *= random.random(values.shape, np.float32) < chances[own]
        for histogram in (values[:, :256], values[:, 256:512]):
            histogram /= histogram.sum(1, keepdims=True)
        table[first : first + PIECE] = values
    return folder / "X.npy"


def stage_seconds(*command: Word) -> dict[str, float]:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
    total = time.perf_counter() - start
    stages = {n: float(s) for n, s in re.findall(r"^audit: (\S+): (\S+) s$", done.stderr, re.M)}
    stages["reading"] += stages.pop("inputs", 0)
    return stages | {"all stages": sum(stages.values()), "whole command": total}


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--rows", type=int, default=30_000, help="of the synthetic table")
    parser.add_argument("--alone", action="store_true", help="do not run the baseline")
    parser.add_argument("--bfloat16", action="store_true", help="let the baseline use autocast")
    arguments = parser.parse_args()
    pin_for_pytorch(2)
    with tempfile.TemporaryDirectory() as folder:
        data = arguments.data or write_synthetic(Path(folder), arguments.rows)
        report = Path(folder, "peak")
        timed = (require("time"), "-f", "%M", "-o", report, arguments.program)
        ours = stage_seconds(*timed, "audit", data, "-o", Path(folder, "audit"))
        peak = int(report.read_text()) * 1024 / 1e9
        print(f"malrefine's peak memory, with the pages of a mapped table: {peak:.2f} GB")
        if arguments.alone:
            print_table(["Stage", "malrefine"], ((n, f"{s:.1f} s") for n, s in ours.items()))
            return
        baseline = ["env", *TUNED_ALLOCATOR, sys.executable, "-m", "bench.audit_python", data]
        theirs = stage_seconds(*baseline, *["--bfloat16"] * arguments.bfloat16)
    print_table(
        ["Stage", "malrefine", "Python", "Ratio"],
        (
            (name, f"{own:.2f} s", f"{theirs[name]:.2f} s", f"{theirs[name] / max(own, 0.01):.1f}x")
            for name, own in ours.items()
        ),
    )


if __name__ == "__main__":
    main()
