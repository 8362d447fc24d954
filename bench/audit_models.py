"""The fitted models of the baseline in audit_python.py, and how it applies them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import lightgbm
import numpy as np
from sklearn.decomposition import PCA

from bench.flow_torch import Flow, escape_features, flow_features
from bench.probes_numpy import Floats, Indices, Probes

FOLDS, PIECE = 3, 4096

type Points = dict[str, Floats]
type Margins = dict[str, np.ndarray]


def pieces(rows: Indices) -> list[Indices]:
    return [rows[first : first + PIECE] for first in range(0, len(rows), PIECE)]


def boosted(rows: Floats, labels: np.ndarray) -> lightgbm.Booster:
    return lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(rows, labels))


def margins(booster: lightgbm.Booster, rows: Floats) -> np.ndarray:
    return np.asarray(booster.predict(rows, raw_score=True))


@dataclass
class Head:
    """Three cross-fitted flows, and the two detectors that read their features."""

    flows: list[Flow]
    boosters: dict[str, lightgbm.Booster] = field(default_factory=dict)

    def extend(self, points: Points) -> Points:
        z = points["vae"]
        features = np.empty((len(z), 6), np.float32)
        for fold, flow in enumerate(self.flows[: len(z)]):
            features[fold::FOLDS] = flow_features(flow, np.ascontiguousarray(z[fold::FOLDS]))
        both = np.hstack([points["vae_mandelbrot"], features])
        return {"vae_mandelbrot_flow": both, "flow_only": features}

    def judge(self, points: Points) -> Margins:
        return {name: margins(booster, points[name]) for name, booster in self.boosters.items()}


class Models:
    probes: Probes
    pca: PCA
    encode: Callable[[Floats], Floats]
    escape: tuple[Floats, Floats]

    def __init__(self) -> None:
        self.boosters: dict[str, lightgbm.Booster] = {}
        self.heads: dict[str, Head] = {}  # By the probe that they never saw.

    def embed(self, scaled: Floats) -> Points:
        z = self.encode(scaled)
        return {
            "full": scaled,
            "pca": self.pca.transform(scaled),
            "vae": z,
            "vae_mandelbrot": np.hstack([z, escape_features(z, *self.escape)]),
        }

    def points(self, scaled: Floats) -> Points:
        points = self.embed(scaled)
        return points | self.heads[""].extend(points)

    def judge(self, points: Points) -> Margins:
        own = {name: margins(booster, points[name]) for name, booster in self.boosters.items()}
        return own | self.heads[""].judge(points)
