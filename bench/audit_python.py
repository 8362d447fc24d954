"""The audit in PyTorch, scikit-learn and LightGBM, as a baseline for its speed.

It trains the same models and takes the same measurements, on batches of rows and with every library
on all cores. It leaves out the confidence intervals, the latent paths and all files, and prints the
time of each stage.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow.csv
from sklearn.decomposition import PCA

from bench import audit_measures
from bench.audit_models import FOLDS, Head, Models, boosted, pieces
from bench.flow_torch import fit_escape, train_flow
from bench.probes_numpy import Floats, Indices, Probes, Scaler
from bench.vae_torch import train_vae


@contextmanager
def stage(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    print(f"audit: {name}: {time.perf_counter() - start:.2f} s", file=sys.stderr, flush=True)


def read(path: Path) -> tuple[Floats, np.ndarray]:
    """A CSV file whose last numeric column is the label, or X.npy with y.npy beside it."""
    if path.suffix == ".npy":
        return np.load(path, mmap_mode="r"), np.load(path.with_name("y.npy")) == 1
    columns = [c.to_numpy() for c in pyarrow.csv.read_csv(path).columns if c.type != "string"]
    return np.column_stack(columns[:-1]).astype(np.float32), columns[-1] == 1


def split(raw: Floats, labels: np.ndarray) -> list[Indices]:
    distinct = np.unique([hash(row.tobytes()) for row in raw], return_index=True)[1]
    sides = [distinct[labels[distinct] == side] for side in (False, True)]
    cuts = [np.split(side, [round(0.3 * len(side)), round(0.6 * len(side))]) for side in sides]
    random = np.random.default_rng(0)
    return [random.permutation(np.concatenate(part)) for part in zip(*cuts, strict=True)]


def train_flows(models: Models, raw: Floats, scaled: Floats, labels: np.ndarray) -> None:
    start = models.encode(scaled)
    ends = {name: start.copy() for name in models.probes.names}
    for name, end in ends.items():
        for rows in pieces(np.flatnonzero(labels | (name in audit_measures.FOR_ALL))):
            end[rows] = models.encode(models.probes.apply(name, 1, raw[rows], scaled[rows], 0))
    models.escape = fit_escape(start)
    for left_out in ["", *ends]:
        flows = []
        for fold in range(FOLDS):
            rows = np.arange(len(start)) % FOLDS != fold
            taught = [end[rows] for name, end in ends.items() if name != left_out]
            flows.append(train_flow(start[rows], taught, labels[rows], 0)[0])
        models.heads[left_out] = Head(flows)


def fit(raw: Floats, labels: np.ndarray, epochs: int, bfloat16: bool) -> Models:
    models = Models()
    latents = min(64, raw.shape[1] // 2) // 2 * 2
    with stage("scaling"):
        scaler = Scaler(raw)
        models.probes = Probes(scaler, raw[~labels], 0)
        scaled = scaler.scale(raw)
    with stage("pca"):
        models.pca = PCA(latents, svd_solver="covariance_eigh").fit(scaled)
    with stage("vae"):
        models.encode = train_vae(scaled, latents, epochs, 0, bfloat16=bfloat16)
    with stage("lightgbm-full"):
        models.boosters["full"] = boosted(scaled, labels)
    with stage("flows"):
        train_flows(models, raw, scaled, labels)
    with stage("lightgbm-others"):
        points = models.embed(scaled)
        models.boosters |= {n: boosted(p, labels) for n, p in points.items() if n != "full"}
        for head in models.heads.values():
            head.boosters = {n: boosted(p, labels) for n, p in head.extend(points).items()}
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=40, help="of the VAE")
    parser.add_argument("--bfloat16", action="store_true", help="train the VAE under autocast")
    arguments = parser.parse_args()
    with stage("reading"):
        raw, labels = read(arguments.data)
        train, test, holdout = split(raw, labels)
    models = fit(raw[train], labels[train], arguments.epochs, arguments.bfloat16)
    with stage("clean"):
        results = audit_measures.clean(models, raw, labels, test)
    with stage("probes"):
        results |= audit_measures.probes(models, raw, labels, holdout, train[:20_000])
    with stage("fragility"):
        results |= audit_measures.fragility(models, raw, labels)
    for name, value in results.items():
        print(name, value, sep="\t")


if __name__ == "__main__":
    main()
