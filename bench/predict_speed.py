"""Times training, prediction and explanation beside the lightgbm package, on synthetic rows.

malrefine is timed as a whole command, with start-up, reading and printing; when it trains, it also
looks for duplicates and validates. The package is timed on its calls alone, on rows in memory.
"""

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import lightgbm
import numpy as np
from numpy.typing import NDArray

from bench.command import argument_parser, print_table
from bench.host import Word
from bench.timing import best_seconds

# For each width, the rows to train on, to score and to explain.
SIZES = {64: (100_000, 1_000_000, 20_000), 2381: (10_000, 100_000, 10_000)}


def synthetic(count: int, width: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """As in EMBER, the later columns are mostly zero."""
    random = np.random.default_rng(0)
    rows = random.random((count, width), dtype=np.float32)
    sparse = rows[:, width // 3 :]
    sparse[:] = np.ceil(np.maximum(sparse - 0.93, 0) * 40)
    signal = rows[:, :: width // 30].sum(axis=1) + random.normal(size=count)
    return rows, (signal > np.median(signal)).astype(np.int32)


def best_call(call: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(options: Namespace, folder: Path, width: int) -> Iterator[list[object]]:
    trained, scored, explained = (int(count * options.scale) for count in SIZES[width])
    rows, labels = synthetic(scored, width)
    model, table = folder / "model.txt", folder / "rows.npy"

    def line(task: str, count: int, words: list[Word], call: Callable[[], object]) -> list[object]:
        ours = best_seconds(options.program, *words, cores=options.cores, runs=options.runs)
        theirs = best_call(call, options.runs)
        return [
            task,
            f"{count:,} x {width:,}",
            f"{ours:.2f}",
            f"{theirs:.2f}",
            f"{theirs / ours:.1f}x",
        ]

    np.savez(folder / "train.npz", X=rows[:trained], y=labels[:trained])
    parameters = {"objective": "binary", "verbosity": -1, "num_threads": options.cores}
    part = slice(trained * 4 // 5)  # malrefine validates on the rest.
    yield line(
        "train",
        trained,
        ["train", "detector", folder / "train.npz", "--arch", "lightgbm", "-o", model],
        lambda: lightgbm.train(parameters, lightgbm.Dataset(rows[part], labels[part])),
    )
    booster = lightgbm.Booster(model_file=model)
    predict: list[Word] = ["predict", table, "--model", model]
    np.save(table, rows)
    yield line("predict", scored, predict, lambda: booster.predict(rows, num_threads=options.cores))
    np.save(table, rows[:explained])
    yield line(
        "explain",
        explained,
        [*predict, "--explain"],
        lambda: booster.predict(rows[:explained], pred_contrib=True, num_threads=options.cores),
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--runs", type=int, default=1, help="report the best of this many")
    parser.add_argument("--scale", type=float, default=1, help="times the numbers of rows")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cores :])
    with tempfile.TemporaryDirectory() as folder:
        lines = (line for width in SIZES for line in compare(options, Path(folder), width))
        print_table(["Task", "Rows", "malrefine, s", "lightgbm, s", "Ratio"], lines)


if __name__ == "__main__":
    main()
