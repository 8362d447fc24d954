"""The functions that need libtorch, which is loaded when the first of them is called."""

import pathlib
from collections.abc import Callable, Sequence
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from malrefine._request import Inputs, Path, Request, Sample, Source
from malrefine._tables import Data, is_table, readable, readable_labels
from malrefine.options import Auditing, DetectorTraining, Evaluating, Predicting, RefinerTraining
from malrefine.results import Audit, Evaluation, Predictions, Trained

# Each gives the probability that a sample is malicious, or both columns of a `predict_proba`.
type StreamDetector = Callable[[list[str]], ArrayLike]
type FeatureDetector = Callable[[NDArray[np.float32]], ArrayLike]


def _add_model(request: Request, model: object) -> Callable[[Any], NDArray[np.float64]] | None:
    """Gives the function for the native module to call, if the model is one."""
    if not callable(model):
        request.options({"model": model})
        return None
    request.options({"model": Sample("<function>", b"")})

    def scores(samples: Any) -> NDArray[np.float64]:
        values = np.asarray(model(samples), np.float64)
        return np.array(values[:, 1] if values.shape[1:] == (2,) else values).reshape(-1)

    return scores


def train_detector(
    data: Data,
    output: Path,
    *,
    arch: Literal["cnn", "malconv", "tcn", "malign", "lightgbm"] | None = None,
    labels: Source | ArrayLike | None = None,
    positive: str | None = None,
    **options: Unpack[DetectorTraining],
) -> Trained:
    """Trains a detector on labelled samples, and writes it to `output`.

    Args:
        arch: By default `lightgbm` for a table in memory, and else `cnn`.
        labels: A table of labels, or one for each row of a table.
        positive: Set this class against all the others.
    """
    from malrefine import _learning

    request = Request("detector").options({"output": output, "positive": positive, **options})
    request.options({"arch": arch or ("lightgbm" if is_table(data) else None)})
    request.options({"labels": readable_labels(data, labels)}).inputs(readable(data))
    return Trained(_learning.train(request), pathlib.Path(output))


def train_refiner(
    data: Inputs,
    output: Path,
    *,
    policy: Literal["lookahead", "paper"] | None = None,
    labels: Source | None = None,
    positive: str | None = None,
    **options: Unpack[RefinerTraining],
) -> Trained:
    """Trains a refiner on samples without junk, and writes it to `output`."""
    from malrefine import _learning

    own = {"output": output, "policy": policy, "labels": labels, "positive": positive}
    request = Request("refiner").options({**own, **options}).inputs(data)
    return Trained(_learning.train(request), pathlib.Path(output))


def predict(
    inputs: Data,
    model: Source | StreamDetector | FeatureDetector | None = None,
    *,
    reads: Literal["streams", "features"] | None = None,
    refine: bool = False,
    explain: bool = False,
    **options: Unpack[Predicting],
) -> Predictions:
    """Scores samples, or the rows of tables.

    Args:
        model: A model file, or a function.
        reads: What the function takes. By default features for a table in memory, else streams.
        refine: Also score each sample once its junk is removed.
        explain: Give each block of features its share of the score.
    """
    from malrefine import _learning

    request = Request()
    function = _add_model(request, model)
    request.options({"refine": refine, "explain": explain, **options}).inputs(readable(inputs))
    reads_features = reads == "features" if reads else is_table(inputs)
    return Predictions(_learning.predict(request, function, reads_features), request.has_one_input)


def evaluate(
    data: Inputs,
    output: Path,
    *,
    model: Source | StreamDetector | None = None,
    **options: Unpack[Evaluating],
) -> Evaluation:
    """Measures how junk fools detectors, and how much refinement recovers.

    Args:
        output: The folder for the results and the models.
        model: Your own detector: a model file, or a function of streams.
    """
    from malrefine import _learning

    request = Request()
    function = _add_model(request, model)
    request.options({"output": output, **options}).inputs(data)
    return Evaluation(_learning.evaluate(request, function), pathlib.Path(output))


def audit(
    data: Data,
    output: Path,
    *,
    model: Source | FeatureDetector | None = None,
    labels: Source | ArrayLike | None = None,
    pairs: Sequence[Path] = (),
    **options: Unpack[Auditing],
) -> Audit:
    """Measures how far a detector moves when its samples are perturbed.

    Args:
        output: The folder for the results and the models.
        model: Your own detector: a model file, or a function of rows.
        labels: A table of labels, or one for each row of a table.
        pairs: The same samples when clean, perturbed, and perhaps refined.
    """
    from malrefine import _learning

    request = Request()
    function = _add_model(request, model)
    if pairs:
        request.add("--pairs", *pairs)
    request.options({"output": output, "labels": readable_labels(data, labels), **options})
    return Audit(_learning.audit(request.inputs(readable(data)), function), pathlib.Path(output))
