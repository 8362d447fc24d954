"""What the functions return. Arrays are the library's own memory, and so are Arrow's columns."""

import json
import pathlib
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from malrefine._request import Report, Result
from malrefine._views import Lazy, Texts, framed, page, table_html

if TYPE_CHECKING:
    import pyarrow

    from malrefine._core import CleanReport, FeaturesReport
    from malrefine._learning import ExperimentReport, PredictReport

type Json = dict[str, Any]


class Scan(Result, Lazy[Json]):
    """A record for each input, as `scan --json` prints it. It is parsed each time it is read."""

    def __init__(self, report: Report, has_one_input: bool) -> None:
        self._lines = Texts(report["fields"][0])
        super().__init__(report, is_nothing=has_one_input and len(self) == len(report["failures"]))

    def __len__(self) -> int:
        return len(self._lines)

    def _item(self, index: int) -> Json:
        record: Json = json.loads(self.line(index))
        return record

    def line(self, index: int) -> str:
        """The record as JSON."""
        return self._lines[index]

    def to_arrow(self) -> "pyarrow.Table":
        """One column, `json`."""
        import pyarrow

        return pyarrow.table({"json": self._lines.to_arrow()})

    def page(self) -> str:
        """The HTML report."""
        return page("\n".join(self._lines).encode())

    def __repr__(self) -> str:
        return f"<Scan of {len(self)}, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return framed(self.page())


class Stream(NamedTuple):
    id: str
    label: str
    text: str  # the words, with spaces between them


class Streams(Result, Lazy[Stream]):
    """An opcode stream for each sample."""

    def __init__(self, report: Report, has_one_input: bool) -> None:
        self._fields = [Texts(field) for field in report["fields"]]
        super().__init__(report, is_nothing=has_one_input and len(self) == 0)

    def __len__(self) -> int:
        return len(self._fields[0])

    def _item(self, index: int) -> Stream:
        return Stream(*(field[index] for field in self._fields))

    def to_arrow(self) -> "pyarrow.Table":
        """The columns `id`, `label` and `text`."""
        import pyarrow

        return pyarrow.table([field.to_arrow() for field in self._fields], list(Stream._fields))

    def __repr__(self) -> str:
        return f"<Streams of {len(self)}, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return table_html(repr(self)[1:-1], Stream._fields, iter(self))


class Cleaned(Result):
    """A copy with NOPs in place of proved junk.

    Attributes:
        data: Its bytes.
        undo: What `restore` needs: the text of an undo file.
        instructions: How many were replaced.
        voids_signature: Whether the original was signed, and the copy differs.
    """

    def __init__(self, report: "CleanReport") -> None:
        super().__init__(report)
        self.data = report["data"].data
        self.undo = report["undo"]
        self.instructions = report["instructions"]
        self.voids_signature = report["voids_signature"]

    def __repr__(self) -> str:
        return f"<Cleaned: {len(self.data)} bytes, {self.instructions} instructions replaced>"


class Features(Result):
    """A row of numbers for each sample. Each list has a text for each row, which may be empty.

    Attributes:
        matrix: Read-only, as it may be a mapped file.
        version: EMBER's, if the columns are.
        dialect: Of version 2, where it can be told.
    """

    def __init__(self, report: "FeaturesReport", has_one_input: bool) -> None:
        super().__init__(report, is_nothing=has_one_input and len(report["matrix"]) == 0)
        self.matrix = report["matrix"]
        self.version = report["version"]
        self.dialect = report["dialect"]
        self._columns = Texts(report["columns"])
        self._texts = {
            "path": Texts(report["paths"]),
            "sha256": Texts(report["hashes"]),
            "label": Texts(report["labels"]),
            "damage": Texts(report["damage"]),
        }

    def __len__(self) -> int:
        return len(self.matrix)

    @cached_property
    def columns(self) -> list[str]:
        return list(self._columns)

    @cached_property
    def paths(self) -> list[str]:
        return list(self._texts["path"])

    @cached_property
    def hashes(self) -> list[str]:
        return list(self._texts["sha256"])

    @cached_property
    def labels(self) -> list[str]:
        return list(self._texts["label"])

    @cached_property
    def damage(self) -> list[str]:
        """What is wrong with each PE file."""
        return list(self._texts["damage"])

    def to_arrow(self, *, wide: bool = False) -> "pyarrow.Table":
        """The columns `path`, `sha256`, `label` and `damage`, and each row as a list in `features`.

        Args:
            wide: Give each feature a named column instead, which takes a copy.
        """
        import pyarrow

        names, arrays = list(self._texts), [texts.to_arrow() for texts in self._texts.values()]
        if wide:
            names += self.columns
            arrays += map(pyarrow.array, self.matrix.T.copy())
        else:
            names.append("features")
            values = pyarrow.array(self.matrix.reshape(-1))
            arrays.append(pyarrow.FixedSizeListArray.from_arrays(values, self.matrix.shape[1]))
        metadata = {"ember_dialect": self.dialect} if self.dialect else None
        return pyarrow.table(arrays, names, metadata=metadata)

    def __repr__(self) -> str:
        rows, columns = self.matrix.shape
        return f"<Features: {rows} x {columns}, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        rows = zip(*self._texts.values(), strict=True)
        return table_html(repr(self)[1:-1], list(self._texts), rows)


class Trained(Result):
    """A model that was written. It can be given wherever its path can."""

    def __init__(self, report: Report, path: pathlib.Path) -> None:
        super().__init__(report)
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Trained: {str(self.path)!r}, {self.messages[-1][1]}>"


class Predictions(Result):
    """A score for each sample that could be scored.

    Attributes:
        scores: The probability of the positive class, or without one, of the likeliest class.
        refined_scores: The same after refinement; empty unless that was asked for.
        shares: With `explain`, the `base` and each block's share of the log-odds.
    """

    def __init__(self, report: "PredictReport", has_one_input: bool) -> None:
        super().__init__(report, is_nothing=has_one_input and len(report["scores"]) == 0)
        self.scores = report["scores"]
        self.refined_scores = report["refined_scores"]
        self.shares = report["shares"]
        self._ids = Texts(report["ids"])
        self._verdicts = Texts(report["verdicts"])
        self._refined_verdicts = Texts(report["refined_verdicts"])

    def __len__(self) -> int:
        return len(self.scores)

    @cached_property
    def ids(self) -> list[str]:
        return list(self._ids)

    @cached_property
    def verdicts(self) -> list[str]:
        """`flagged` or `passed`; or without a positive class, the name of the likeliest."""
        return list(self._verdicts)

    @cached_property
    def refined_verdicts(self) -> list[str]:
        return list(self._refined_verdicts)

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"id": self._ids, "score": self.scores, "verdict": self._verdicts}
        if len(self.refined_scores) > 0:
            columns["refined_score"] = self.refined_scores
            columns["refined_verdict"] = self._refined_verdicts
        return columns | {f"share.{block}": shares for block, shares in self.shares.items()}

    def to_arrow(self) -> "pyarrow.Table":
        """`id`, `score` and `verdict`; perhaps `refined_` ones, and `share.BLOCK`."""
        import pyarrow

        columns = self._columns()
        arrays = [c.to_arrow() if isinstance(c, Texts) else c for c in columns.values()]
        return pyarrow.table(arrays, list(columns))

    def __repr__(self) -> str:
        return f"<Predictions of {len(self)}, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        columns = self._columns()
        return table_html(repr(self)[1:-1], list(columns), zip(*columns.values(), strict=True))


class Experiment(Result):
    """An evaluation or an audit. Its `str` is the tables that the command prints.

    Attributes:
        folder: Where its files are.
    """

    def __init__(self, report: "ExperimentReport", folder: pathlib.Path) -> None:
        super().__init__(report)
        self.folder = folder
        self._lines = Texts(report["fields"][0])
        self._results = Texts(report["results"])

    @cached_property
    def results(self) -> Json:
        """The content of results.json."""
        results: Json = json.loads(self._results[0])
        return results

    def page(self) -> str:
        """The HTML report."""
        return page(self._results[0].encode())

    def __str__(self) -> str:
        return "\n".join(self._lines)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: in {str(self.folder)!r}, {len(self.failures)} failed>"

    def _repr_html_(self) -> str:
        return framed(self.page())


class Evaluation(Experiment):
    @cached_property
    def by_class(self) -> dict[str, Json]:
        """The results for each positive class."""
        return {results["positive"]: results for results in map(json.loads, self._results)}


class Audit(Experiment):
    """`passed` is false if an F1 is below `fail_under`."""

    def __init__(self, report: "ExperimentReport", folder: pathlib.Path) -> None:
        super().__init__(report, folder)
        self.passed = not report["gate_failed"]

    def to_arrow(self) -> "pyarrow.Table":
        """A row for each sample, read from samples.parquet."""
        import pyarrow.parquet

        return pyarrow.parquet.read_table(self.folder / "samples.parquet")
