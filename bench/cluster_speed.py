"""Times one Dask worker against two on a folder. The driver and scheduler share their cores."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from distributed import Client

from bench.command import print_table
from malrefine import cluster

JOBS = {"scan": cluster.Scan(), "refine": cluster.Refine(), "features": cluster.Features()}


def best_seconds(work: Callable[[str], object], runs: int) -> float:
    """Each run gets an empty output folder, as it would otherwise only resume."""
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as output:
            start = time.perf_counter()
            work(output)
            times.append(time.perf_counter() - start)
    return min(times)


def command(job: str, source: Path, workers: int, output: str) -> None:
    words = [job, str(source), "-o", output, "--workers", str(workers)]
    done = subprocess.run([sys.executable, "-m", "malrefine.cluster", *words], capture_output=True)
    if not Path(output, "_SUCCESS").exists():
        sys.exit(done.stderr.decode())


def measure(source: Path, jobs: list[str], workers: int, runs: int) -> dict[tuple[str, str], float]:
    seconds = {}
    with cluster.local_cluster(workers) as started, Client(started) as client:
        client.run(cluster.Scan().check)  # so that each worker has loaded the package
        for job in jobs:
            work = partial(cluster.run, JOBS[job], source, scheduler=client)
            seconds[job, "a running cluster"] = best_seconds(work, runs)
    for job in jobs:
        whole = partial(command, job, source, workers)
        seconds[job, "with its start"] = best_seconds(whole, runs)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a folder or a manifest")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("this needs two cores")
    results = []
    for workers in 1, 2:
        os.sched_setaffinity(0, cores[-workers:])
        results.append(measure(arguments.source, arguments.jobs, workers, arguments.runs))
    one, two = results
    print_table(
        ["Job", "On", "One worker, s", "Two workers, s", "Ratio (target 1.7)"],
        ([*key, *(f"{x:.2f}" for x in (one[key], two[key], one[key] / two[key]))] for key in one),
    )


if __name__ == "__main__":
    main()
