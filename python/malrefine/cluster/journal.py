"""Finds the sample that kills its worker.

Dask knows only that a worker died during a task, and runs the task again. So each attempt keeps the
index of the input in hand in a file, which it deletes when it ends. A file that is still there
names the input at which a worker died.
"""

import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


def deaths(workplace: Path) -> Counter[int]:
    """How many workers have died at each index."""
    return Counter(int(text) for mark in workplace.glob("*.at") if (text := mark.read_bytes()))


@contextmanager
def attempt(workplace: Path) -> Iterator[Callable[[int], object]]:
    """Gives the function that notes an index."""
    mark = workplace / f"{uuid.uuid4().hex}.at"
    try:
        with mark.open("wb", buffering=0) as file:
            yield lambda index: os.pwrite(file.fileno(), b"%20d" % index, 0)
    finally:
        mark.unlink(missing_ok=True)
