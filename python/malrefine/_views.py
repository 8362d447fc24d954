"""Ways to look at what the native modules made. Text stays in their memory until it is read."""

import html
import itertools
from abc import abstractmethod
from collections.abc import Buffer, Iterator, Sequence
from typing import TYPE_CHECKING, overload

from malrefine import _core
from malrefine._request import Column, Request, Result, Sample

if TYPE_CHECKING:
    import pyarrow

_ROWS_SHOWN, _CELL_LENGTH = 10, 80


class Lazy[T](Sequence[T]):
    """A sequence that makes each item when it is asked for."""

    @abstractmethod
    def _item(self, index: int) -> T: ...

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        places = range(len(self))[index]
        return list(map(self._item, places)) if isinstance(places, range) else self._item(places)

    def __iter__(self) -> Iterator[T]:
        return map(self._item, range(len(self)))


class Texts(Lazy[str]):
    def __init__(self, column: Column) -> None:
        self._bytes, self._offsets = column

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def _item(self, index: int) -> str:
        text = self._bytes[self._offsets[index] : self._offsets[index + 1]]
        return str(text.data, "utf-8", "surrogateescape")

    def to_arrow(self) -> "pyarrow.LargeStringArray":
        import pyarrow

        buffers = map(pyarrow.py_buffer, (self._offsets, self._bytes))
        return pyarrow.LargeStringArray.from_buffers(len(self), *buffers)


def page(results: Buffer) -> str:
    report = _core.page(Request().inputs(Sample("<results>", results)))
    Result(report)
    return report["html"]


def framed(document: str) -> str:
    """The page's scripts run, but cannot reach the notebook."""
    return (
        '<iframe sandbox="allow-scripts allow-downloads" style="width:100%;height:720px;border:0" '
        f'srcdoc="{html.escape(document)}"></iframe>'
    )


def table_html(caption: str, titles: Sequence[str], rows: Iterator[Sequence[object]]) -> str:
    """The first rows."""

    def row_html(tag: str, cells: Sequence[object]) -> str:
        texts = (str(cell).encode(errors="backslashreplace").decode() for cell in cells)
        cut = (text if len(text) <= _CELL_LENGTH else text[:_CELL_LENGTH] + "…" for text in texts)
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in cut) + "</tr>"

    body = "".join(row_html("td", row) for row in itertools.islice(rows, _ROWS_SHOWN))
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(caption)}</caption>'
        f"{row_html('th', titles)}{body}</table>"
    )
