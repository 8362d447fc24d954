"""The functions that need no libtorch."""

from typing import Unpack

from malrefine import _core
from malrefine._request import Inputs, Path, Request, Result, Source
from malrefine.options import Loading, Reading, Vectors
from malrefine.results import Cleaned, Features, Scan, Streams


def scan(
    inputs: Inputs,
    *,
    likely: bool = False,
    model: Source | None = None,
    calls: bool = False,
    context: int | None = None,
    **options: Unpack[Loading],
) -> Scan:
    """Finds the junk in executables.

    Args:
        likely: Add what the learned refiner takes for junk.
        model: With `likely`, a refiner in place of the built-in one.
        calls: List the calls to imports.
        context: Add a `listing`, with this many instructions around the junk.
    """
    own = {"likely": likely, "model": model, "calls": calls, "context": context}
    request = Request("--json").options({**own, **options}).inputs(inputs)
    return Scan(_core.run("scan", request, 1), request.has_one_input)


def clean(sample: Source, **options: Unpack[Loading]) -> Cleaned:
    """Gives a copy of one executable, with NOPs in place of its proved junk."""
    return Cleaned(_core.clean(Request().options(options).inputs([sample])))


def restore(cleaned: Source, undo: str, **options: Unpack[Reading]) -> memoryview:
    """Gives the original of a cleaned copy. `undo` is the text of its undo file."""
    report = _core.restore(Request().options(options).inputs([cleaned]), undo)
    Result(report)
    return report["data"].data


def clean_files(
    source: Source, output: Path, *, undo: Path | None = None, **options: Unpack[Loading]
) -> Result:
    """Writes cleaned copies of a file, a folder or an archive, and perhaps an undo file."""
    request = Request().options({"output": output, "undo": undo, **options}).inputs([source])
    report = _core.run("clean", request, 1)
    return Result(report, is_nothing=not report["messages"])


def restore_files(
    source: Source, output: Path, *, undo: Path, **options: Unpack[Reading]
) -> Result:
    """Writes the originals of what `clean_files` wrote."""
    request = Request().options({"output": output, "undo": undo, **options}).inputs([source])
    report = _core.run("restore", request, 1)
    return Result(report, is_nothing=not report["messages"])


def opcodes(
    inputs: Inputs,
    *,
    refined: bool = False,
    keep_padding: bool = False,
    as_bytes: bool = False,
    by_function: bool = False,
    **options: Unpack[Loading],
) -> Streams:
    """Gives the opcode streams of executables.

    Args:
        refined: Drop proved junk and padding, and put displaced code back.
        keep_padding: With `refined`, keep a compiler's NOPs.
        as_bytes: Give each instruction in hexadecimal, in place of its mnemonic.
        by_function: Give a stream for each function.
    """
    request = Request().options({"refined": refined, "keep_padding": keep_padding})
    request.options({"as_bytes": as_bytes, "by_function": by_function, **options}).inputs(inputs)
    return Streams(_core.run("opcodes", request, 3), request.has_one_input)


def refine(
    inputs: Inputs,
    *,
    model: Source | None = None,
    threshold: float | None = None,
    keep_padding: bool = False,
    **options: Unpack[Loading],
) -> Streams:
    """Gives the streams of executables, listings and opcode lists, without their junk.

    Args:
        model: A refiner in place of the built-in one.
        threshold: Remove what is junk with a higher probability; by default the model's own.
        keep_padding: Keep a compiler's NOPs.
    """
    own = {"model": model, "threshold": threshold, "keep_padding": keep_padding}
    request = Request().options({**own, **options}).inputs(inputs)
    return Streams(_core.run("refine", request, 3), request.has_one_input)


def features(
    inputs: Inputs, *, labels: Source | None = None, **options: Unpack[Vectors]
) -> Features:
    """Gives EMBER's vectors of samples and raw records, or the rows of feature tables.

    Args:
        labels: A table of labels.
    """
    request = Request().options({"labels": labels, **options}).inputs(inputs)
    return Features(_core.features(request), request.has_one_input)
