"""The keywords that several functions share. Each is the command's option of that name, with `_`
for `-`; None leaves it at its default."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from malrefine._request import Path, Source


class Reading(TypedDict, total=False):
    jobs: int | None
    password: str | None


class Loading(Reading, total=False):
    raw: Literal["x86", "x64"] | None
    base: int | None
    entries: Sequence[int]


class _Vectors(TypedDict, total=False):
    version: Literal[2, 3] | None
    dialect: Literal["chars", "whole"] | None
    label: str | None
    zips: Literal["open", "whole"] | None
    only_samples: bool


class Vectors(Reading, _Vectors):
    pass


class Training(Loading, total=False):
    max_length: int | None
    epochs: int | None
    seed: int | None
    refined: bool


class DetectorTraining(Training, _Vectors, total=False):
    whole_files: bool
    trees: int | None
    leaves: int | None
    learning_rate: float | None


class RefinerTraining(Training, total=False):
    max_real_removed: float | None
    memory: int | None
    beta: float | None


class Predicting(Loading, _Vectors, total=False):
    vocabulary: Source | None
    command: str | None
    refiner: Source | None
    positive: str | None
    threshold: float | None
    max_length: int | None


class Evaluating(RefinerTraining, total=False):
    labels: Source | None
    positive: Sequence[str] | None
    detectors: Sequence[Literal["cnn", "malconv", "tcn", "malign"]]
    vocabulary: Source | None
    command: str | None
    refiner: Source | None
    splits: int | None
    attacks: Sequence[Literal["srl", "greedy", "unseen", "random", "split"]]
    budgets: Sequence[float]
    queries: int | None
    skip: Sequence[Literal["paper", "adversarial_training"]]
    on_validation: bool
    threshold: float | None


class Auditing(Vectors, total=False):
    threshold: float | None
    pair_map: Source | None
    intensities: Sequence[float]
    fail_under: float | None
    baseline: Path | None
    fitted: Path | None
    opcodes: bool
    junk: float | None
    refiner: Source | None
    positive: str | None
    seed: int | None
    latents: int | None
    epochs: int | None
    flow_epochs: int | None
    gaussian: float | None
    dropout: float | None
    injection: float | None
    centroid: float | None
    histogram: float | None
    max_length: int | None
