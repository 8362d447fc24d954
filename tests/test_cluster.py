"""The cluster driver, on a real Dask cluster of two worker processes on loopback."""

import contextlib
import gzip
import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from distributed import Client

import malrefine
from malrefine import cluster
from malrefine.cluster.backlog import Backlog
from malrefine.cluster.inputs import Input, list_inputs
from tests.conftest import python_environment

COMMAND = [sys.executable, "-m", "malrefine.cluster"]


class Troubled(cluster.Scan):
    """Dies of `deadly`, fails once at `flaky`, and waits at `held` while there is a `hold`."""

    def rows(self, path):
        name, outside = Path(path).name, Path(path).parent.parent
        if name == "deadly":
            os.kill(os.getpid(), signal.SIGKILL)
        if name == "flaky" and not (outside / "failed").exists():
            (outside / "failed").touch()
            raise OSError("the file system hiccuped")
        if name == "held":
            (outside / f"{os.getpid()}.pid").touch()
            while (outside / "hold").exists():
                time.sleep(0.02)
        return super().rows(path)


@pytest.fixture(scope="module")
def client():
    """Dask gives up on a task at its second death, so that the driver has to step in too."""
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        cluster.local_cluster(2) as workers,
        Client(workers) as client,
    ):
        yield client


@pytest.fixture
def corpus(tmp_path, example):
    (tmp_path / "corpus").mkdir()
    for name in "abcdxyz":
        (tmp_path / "corpus" / name).write_bytes(example + name.encode())
    return tmp_path / "corpus"


def rows_by_name(folder):
    """Also checks that no name comes twice."""
    rows = [row for part in folder.glob("part-*") for row in pq.read_table(part).to_pylist()]
    by_name = {Path(row["path"]).name: row for row in rows}
    assert len(by_name) == len(rows)
    return by_name


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def test_each_job_gives_what_the_package_gives_and_a_row_for_each_failure(client, corpus, example):
    with zipfile.ZipFile(corpus / "pack.zip", "w") as archive:
        archive.writestr("good", example)
        archive.writestr("bad", b"")
    zipfile.ZipFile(corpus / "none.zip", "w").close()
    (corpus / "empty").touch()
    (corpus / "dangling").symlink_to("nowhere")
    (corpus / os.fsdecode(b"odd\xff")).write_bytes(example)
    os.mkfifo(corpus / "fifo")
    failed = {"pack.zip!bad", "none.zip", "empty", "dangling"}
    found = {}
    for job in cluster.Scan(), cluster.Refine(), cluster.Features(version=3):
        output = corpus.parent / type(job).__name__
        summary = cluster.run(job, corpus, output, scheduler=client, part_files=3)
        assert summary == cluster.Summary(inputs=12, done=12, rows=13, failed=4)
        rows = rows_by_name(output)
        assert {name for name, row in rows.items() if row["error"]} == failed
        assert rows["pack.zip!good"]["input"] == str(corpus / "pack.zip")
        found |= rows["a"]
    assert json.loads(found["json"]) == malrefine.scan(corpus / "a")[0]
    assert found["proved"] > 0
    assert found["opcodes"] == malrefine.refine(corpus / "a")[0].text
    assert np.array_equal(found["features"], malrefine.features(corpus / "a", version=3).matrix[0])


def test_the_folder_reads_as_one_data_set(client, corpus, tmp_path):
    (corpus / "empty").touch()
    cluster.run(cluster.Features(), corpus, tmp_path / "out", scheduler=client, part_files=1)
    vectors = pq.read_table(tmp_path / "out").sort_by("input")["features"].to_pylist()
    assert [vector and len(vector) for vector in vectors] == [2381] * 4 + [None] + [2381] * 3


def test_the_folder_is_a_feature_table(client, corpus, tmp_path):
    cluster.run(cluster.Features(), corpus, tmp_path / "out", scheduler=client, part_files=4)
    table, direct = malrefine.features(tmp_path / "out"), malrefine.features(corpus)
    assert np.array_equal(table.matrix[np.argsort(table.paths)], direct.matrix)


def test_a_worker_is_killed_midway_and_another_dies_of_a_sample(client, corpus, tmp_path, example):
    for name in "deadly", "flaky", "held":
        (corpus / name).write_bytes(example)
    (tmp_path / "hold").touch()

    def kill_the_held_worker():
        os.kill(int(wait_for(lambda: next(tmp_path.glob("*.pid"), None)).stem), signal.SIGKILL)
        (tmp_path / "hold").unlink()

    with ThreadPoolExecutor() as threads:
        killing = threads.submit(kill_the_held_worker)
        cluster.run(Troubled(), corpus, tmp_path / "out", scheduler=client, part_files=3, retries=1)
        killing.result()
    rows = rows_by_name(tmp_path / "out")
    assert sorted(rows) == sorted(os.listdir(corpus))
    assert "2 of 2 workers died" in rows.pop("deadly")["error"]
    assert all(row["error"] is None and row["proved"] for row in rows.values())
    assert (tmp_path / "failed").exists()


def test_a_killed_driver_is_resumed(client, corpus, tmp_path):
    for index in range(200):
        os.link(corpus / "a", corpus / str(index))
    output = tmp_path / "out"
    words = [*COMMAND, "scan", corpus, "-o", output, "--part-files", "2", "--workers", "1"]
    with subprocess.Popen(words, env=python_environment(), stderr=subprocess.DEVNULL) as driver:
        try:
            wait_for(lambda: any(output.glob("part-*")))
            driver.send_signal(signal.SIGSTOP)
            processes = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children()]
            sockets = [each for process in processes for each in process.net_connections()]
            assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
            with pytest.raises(cluster.ClusterError, match="another run"):
                cluster.run(cluster.Scan(), corpus, output, scheduler=client)
        finally:
            driver.kill()
    before = {part: part.read_bytes() for part in output.glob("part-*")}
    assert not (output / "_SUCCESS").exists()
    summary = cluster.run(cluster.Scan(), corpus, output, scheduler=client.scheduler.address)
    assert 0 < summary.resumed == 2 * len(before) < summary.inputs
    assert sorted(rows_by_name(output)) == sorted(os.listdir(corpus))
    assert all(part.read_bytes() == content for part, content in before.items())
    assert {path.name for path in output.glob("_*")} == {"_run.json", "_SUCCESS"}


def test_new_and_changed_inputs_are_done_and_other_changes_are_refused(client, corpus, example):
    output = corpus / "out"

    def resumed(job=cluster.Scan(), output=output):  # noqa: B008
        return cluster.run(job, corpus, output, scheduler=client, part_files=2).resumed

    assert (resumed(), resumed()) == (0, 7)
    (corpus / "new").write_bytes(example)
    (corpus / "a").write_bytes(b"no longer a program")
    assert resumed() == 5
    rows = rows_by_name(output)
    assert (len(rows), [name for name, row in rows.items() if row["error"]]) == (8, ["a"])

    (corpus / "z").unlink()
    for job, folder, cause in (
        (cluster.Scan(), output, "z', which is not among the inputs"),
        (cluster.Scan(calls=True), output, "made with calls False"),
        (cluster.Refine(), output, "made with job 'scan'"),
        (cluster.Scan(), corpus, "holds other files"),
    ):
        with pytest.raises(cluster.ClusterError, match=cause):
            resumed(job, folder)
    assert rows_by_name(output) == rows
    min(output.glob("part-*")).write_bytes(b"PAR1")
    with pytest.raises(cluster.ClusterError, match="damaged"):
        resumed()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", b"corpus/a\ncorpus/b\n./corpus/a\ngone"),
        ("list.txt", b"\xef\xbb\xbf# ours\r\ncorpus/a \r\n\r\ncorpus/b\r\ngone\r\n"),
        ("list.txt.gz", gzip.compress(b"corpus/a\ncorpus/b\ngone\n")),
        ("list.csv", b"label;path\n;corpus/a\n1;corpus/b\n1;gone\n"),
        ("list.tsv", b"label\tpath\n\tcorpus/a\n1\tcorpus/b\n1\tgone\n"),
        ("list.csv", b'label, Path\n1,"corpus/a"\n,\n0, corpus/b\n0,gone\n'),
    ],
)
def test_a_manifest_names_files_beside_itself(corpus, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    found = {each.path: each.size > 0 for each in list_inputs(tmp_path / name, tmp_path / "out")}
    assert found == {f"{corpus}/a": True, f"{corpus}/b": True, f"{tmp_path}/gone": False}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.exe", b"MZ\0\0", "no manifest"),
        ("list.csv", b"corpus/a,1\n", "column `path`"),
        ("list.txt", b"gone\n", "no file that exists"),
    ],
)
def test_what_is_no_manifest_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(cluster.ClusterError, match=cause):
        cluster.run(cluster.Scan(), tmp_path / name, tmp_path / "out")


def test_the_backlog_is_not_held_in_memory():
    tracemalloc.start()
    with contextlib.closing(Backlog()) as backlog:
        backlog.add(Input(f"/corpus/{index % 20_000:064}", 1000, 0) for index in range(21_000))
        sizes = [len(batch) for batch in backlog.batches(most_files=500, threads=2)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (sum(sizes), max(sizes)) == (20_000, 500)
    assert peak < 1_000_000
