"""The audit's scaler, probes and box counting in NumPy, as a baseline for its speed.

The definitions are malrefine's, but the random draws are not. The probes take a batch of rows, and
the caller gives the last three malicious rows only.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.intp]

SIZES = {"gaussian": 0.1, "dropout": 0.05, "injection": 0.01, "centroid": 0.25, "histogram": 0.5}
HISTOGRAMS = {2381: (0, 256), 2568: (7, 263)}  # Their first columns, by EMBER's width.
BINS, DONORS, BOUND = 256, 1000, 1000
PIECE = 256  # Rows that are worked on at once, so that they stay in the cache.


def signed_log(raw: Floats, out: Floats | None = None) -> Floats:
    logs: Floats = np.abs(raw, out=out)
    np.log1p(logs, out=logs)
    np.copysign(logs, raw, out=logs)
    return logs


class Scaler:
    """Signed log1p, then standardised. Cells that are not finite cost nothing unless they occur."""

    def __init__(self, raw: Floats) -> None:
        width = raw.shape[1]
        counts, sums, squares = np.zeros((3, width))
        self.least = np.full(width, np.nan, np.float32)
        self.most = self.least.copy()
        for start in range(0, len(raw), PIECE):
            logs = signed_log(raw[start : start + PIECE])
            missing = ~np.isfinite(logs)
            counts += len(logs)
            if has_missing := missing.any():
                counts -= missing.sum(axis=0)
                logs[missing] = np.nan
            self.least = np.fmin(self.least, np.fmin.reduce(logs))
            self.most = np.fmax(self.most, np.fmax.reduce(logs))
            if has_missing:
                logs[missing] = 0
            wide = logs.astype(np.float64)
            sums += wide.sum(axis=0)
            squares += np.einsum("ij,ij->j", wide, wide)
        self.least, self.most = np.nan_to_num(self.least), np.nan_to_num(self.most)
        means = sums / np.maximum(counts, 1)
        variances = squares / np.maximum(counts, 1) - means**2
        self.varies = (self.least < self.most) & (variances > 0)
        self.means = means.astype(np.float32)
        self.units = np.sqrt(np.where(self.varies, variances, 1)).astype(np.float32)

    def scale(self, raw: Floats, columns: slice = slice(None)) -> Floats:
        scaled = np.empty_like(raw)
        for start in range(0, len(raw), PIECE):
            logs = signed_log(raw[start : start + PIECE], scaled[start : start + PIECE])
            if not np.isfinite(logs).all():
                np.copyto(logs, self.most[columns], where=logs == np.inf)
                np.copyto(logs, self.least[columns], where=logs == -np.inf)
                np.copyto(logs, self.means[columns], where=np.isnan(logs))
            logs -= self.means[columns]
            logs /= self.units[columns]
            logs.clip(-BOUND, BOUND, out=logs)
        return scaled

    def unscale(self, scaled: Floats) -> Floats:
        logs = scaled * self.units + self.means
        raw: Floats = np.copysign(np.expm1(np.minimum(np.abs(logs), 88.72)), logs)
        return raw


class Probes:
    def __init__(self, scaler: Scaler, benign: Floats, seed: int) -> None:
        """`benign` holds the raw benign training rows."""
        self.scaler = scaler
        scaled = scaler.scale(benign)
        self.mean = scaled.mean(axis=0, dtype=np.float64).astype(np.float32)
        self.donors = scaled[np.random.default_rng(seed).permutation(len(scaled))[:DONORS]]
        self.zeros = scaler.scale(np.zeros((1, benign.shape[1]), np.float32))[0]
        self.histograms = HISTOGRAMS.get(benign.shape[1], ())
        self.names = [name for name in SIZES if name != "histogram" or self.histograms]

    def apply(self, name: str, t: float, raw: Floats, scaled: Floats, seed: int) -> Floats:
        """The perturbed rows, scaled. With one seed, a stronger probe extends a weaker one."""
        random = np.random.Generator(np.random.SFC64(seed))
        size = np.float32(t * SIZES[name])
        if name in ("gaussian", "centroid"):
            step: Floats
            if name == "gaussian":
                step = random.standard_normal(raw.shape, np.float32)
                step *= self.scaler.varies * size
            else:
                step = self.mean - scaled
                step *= size
            step *= np.isfinite(raw)
            step += scaled
            return step
        out = scaled.copy()
        if name == "dropout":
            rows, columns = chosen(raw.shape, SIZES[name], t, random)
            present = np.abs(raw[rows, columns]) > 0
            out[rows[present], columns[present]] = self.zeros[columns[present]]
        elif name == "injection":
            donors = random.integers(len(self.donors), size=len(raw))
            rows, columns = chosen(raw.shape, SIZES[name], t, random)
            out[rows, columns] = self.donors[donors[rows], columns]
        else:
            for first in self.histograms:
                block = slice(first, first + BINS)
                out[:, block] = self.scaler.scale(smoothed(raw[:, block], size), block)
        return out


def chosen(
    shape: tuple[int, ...], share: float, t: float, random: np.random.Generator
) -> tuple[Indices, Indices]:
    """The row and column of each cell that is taken, found by skipping from one to the next."""
    cells = shape[0] * shape[1]
    enough = int(cells * share + 8 * (cells * share) ** 0.5 + 8)
    places = random.geometric(share, enough).cumsum() - 1
    rows, columns = np.divmod(places[(places < cells) & (random.random(enough) < t)], shape[1])
    return rows, columns


def smoothed(counts: Floats, weight: np.float32) -> Floats:
    mixed: Floats = counts + weight * (uniform_filter1d(counts, 5, mode="nearest") - counts)
    with np.errstate(invalid="ignore", divide="ignore"):
        factors = counts.sum(axis=1, keepdims=True) / mixed.sum(axis=1, keepdims=True)
        return np.where(np.isfinite(factors) & (factors > 0), mixed * factors, counts)


@dataclass(frozen=True)
class BoxCount:
    dimension: float
    r_squared: float


def fitted_tightly(points: Floats) -> Doubles:
    """The distinct points, a row for each axis, turned to a small bounding box at the origin."""
    cloud = np.unique(points, axis=0).astype(np.float64)
    cloud -= cloud.mean(axis=0)
    axes: Doubles = np.linalg.eigh(cloud.T @ cloud)[1].T[::-1] @ cloud.T
    angles = np.arange(90) * np.pi / 90
    directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    for plane in [list(pair) for pair in combinations(range(len(axes)), 2)] * 2:
        along = directions @ axes[plane]
        best = np.ptp(along, axis=1).reshape(2, 45).prod(axis=0).argmin()
        axes[plane] = along[[best, best + 45]]
    axes -= axes.min(axis=1, keepdims=True)
    return axes


def count_boxes(points: Floats) -> BoxCount | None:
    """Of points in up to three dimensions; None if they support fewer than four scales."""
    axes = fitted_tightly(points)
    if axes.shape[1] < 2:
        return None
    axes /= axes.max()
    extents = axes.max(axis=1, keepdims=True)
    scales: list[tuple[int, float]] = []
    parts = 2
    while parts <= 1 << 20:
        sizes = np.maximum(np.ceil(extents * parts - 1e-6), 1)
        places = (axes * parts + (sizes - extents * parts) / 2).clip(0, sizes - 1).astype(np.int64)
        boxes = (places << 20 * np.arange(len(axes))[:, None]).sum(axis=0)
        counts = np.unique(boxes, return_counts=True)[1]
        ones, twos = int((counts == 1).sum()), int((counts == 2).sum())
        if ones > 0.2 * len(boxes):
            break
        scales.append((parts, len(counts) + ones * (ones - 1) / (2 * (twos + 1))))  # Chao's.
        parts += (parts + 3) // 4
    scales = [scale for scale in scales if scale[1] >= scales[-1][1] ** 0.3]
    if len(scales) < 4:
        return None
    x, y = np.log(scales).T
    r_squared = np.corrcoef(x, y)[0, 1] ** 2 if np.ptp(y) > 0 else 1
    return BoxCount(float(np.polyfit(x, y, 1)[0]), float(r_squared))
