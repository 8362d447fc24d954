"""What is done to each input, and the rows that come of it."""

import hashlib
import os
import warnings
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Literal

import pyarrow as pa

import malrefine

type Row = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    password: str = field(default="infected", repr=False)
    release: str = field(default=malrefine.__version__, init=False, repr=False)
    columns: ClassVar[dict[str, pa.DataType]]

    @abstractmethod
    def _rows(self, inputs: list[Any]) -> list[Row]: ...

    def rows(self, path: str) -> list[Row]:
        """One for each sample in the file, failed or not."""
        # Not `catch_warnings`, which is not safe among a worker's threads.
        warnings.filterwarnings("ignore", category=malrefine.InputWarning)
        return self._rows([path])

    def check(self) -> None:
        """Raises for a bad option or model, before any worker does."""
        with warnings.catch_warnings(action="ignore", category=malrefine.InputWarning):
            self._rows([b"MZ"])

    def schema(self) -> pa.Schema:
        return pa.schema(dict.fromkeys(("input", "path", "error"), pa.string()) | self.columns)

    def settings(self) -> dict[str, object]:
        """All that decides the rows. A model counts by its content, wherever it lies."""
        settings = {"job": type(self).__name__.lower(), **asdict(self)}
        settings["password"] = hashlib.sha256(os.fsencode(self.password)).hexdigest()
        if model := settings.get("model"):
            with open(model, "rb") as file:
                settings["model"] = hashlib.file_digest(file, "sha256").hexdigest()
        return settings


@dataclass(frozen=True, kw_only=True)
class _WithModel(Job):
    model: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.model is not None:  # Workers have working folders of their own.
            object.__setattr__(self, "model", os.path.abspath(self.model))


@dataclass(frozen=True, kw_only=True)
class Scan(_WithModel):
    """Prove which instructions are junk."""

    likely: bool = False
    calls: bool = False
    columns: ClassVar = {
        "sha256": pa.string(),
        "format": pa.string(),
        "arch": pa.string(),
        "packed": pa.bool_(),
        "instructions": pa.int64(),
        "proved": pa.int64(),
        "likely": pa.int64(),
        "json": pa.large_string(),
    }

    def _rows(self, inputs: list[Any]) -> list[Row]:
        found = malrefine.scan(
            inputs,
            likely=self.likely,
            model=self.model,
            calls=self.calls,
            password=self.password,
            jobs=1,
        )
        return [_scan_row(record, found.line(i)) for i, record in enumerate(found)]


@dataclass(frozen=True, kw_only=True)
class Refine(_WithModel):
    """Give opcode streams without their junk."""

    threshold: float | None = None
    keep_padding: bool = False
    columns: ClassVar = {"label": pa.string(), "opcodes": pa.large_string()}

    def _rows(self, inputs: list[Any]) -> list[Row]:
        streams = malrefine.refine(
            inputs,
            model=self.model,
            threshold=self.threshold,
            keep_padding=self.keep_padding,
            password=self.password,
            jobs=1,
        )
        rows = [{"path": each.id, "label": each.label, "opcodes": each.text} for each in streams]
        return rows + _failure_rows(streams.failures)


@dataclass(frozen=True, kw_only=True)
class Features(Job):
    """Extract EMBER's vectors."""

    version: Literal[2, 3] = 2
    dialect: Literal["chars", "whole"] | None = None
    columns: ClassVar = {
        "sha256": pa.string(),
        "damage": pa.string(),
        "features": pa.list_(pa.float32()),
    }

    def _rows(self, inputs: list[Any]) -> list[Row]:
        table = malrefine.features(
            inputs,
            version=self.version,
            dialect=self.dialect,
            only_samples=True,
            password=self.password,
            jobs=1,
        )
        cells = zip(table.paths, table.hashes, table.damage, table.matrix, strict=True)
        rows = [dict(zip(("path", *self.columns), row, strict=True)) for row in cells]
        return rows + _failure_rows(table.failures)


def _scan_row(record: Row, line: str) -> Row:
    if "error" in record:
        return record
    junk = {"proved": 0, "likely": 0}
    for finding in record["findings"]:
        if finding["kind"] != "padding":
            junk[finding["certainty"]] += len(finding["instructions"])
    return {**record, **junk, "json": line}


def _failure_rows(failures: list[malrefine.Error]) -> list[Row]:
    return [{"path": each.file, "error": f"{each.cause}; {each.remedy}"} for each in failures]
