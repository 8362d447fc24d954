"""The commands that need libtorch. As those of `_core`, but they also raise what a function did."""

from collections.abc import Callable
from typing import Any, type_check_only

import numpy as np
from numpy.typing import NDArray

from malrefine._request import Column, Report, Request

type _Function = Callable[[Any], NDArray[np.float64]] | None

@type_check_only
class PredictReport(Report):
    ids: Column
    scores: NDArray[np.float64]
    verdicts: Column
    refined_scores: NDArray[np.float64]
    refined_verdicts: Column
    shares: dict[str, NDArray[np.float64]]

@type_check_only
class ExperimentReport(Report):
    results: Column

@type_check_only
class ModelReport(Report):
    model: bytes

@type_check_only
class PointsReport(Report):
    points: NDArray[np.float32]

def train(request: Request, /) -> Report: ...
def predict(request: Request, function: _Function, reads_features: bool, /) -> PredictReport: ...
def evaluate(request: Request, function: _Function, /) -> ExperimentReport: ...
def audit(request: Request, function: _Function, /) -> ExperimentReport: ...
def fit_representation(request: Request, /) -> ModelReport: ...
def represent(request: Request, rows: NDArray[np.float32], /) -> PointsReport: ...
