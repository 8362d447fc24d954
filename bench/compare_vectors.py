"""Names the columns in which two feature matrices differ: `python -m bench.compare_vectors`.

Use it to compare `malrefine features` with another extractor, on the same files in the same order.
The status is 1 if any row differs by more than the tolerance.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench.command import print_table

SHOWN = 5


def steps_apart(left: NDArray[np.float32], right: NDArray[np.float32]) -> NDArray[np.int64]:
    """The distances in units of the last place."""

    def rank(values: NDArray[np.float32]) -> NDArray[np.int64]:
        bits = values.view(np.int32).astype(np.int64)
        return np.where(bits < 0, -(bits & 0x7FFF_FFFF), bits)

    return np.abs(rank(left) - rank(right))


def first_few(items: list[str]) -> str:
    more = f" and {len(items) - SHOWN} more" if len(items) > SHOWN else ""
    return ", ".join(items[:SHOWN]) + more


def block_rows(differs: NDArray[np.bool_], names: list[str]) -> list[tuple[str, int, str, str]]:
    blocks: dict[str, list[int]] = {}
    for column in np.flatnonzero(differs.any(axis=0)).tolist():
        blocks.setdefault(names[column].partition(".")[0], []).append(column)
    table = []
    for block, columns in blocks.items():
        rows = [str(row) for row in np.flatnonzero(differs[:, columns].any(axis=1))]
        table.append((block, len(rows), first_few(rows), first_few([names[c] for c in columns])))
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("matrices", type=Path, nargs=2, metavar="NPY")
    parser.add_argument(
        "--names", type=Path, required=True, help="any Parquet file that `features` wrote"
    )
    parser.add_argument("--ulps", type=int, default=0, help="units of the last place to tolerate")
    arguments = parser.parse_args()
    left, right = (np.load(path).astype(np.float32) for path in arguments.matrices)
    names = [name for name in pq.read_schema(arguments.names).names if "." in name]
    if left.shape != right.shape or left.shape[1:] != (len(names),):
        parser.error(f"shapes {left.shape} and {right.shape} do not fit {len(names)} named columns")

    differs = steps_apart(left, right) > arguments.ulps
    print(f"{np.sum(~differs.any(axis=1))} of {len(left)} rows agree in every column")
    if not differs.any():
        return 0
    print_table(
        ("Block", "Rows that differ", "Rows, from 0", "Columns"), block_rows(differs, names)
    )
    return 1


if __name__ == "__main__":
    sys.exit(main())
