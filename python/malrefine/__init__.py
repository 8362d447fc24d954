"""Finds the junk instructions in x86 code, and measures how detectors stand up to them.

Each function runs the command of its name in this process. docs/python.md is the manual.
"""

from malrefine import _core
from malrefine._analysis import (
    clean,
    clean_files,
    features,
    opcodes,
    refine,
    restore,
    restore_files,
    scan,
)
from malrefine._experiments import audit, evaluate, predict, train_detector, train_refiner
from malrefine._request import Result, Sample
from malrefine.errors import Error, InputWarning, UsageError
from malrefine.results import (
    Audit,
    Cleaned,
    Evaluation,
    Features,
    Predictions,
    Scan,
    Stream,
    Streams,
    Trained,
)

__version__ = _core.version

__all__ = [
    "Audit",
    "Cleaned",
    "Error",
    "Evaluation",
    "Features",
    "InputWarning",
    "Predictions",
    "Result",
    "Sample",
    "Scan",
    "Stream",
    "Streams",
    "Trained",
    "UsageError",
    "audit",
    "clean",
    "clean_files",
    "evaluate",
    "features",
    "opcodes",
    "predict",
    "refine",
    "restore",
    "restore_files",
    "scan",
    "train_detector",
    "train_refiner",
]
