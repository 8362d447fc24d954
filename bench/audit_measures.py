"""The measurements of the baseline in audit_python.py."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
import torch
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from bench.audit_models import Margins, Models, Points, margins, pieces
from bench.probes_numpy import Floats, Indices, count_boxes

FOR_ALL = ("gaussian", "dropout")
INTENSITIES = (0.25, 0.5, 0.75, 1.0)
EMBER_BLOCKS = [256, 512, 616, 626, 688, 943, 2223, 2351]  # Where each after the first starts.

type Results = dict[str, object]


def joined(parts: list[Margins]) -> Margins:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def detection(scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    flagged = scores >= 0
    f1 = 2 * (flagged & truth).sum() / (flagged.sum() + truth.sum())
    return float(metrics.roc_auc_score(truth, scores)), float(f1)


def clean(models: Models, raw: Floats, labels: np.ndarray, test: Indices) -> Results:
    def points_of(rows: Indices) -> Points:
        return models.points(models.probes.scaler.scale(raw[rows]))

    truth, shown = labels[test], points_of(test[:1000])
    scores = joined([models.judge(points_of(rows)) for rows in pieces(test)])
    results: Results = {}
    for name, own in scores.items():
        metrics.roc_curve(truth, own)
        metrics.precision_recall_curve(truth, own)
        PCA(2).fit_transform(shown[name])
        uncertain = points_of(test[np.argsort(np.abs(own))[: len(own) // 5]])[name]
        results[name] = detection(own, truth), count_boxes(PCA(3).fit_transform(uncertain))
    for first, second in combinations(scores, 2):
        a, b = ((scores[name] >= 0) == truth for name in (first, second))
        results[f"{first} {second}"] = binomtest((a & ~b).sum(), max(1, (a != b).sum())).pvalue
    return results


def movement(before: Points, after: Points) -> Margins:
    steps = {}
    for name, to in after.items():
        start = before[name]
        lengths = np.sqrt(np.einsum("ij,ij->i", start, start) * np.einsum("ij,ij->i", to, to))
        step = to - start
        steps[f"displacement {name}"] = np.sqrt(np.einsum("ij,ij->i", step, step))
        steps[f"cosine {name}"] = np.einsum("ij,ij->i", start, to) / lengths
    if "vae" in after:
        times = slice(after["vae"].shape[1], -5)
        steps["led"] = np.abs(after["vae_mandelbrot"] - before["vae_mandelbrot"])[:, times].mean(1)
    shifts = np.abs(after["flow_only"] - before["flow_only"])
    return steps | {f"shift {k}": shifts[:, k] for k in range(5)}


def kinds(rows: Indices, labels: np.ndarray) -> Iterator[tuple[Indices, bool]]:
    for is_malicious in (True, False):
        yield from ((piece, is_malicious) for piece in pieces(rows[labels[rows] == is_malicious]))


def flip_prediction(before: np.ndarray, after: np.ndarray, steps: Margins) -> list[float]:
    flips = ((before >= 0) != (after >= 0))[:50_000]
    if min(flips.sum(), (~flips).sum()) < 10:
        return []
    plain = [np.abs(before), steps["displacement vae"], before >= 0]
    aucs = []
    for extra in [[], *([steps[n]] for n in steps if n == "led" or n.startswith("shift"))]:
        rows = np.log(np.column_stack(plain + extra)[:50_000] + 1e-3)
        scores = cross_val_predict(LogisticRegression(), rows, flips, cv=2, method="predict_proba")
        aucs += [metrics.roc_auc_score(flips, each) for each in (rows[:, -1], scores[:, 1])]
    return aucs


def overlaps(models: Models, raw: Floats, labels: np.ndarray, reference: Floats) -> Results:
    scale = models.probes.scaler.scale
    others = {name: torch.from_numpy(p) for name, p in models.points(scale(reference)).items()}
    norms = {name: points.square().sum(1) / 2 for name, points in others.items()}

    def nearest(scaled: Floats) -> dict[str, torch.Tensor]:
        return {
            name: torch.addmm(norms[name], torch.from_numpy(p), others[name].T, alpha=-1)
            .topk(10, largest=False)
            .indices
            for name, p in models.points(scaled).items()
        }

    scaled = scale(raw)
    before = nearest(scaled)
    results: Results = {}
    for probe, t in product(models.probes.names, INTENSITIES):
        rows = labels | (probe in FOR_ALL)
        for name, after in nearest(
            models.probes.apply(probe, t, raw[rows], scaled[rows], 0)
        ).items():
            kept = (after[:, :, None] == before[name][rows][:, None]).sum() / after.numel()
            results[f"overlap {probe} {t} {name}"] = float(kept)
    return results


def probes(
    models: Models, raw: Floats, labels: np.ndarray, holdout: Indices, reference: Indices
) -> Results:
    clean_scores: list[Margins] = []
    scores: dict[tuple[str, float], list[Margins]] = defaultdict(list)
    steps: dict[tuple[str, float], list[Margins]] = defaultdict(list)
    left_out = -1  # Stands for the intensity in the keys of heads that never saw their probe.
    for rows, is_malicious in kinds(holdout, labels):
        values = raw[rows]
        before = models.points(models.probes.scaler.scale(values))
        clean_scores.append(models.judge(before))
        for probe in models.probes.names:
            head = models.heads[probe]
            other = head.extend(before)
            if not is_malicious and probe not in FOR_ALL:
                for t in INTENSITIES:
                    scores[probe, t].append(clean_scores[-1])
                scores[probe, left_out].append(head.judge(other))
                continue
            for t in INTENSITIES:
                after = models.points(models.probes.apply(probe, t, values, before["full"], 0))
                scores[probe, t].append(models.judge(after))
                steps[probe, t].append(movement(before, after))
            moved = head.extend(after)
            scores[probe, left_out].append(head.judge(moved))
            steps[probe, left_out].append(movement(other, moved))

    truth, start = np.sort(labels[holdout])[::-1], joined(clean_scores)
    results = overlaps(models, raw[holdout[:2000]], labels[holdout[:2000]], raw[reference])
    for (probe, t), parts in scores.items():
        ends, moves = joined(parts), joined(steps[probe, t])
        results[f"{probe} {t}"] = [detection(own, truth) for own in ends.values()]
        results[f"{probe} {t} movement"] = [float(values.mean()) for values in moves.values()]
        for name in ("full", "vae") if t == 1 else ():
            count = len(moves["led"])
            results[f"{probe} {name}"] = flip_prediction(
                start[name][:count], ends[name][:count], moves
            )
    return results


def drivers(models: Models, start: Floats, end: Floats) -> np.ndarray:
    """The strongest block of each row."""
    columns = np.arange(start.shape[1])
    effects = []
    for block in np.split(columns, EMBER_BLOCKS if len(columns) == 2381 else columns[1:]):
        alone, without = start.copy(), end.copy()
        alone[:, block], without[:, block] = end[:, block], start[:, block]
        effects.append(
            np.subtract(*(margins(models.boosters["full"], r) for r in (alone, without)))
        )
    return np.asarray(np.abs(effects).argmax(0))


def fragility(models: Models, raw: Floats, labels: np.ndarray) -> Results:
    """Between two intensities, rows are interpolated, which is cheaper than probing each anew."""
    booster = models.boosters["full"]
    fragile = 0
    for rows, is_malicious in kinds(np.arange(len(raw)), labels):
        values = raw[rows]
        scaled = models.probes.scaler.scale(values)
        verdicts = margins(booster, scaled) >= 0
        least, flipped = np.full(len(rows), np.inf), scaled.copy()
        for probe in models.probes.names if is_malicious else FOR_ALL:
            high, ends = np.full(len(rows), np.inf), scaled.copy()
            for t in INTENSITIES:
                changed = models.probes.apply(probe, t, values, scaled, 0)
                flips = np.isinf(high) & ((margins(booster, changed) >= 0) != verdicts)
                high[flips], ends[flips] = t, changed[flips]
            found = np.flatnonzero(np.isfinite(high))
            top = high[found]
            for width in 0.25 / 2 ** np.arange(1, 5) if len(found) else ():
                shares = ((high[found] - width) / top).astype(np.float32)[:, None]
                between = scaled[found] + shares * (ends[found] - scaled[found])
                high[found] -= width * ((margins(booster, between) >= 0) != verdicts[found])
            lower = high < least
            least[lower], flipped[lower] = high[lower], ends[lower]
        if (flips := np.isfinite(least)).any():
            fragile += len(drivers(models, scaled[flips], flipped[flips]))
    return {"fragile": fragile}
