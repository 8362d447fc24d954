"""One Parquet file of the output: how a worker makes it, and what its footer says of it."""

import json
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import malrefine
from malrefine.cluster import journal
from malrefine.cluster.errors import ClusterError
from malrefine.cluster.inputs import UNKNOWN, Input
from malrefine.cluster.jobs import Job, Row

FOOTER_KEY = b"malrefine_part"
GROUP_BYTES = 64 << 20

# In a worker with several threads, a deadly sample brings suspicion on those beside it. Suspects
# take turns, so that they do not die together again.
_suspects_turn = threading.Lock()


class Contents(NamedTuple):
    inputs: list[Input]
    rows: int
    failed: int


def contents_of(part: Path) -> Contents:
    try:
        inputs, rows, failed = json.loads(pq.read_metadata(part).metadata[FOOTER_KEY])
        return Contents([Input(*each) for each in inputs], rows, failed)
    except (KeyError, TypeError, ValueError) as error:
        raise ClusterError(
            part, "the part is damaged", "delete it to have it made again"
        ) from error


def make_part(job: Job, inputs: list[Input], workplace: Path, retries: int) -> Path:
    """Runs on a worker, perhaps more than once, and leaves the part in `workplace`."""
    if malrefine.__version__ != job.release:
        cause = f"a worker has version {malrefine.__version__}, and the driver {job.release}"
        raise ClusterError("malrefine", cause, "install the same one everywhere")
    if not workplace.is_dir():
        raise ClusterError(workplace, "a worker cannot see this folder", "use a shared file system")
    path = workplace / f"{uuid.uuid4().hex}.parquet"
    rows = failed = 0
    with path.open("wb") as file:
        with pq.ParquetWriter(file, job.schema(), compression="zstd") as writer:
            for group in _groups(_batches(job, inputs, workplace, retries)):
                writer.write_table(group)
                rows += len(group)
                failed += len(group) - group["error"].null_count
            writer.add_key_value_metadata({FOOTER_KEY: json.dumps(Contents(inputs, rows, failed))})
        file.flush()
        os.fsync(file.fileno())
    return path


def _groups(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _batches(
    job: Job, inputs: list[Input], workplace: Path, retries: int
) -> Iterator[pa.RecordBatch]:
    schema, deaths = job.schema(), journal.deaths(workplace)
    with journal.attempt(workplace) as note:
        for index, each in enumerate(inputs):
            with _suspects_turn if deaths[index] else nullcontext():
                note(index)
                rows = _rows(job, each, deaths[index], retries)
            yield pa.RecordBatch.from_pylist([_named(row, each.path) for row in rows], schema)


def _rows(job: Job, each: Input, deaths: int, retries: int) -> list[Row]:
    """At least one."""
    if deaths > retries:
        cause = f"{deaths} of {deaths} workers died while they read it"
        return [{"error": f"{cause}; try it alone, with more memory"}]
    if each.size == UNKNOWN:  # A FIFO or a device would block the worker for ever.
        return [{"error": "there is no regular file that can be read; check the path"}]
    try:
        return job.rows(each.path) or [{"error": "it holds no samples; check that it is the one"}]
    except (MemoryError, RuntimeError) as error:  # which is what a C++ exception becomes
        return [{"error": f"{error!r}; try it alone, with more memory"}]


def _named(row: Row, path: str) -> Row:
    return {**row, "input": _text(path), "path": _text(row.get("path", path))}


def _text(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
