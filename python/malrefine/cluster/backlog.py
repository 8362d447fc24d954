"""The inputs that are still to do. They are kept on disk, as there may be tens of millions."""

import os
import sqlite3
from collections.abc import Iterable, Iterator

from malrefine.cluster.inputs import Input

MOST_BYTES = 256 << 20
LEAST_BYTES = 1 << 20
COST_OF_A_FILE = 32 << 10  # in bytes that take as long


class Backlog:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # a file without a name, under TMPDIR
        self._database.execute(
            "CREATE TABLE inputs (path BLOB PRIMARY KEY, size, modified) WITHOUT ROWID"
        )

    def close(self) -> None:
        self._database.close()

    def add(self, inputs: Iterable[Input]) -> None:
        rows = ((os.fsencode(path), size, modified) for path, size, modified in inputs)
        self._database.executemany("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?)", rows)

    def remove(self, inputs: Iterable[Input]) -> None:
        rows = ((os.fsencode(each.path),) for each in inputs)
        self._database.executemany("DELETE FROM inputs WHERE path = ?", rows)

    def find(self, path: str) -> Input | None:
        query = "SELECT size, modified FROM inputs WHERE path = ?"
        row = self._database.execute(query, (os.fsencode(path),)).fetchone()
        return Input(path, *row) if row else None

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM inputs").fetchone()[0])

    def any_exists(self) -> bool:
        return bool(self._database.execute("SELECT 1 FROM inputs WHERE size >= 0").fetchone())

    def batches(self, most_files: int, threads: int) -> Iterator[list[Input]]:
        """By path. They shrink towards the end, so that all threads finish at about one time."""
        query = "SELECT total(size + ?) FROM inputs"
        (left,) = self._database.execute(query, (COST_OF_A_FILE,)).fetchone()
        batch: list[Input] = []
        cost = 0
        for path, size, modified in self._database.execute("SELECT * FROM inputs ORDER BY path"):
            batch.append(Input(os.fsdecode(path), size, modified))
            cost += size + COST_OF_A_FILE
            enough = min(max(left / (4 * threads), LEAST_BYTES), MOST_BYTES)
            if len(batch) == most_files or cost >= enough:
                yield batch
                batch, cost, left = [], 0, left - cost
        if batch:
            yield batch
