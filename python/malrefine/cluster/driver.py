"""Lists the inputs, leaves out those that are done, and feeds the rest to a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from distributed import Client, Future, KilledWorker, LocalCluster, as_completed

import malrefine
from malrefine.cluster import journal
from malrefine.cluster.backlog import Backlog
from malrefine.cluster.errors import ClusterError
from malrefine.cluster.inputs import MANIFEST_FORM, UNKNOWN, Input, list_inputs
from malrefine.cluster.jobs import Job
from malrefine.cluster.output import OTHER_FOLDER, Output, open_output
from malrefine.cluster.part import Contents, contents_of, make_part

LOOPBACK = "127.0.0.1"
TASKS_PER_THREAD = 2
MOST_UNEXPLAINED_LOSSES = 10


@dataclass(frozen=True)
class Summary:
    """Of the whole output, with what earlier runs did."""

    inputs: int
    done: int = 0
    resumed: int = 0
    rows: int = 0
    failed: int = 0  # rows with an error

    def with_part(self, part: Contents) -> "Summary":
        done, rows = self.done + len(part.inputs), self.rows + part.rows
        return replace(self, done=done, rows=rows, failed=self.failed + part.failed)


def run(
    job: Job,
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    scheduler: str | Client | None = None,
    workers: int | None = None,
    retries: int = 2,
    part_files: int = 2000,
    progress: Callable[[Summary], object] = lambda _: None,
) -> Summary:
    """Does `job` for each file of a folder or manifest that `output` does not hold yet.

    `scheduler` is a cluster's address or client. Without it, `workers` processes are started here,
    one for each core by default. `progress` is called after each part.
    """
    if scheduler is not None and workers is not None:
        raise malrefine.UsageError("give a scheduler or a number of workers, not both")
    if retries < 0 or part_files < 1 or (workers is not None and workers < 1):
        raise malrefine.UsageError(
            "workers and part_files must be at least 1, and retries at least 0"
        )
    source = Path(source).absolute()
    source.stat()
    job.check()
    with open_output(Path(output).absolute()) as folder, closing(Backlog()) as backlog:
        folder.check(job.settings())
        backlog.add(list_inputs(source, folder.folder))
        if not backlog.any_exists():
            remedy = "check that it is the one" if source.is_dir() else MANIFEST_FORM
            raise ClusterError(source, "it names no file that exists", remedy)
        summary = _resume(folder, backlog)
        if summary.done < summary.inputs:
            with _connect(scheduler, workers) as client:
                batches = backlog.batches(part_files, _threads(client))
                for part in _Tasks(client, job, folder, retries).run(batches):
                    summary = summary.with_part(part)
                    progress(summary)
        folder.finish()
    return summary


def _resume(output: Output, backlog: Backlog) -> Summary:
    """Takes what is done off the backlog, and deletes the parts whose files have changed."""
    summary, stale = Summary(len(backlog)), []
    for path in sorted(output.parts()):
        part = contents_of(path)
        if [_as_it_is_now(each, backlog, path) for each in part.inputs] == part.inputs:
            backlog.remove(part.inputs)
            summary = summary.with_part(part)
        else:
            stale.append(path)
    output.begin()
    for path in stale:
        path.unlink()
    return replace(summary, resumed=summary.done)


def _as_it_is_now(done: Input, backlog: Backlog, part: Path) -> Input:
    # Results are not given up for this, as a wrong INPUT or a lost mount looks the same.
    now = backlog.find(done.path)
    if now is None or (now.size == UNKNOWN and done.size != UNKNOWN):
        cause = f"it holds {done.path!r}, which is not among the inputs or is in another part too"
        raise ClusterError(part, cause, f"give the same inputs, delete the part, or {OTHER_FOLDER}")
    return now


@contextmanager
def _connect(scheduler: str | Client | None, workers: int | None) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
    elif scheduler is not None:
        with Client(scheduler, set_as_default=False) as client:
            yield client
    else:
        with local_cluster(workers) as cluster, Client(cluster, set_as_default=False) as client:
            yield client


def local_cluster(workers: int | None = None) -> LocalCluster:
    """Whoever reaches a Dask port can run code, so all of them are on loopback."""
    return LocalCluster(
        n_workers=workers or len(os.sched_getaffinity(0)),
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        # Even without a dashboard, the scheduler serves HTTP, and would take port 8787 for it.
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
        silence_logs=logging.ERROR,
    )


def _threads(client: Client) -> int:
    return max(1, int(sum(client.nthreads().values())))


@dataclass
class _Task:
    inputs: list[Input]
    workplace: Path
    losses: int = 0


class _Tasks:
    """Keeps a few tasks for each thread with the scheduler, however many there are in all."""

    def __init__(self, client: Client, job: Job, output: Output, retries: int) -> None:
        self._client, self._job, self._output, self._retries = client, job, output, retries
        self._running: dict[Future[Path], _Task] = {}
        self._ended = as_completed(loop=client.loop)

    def run(self, batches: Iterator[list[Input]]) -> Iterator[Contents]:
        try:
            while self._fill(batches):
                future = next(self._ended)
                task = self._running.pop(future)
                try:
                    made = future.result()
                except KilledWorker:
                    self._submit_again(task)
                    continue
                finally:
                    future.release()
                part = contents_of(made)
                self._output.commit(made)
                yield part
        finally:
            for future in self._running:
                future.release()

    def _fill(self, batches: Iterator[list[Input]]) -> bool:
        room = TASKS_PER_THREAD * _threads(self._client) - len(self._running)
        for inputs in islice(batches, max(room, 0)):
            self._submit(_Task(inputs, self._output.new_workplace()))
        return bool(self._running)

    def _submit(self, task: _Task) -> None:
        # Bound beforehand, since Dask would search plain arguments for tasks of its own.
        work = partial(make_part, self._job, task.inputs, task.workplace, self._retries)
        key = f"malrefine-{task.workplace.name}-{task.losses}"
        future = self._client.submit(work, key=key, retries=self._retries)
        self._running[future] = task
        self._ended.add(future)

    def _submit_again(self, task: _Task) -> None:
        """Dask gives up after a few deaths. We go on while samples are to blame for them."""
        task.losses += 1
        if task.losses > MOST_UNEXPLAINED_LOSSES + journal.deaths(task.workplace).total():
            cause = "workers keep dying, and no sample is to blame"
            raise ClusterError(self._output.folder, cause, "see their logs, and run this again")
        self._submit(task)
