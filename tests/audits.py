"""Made-up tables for the audit, and ways to run it and read what it wrote."""

import csv
import json
import subprocess

import numpy as np

from tests.conftest import ROOT

REPRESENTATIONS = ["full", "pca", "vae", "vae_mandelbrot", "vae_mandelbrot_flow", "flow_only"]
PROBES = ["gaussian", "dropout", "injection", "centroid"]
COLUMNS = [f"{block}.{i}" for block in ("signal", "noise", "sparse") for i in range(4)]
QUICK = ["--epochs", 8, "--flow-epochs", 5]


def made_up(rows=1200, seed=0):
    """Only the block `signal` tells the two classes apart."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 2
    values = np.exp(random.normal(2, 1, (rows, len(COLUMNS))))
    values[:, :4] *= np.exp(1.5 * labels[:, None])
    values[:, 8:] *= random.random((rows, 4)) < 0.3
    return values.astype(np.float32), labels


def write_table(path, values, labels=None, names=None, columns=COLUMNS):
    cells = dict(zip(columns, np.transpose(values).tolist(), strict=True))
    cells |= {
        key: list(column)
        for key, column in (("path", names), ("label", labels))
        if column is not None
    }
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(cells), *zip(*cells.values(), strict=True)])
    return path


class Audit:
    def __init__(self, data, folder, *options, status=0):
        words = [ROOT / "build/bin/malrefine", "audit", data, "-o", folder, *options]
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        self.folder, self.out, self.err = folder, done.stdout, done.stderr

    @property
    def results(self):
        text = (self.folder / "results.json").read_text()
        assert "null" not in text  # which is what NaN would become
        return json.loads(text)

    def rows(self, name="samples"):
        with (self.folder / f"{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))
