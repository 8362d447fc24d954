"""The commands that need no libtorch. Each function releases the GIL, and raises only what Ctrl-C
raised: the report says what failed."""

from typing import Literal, type_check_only

import numpy as np
from numpy.typing import NDArray

from malrefine._request import Column, Report, Request

version: str

@type_check_only
class DataReport(Report):
    data: NDArray[np.uint8]

@type_check_only
class CleanReport(DataReport):
    undo: str
    instructions: int
    voids_signature: bool

@type_check_only
class FeaturesReport(Report):
    matrix: NDArray[np.float32]
    columns: Column
    paths: Column
    hashes: Column
    labels: Column
    damage: Column
    version: Literal[2, 3] | None
    dialect: Literal["chars", "whole"] | None

@type_check_only
class PageReport(Report):
    html: str

def run(
    command: Literal["scan", "opcodes", "refine", "clean", "restore"],
    request: Request,
    fields: int,
    /,
) -> Report: ...
def clean(request: Request, /) -> CleanReport: ...
def restore(request: Request, undo: str, /) -> DataReport: ...
def features(request: Request, /) -> FeaturesReport: ...
def page(request: Request, /) -> PageReport: ...
