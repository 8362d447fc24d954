"""Tables in memory, as the files that the commands read."""

import io
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from malrefine._request import Inputs, Sample, is_one
from malrefine.results import Features


@runtime_checkable
class ArrowStream(Protocol):
    """A table of pyarrow, pandas or Polars."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type Table = Features | NDArray[np.number[Any]] | ArrowStream
type Data = Inputs | Table


def is_table(data: object) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim == 2
    return isinstance(data, Features | ArrowStream) and getattr(data, "ndim", 2) == 2


def npy(name: str, array: ArrayLike) -> Sample:
    values = np.asarray(array)
    file = io.BytesIO()
    np.save(file, values.astype(str) if values.dtype == object else values)
    return Sample(f"<{name}>.npy", file.getbuffer())


def _parquet(table: object) -> Sample:
    import pyarrow.parquet

    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(table), file, compression="none")
    return Sample("<table>.parquet", file.getvalue())


def readable(data: object) -> object:
    if not is_table(data):
        return data
    if isinstance(data, Features):
        return npy("table", data.matrix)
    return npy("table", data) if isinstance(data, np.ndarray) else _parquet(data)


def readable_labels(data: object, labels: Any) -> object:
    """`labels` is None, a table of labels, or one for each row."""
    if labels is None and isinstance(data, Features) and any(data.labels):
        labels = data.labels
    is_file = is_one(labels) and not isinstance(labels, np.ndarray)
    return labels if labels is None or is_file else npy("labels", labels)
