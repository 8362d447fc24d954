"""Transformers for scikit-learn. Each gives one row for each sample, or raises."""

import os
import pathlib
from collections.abc import Buffer, Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from malrefine import _core
from malrefine._analysis import features
from malrefine._request import Path, Request, Result, Sample, Source, is_one
from malrefine._tables import npy
from malrefine.errors import UsageError
from malrefine.results import Features, Streams

type Space = Literal["full", "pca", "vae", "vae_mandelbrot", "vae_mandelbrot_flow", "flow_only"]


def _listed(samples: Iterable[Any]) -> list[Any]:
    if is_one(samples) or getattr(samples, "ndim", 1) != 1:
        raise UsageError("give a list, or one column, with an item for each sample")
    return list(samples)


def _check_count(rows: int, samples: int) -> None:
    if rows != samples:
        raise UsageError(f"{samples} inputs held {rows} samples; give one input for each sample")


class _OfSamples(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = tags.input_tags.string = True
        return tags


class Refiner(_OfSamples):
    """Samples to their opcode streams without junk, as texts for a vectoriser.

    Args:
        model: A refiner in place of the built-in one. `fit` reads it, so a pickle holds it.
        reads: Whether a sample is a `file`, as a path or bytes, or the text of a `stream`.
        threshold: Remove what is junk with a higher probability; by default the model's own.
        keep_padding: Keep a compiler's NOPs.
    """

    def __init__(
        self,
        model: Path | bytes | None = None,
        *,
        reads: Literal["file", "stream"] = "file",
        threshold: float | None = None,
        keep_padding: bool = False,
        jobs: int | None = None,
    ) -> None:
        self.model = model
        self.reads = reads
        self.threshold = threshold
        self.keep_padding = keep_padding
        self.jobs = jobs

    def fit(self, X: object = None, y: object = None) -> Self:
        model = self.model
        is_path = isinstance(model, str | os.PathLike)
        self.model_ = pathlib.Path(os.fsdecode(model)).read_bytes() if model and is_path else model
        return self

    def transform(self, X: Iterable[Source]) -> NDArray[np.object_]:
        samples = _listed(X)
        inputs: Buffer | list[Source] = samples
        if self.reads == "stream":
            lines = (f"{i}\t\t{' '.join(text.split())}\n" for i, text in enumerate(samples))
            inputs = "".join(lines).encode()
        elif self.reads != "file":
            raise UsageError("reads must be 'file' or 'stream'")
        request = Request().options({"model": getattr(self, "model_", self.model)})
        request.options({"threshold": self.threshold, "keep_padding": self.keep_padding})
        report = _core.run("refine", request.options({"jobs": self.jobs}).inputs(inputs), 3)
        Result(report, is_nothing=True)
        streams = Streams(report, has_one_input=False)
        _check_count(len(streams), len(samples))
        return np.array([stream.text for stream in streams], object)


class EmberFeatures(_OfSamples):
    """Files, as paths or bytes, to EMBER's vectors. An archive is one sample."""

    def __init__(
        self,
        version: Literal[2, 3] = 2,
        *,
        dialect: Literal["chars", "whole"] | None = None,
        jobs: int | None = None,
    ) -> None:
        self.version = version
        self.dialect = dialect
        self.jobs = jobs

    def fit(self, X: object = None, y: object = None) -> Self:
        return self

    def transform(self, X: Iterable[Source]) -> NDArray[np.float32]:
        samples = _listed(X)
        request = Request().options({"only_samples": True, "zips": "whole", **self.get_params()})
        report = _core.features(request.inputs(samples))
        Result(report, is_nothing=True)
        _check_count(len(report["matrix"]), len(samples))
        return Features(report, has_one_input=False).matrix

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(features(b"\0", version=self.version).columns, object)


class Representation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Rows of features to one of the audit's representations, which is fitted to all of them.

    Args:
        space: `full` only scales. Those with a flow need labels.
        latents: The size of the VAE and of PCA; by default it follows the width.
        epochs: Of the VAE.
        flow_epochs: Of PINNFlow.
        positive: The label of the class to detect.
    """

    def __init__(
        self,
        space: Space = "vae",
        *,
        latents: int | None = None,
        epochs: int | None = None,
        flow_epochs: int | None = None,
        positive: str | None = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.space = space
        self.latents = latents
        self.epochs = epochs
        self.flow_epochs = flow_epochs
        self.positive = positive
        self.seed = seed
        self.jobs = jobs

    def _rows(self, X: ArrayLike, reset: bool) -> NDArray[np.float32]:
        rows: NDArray[np.float32] = validate_data(
            self, X, reset=reset, dtype=np.float32, order="C", ensure_all_finite=False
        )
        return rows

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        from malrefine import _learning

        rows = self._rows(X, reset=True)
        labels = npy("labels", y) if y is not None and "flow" in self.space else None
        request = Request().options({"labels": labels, **self.get_params()})
        report = _learning.fit_representation(request.inputs(npy("table", rows)))
        Result(report)
        self.model_ = report["model"]
        self._n_features_out = self._points(rows[:1]).shape[1]
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        check_is_fitted(self)
        return self._points(self._rows(X, reset=False))

    def _points(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        from malrefine import _learning

        request = Request().options({"jobs": self.jobs}).inputs(Sample("<model>", self.model_))
        report = _learning.represent(request, rows)
        Result(report)
        return report["points"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
