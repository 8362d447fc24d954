"""Python's arguments as the words of a command, and the report that comes back."""

import os
import warnings
from collections.abc import Buffer, Iterable, Mapping
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from malrefine.errors import Error, InputWarning, UsageError


class Sample(NamedTuple):
    """A file in memory, with the name that results give it."""

    name: str
    data: Buffer


type Path = str | os.PathLike[str]
type Source = Path | Buffer | Sample
type Inputs = Source | Iterable[Source]
type Column = tuple[NDArray[np.uint8], NDArray[np.int64]]

_SPELLINGS = {"entries": "entry", "as_bytes": "bytes", "only_samples": "samples"}
_FILE_OPTIONS = ("model", "refiner", "vocabulary", "labels", "pair_map")


class Report(TypedDict):
    wrong_usage: str
    gate_failed: bool
    fields: list[Column]
    messages: list[tuple[str, str]]
    failures: list[tuple[str, str, str, bool]]


def is_one(inputs: object) -> bool:
    is_list = isinstance(inputs, np.ndarray) and inputs.dtype != np.uint8
    return isinstance(inputs, str | os.PathLike | Sample | Buffer) and not is_list


def _unlike_a_list(path: str) -> str:
    """The parser of options would take `[a,b]` for two paths."""
    return f"./{path}" if path[:1] == "[" and path[-1:] == "]" else path


class Request:
    """Nothing here is a shell's: each word reaches the parser of options as it is."""

    def __init__(self, *words: str) -> None:
        self.words = [word.encode() for word in words]
        self.files: dict[bytes, NDArray[np.uint8]] = {}
        self.jobs: int | None = None
        self.has_one_input = False

    def add(self, *words: Path) -> None:
        encoded = [os.fsencode(word) for word in words]
        if any(b"\0" in word for word in encoded):
            raise UsageError("a path or an option has a NUL character in it")
        self.words += encoded

    def lend(self, source: object, name: str) -> Path:
        """The path under which the command reads the source."""
        if isinstance(source, str | os.PathLike):
            return _unlike_a_list(os.fspath(source))
        name, data = source if isinstance(source, Sample) else (name, source)
        name = _unlike_a_list(name)
        if not isinstance(data, Buffer):
            raise TypeError(f"expected a path or bytes, not {type(data).__name__}")
        if os.fsencode(name) in self.files or os.path.isdir(name):
            raise UsageError(f"another sample or a folder has the name {name!r}; choose another")
        self.files[os.fsencode(name)] = np.frombuffer(data, np.uint8)
        return name

    def options(self, options: Mapping[str, object]) -> "Request":
        for key, value in options.items():
            if value is None or value is False:
                continue
            if key != "jobs":
                self._option(key, value)
            elif isinstance(value, int | np.integer) and value > 0:
                self.jobs = int(value)
            else:
                raise UsageError("jobs must be 1 or more, or None for one thread on each core")
        return self

    def _option(self, key: str, value: object) -> None:
        word = "--" + _SPELLINGS.get(key, key).replace("_", "-")
        if value is True:
            self.add(word)
        elif key in _FILE_OPTIONS:
            self.add(word, self.lend(value, f"<{key}>"))
        elif isinstance(value, str | os.PathLike):
            self.add(word, value)
        elif isinstance(value, Iterable):
            for item in value:
                self._option(key, item)
        else:
            self.add(word, f"{value:#x}" if key in ("base", "entries") else str(value))

    def inputs(self, inputs: object) -> "Request":
        """These come last."""
        self.has_one_input = is_one(inputs) or not isinstance(inputs, Iterable)
        sources = inputs if isinstance(inputs, Iterable) and not self.has_one_input else [inputs]
        self.add("--", *(self.lend(source, f"<bytes {i}>") for i, source in enumerate(sources)))
        return self


class Result:
    """What every call gives.

    Attributes:
        failures: The inputs that were left out.
        messages: The command's other remarks, each after the name that it is about.
    """

    def __init__(self, report: Report, *, is_nothing: bool = False) -> None:
        if report["wrong_usage"]:
            raise UsageError(report["wrong_usage"])
        self.messages = report["messages"]
        fatal_first = sorted(report["failures"], key=lambda failure: not failure[3])
        self.failures = [Error(file, cause, remedy) for file, cause, remedy, _ in fatal_first]
        if not self.failures:
            return
        first, *others = self.failures
        more = f"{len(others)} more failed" if others else ""
        if is_nothing or fatal_first[0][3]:
            first.others = others
            if more:
                first.add_note(f"{more}: see `others`")
            raise first
        warnings.warn(
            f"{first} ({more or 'it was left out'}: see `failures`)",
            InputWarning,
            skip_file_prefixes=(os.path.dirname(__file__),),
        )
