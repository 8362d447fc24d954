"""The features command: its inputs, its outputs, and runs that are killed."""

import csv
import filecmp
import gzip
import hashlib
import io
import json
import lzma
import signal
import subprocess
import tarfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from pe_builder import Pe

GOLDEN = Path(__file__).resolve().parents[2] / "shared/ember/golden"


def sample(number):
    return bytes(Pe(timestamp=number).build())


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def index(path, column):
    with open(f"{path}.csv", newline="") as table:
        return [row[column] for row in csv.DictReader(table)]


@pytest.fixture
def data(tmp_path):
    """Two benign and two malicious samples, by their paths."""
    names = ["benign/a.exe", "benign/b.exe", "malware/c.exe", "malware/deep/d.exe"]
    files = {f"data/{name}": sample(number) for number, name in enumerate(names)}
    for name, content in files.items():
        put(tmp_path / name, content)
    return files


@pytest.fixture
def records(run, data, tmp_path):
    run("features", "data", "-o", "raw.jsonl")
    run("features", "data", "-o", "want.npy")
    return (tmp_path / "raw.jsonl").read_bytes(), np.load(tmp_path / "want.npy")


@pytest.mark.parametrize(("version", "width", "y_type"), [(2, 2381, "<f4"), (3, 2568, "<i4")])
def test_all_formats_hold_the_same_rows(run, data, tmp_path, version, width, y_type):
    for name in "a.npy", "a.parquet", "X_a.dat", "a.jsonl":
        run("features", "data", "--version", version, "-o", name)
    vectors = np.load(tmp_path / "a.npy")
    hashes = [hashlib.sha256(content).hexdigest() for content in data.values()]
    labels = ["benign", "benign", "malware", "malware"]
    assert vectors.shape == (4, width) and vectors.dtype == np.float32
    for name in "a.npy", "X_a.dat":
        assert index(tmp_path / name, "path") == list(data)
        assert index(tmp_path / name, "sha256") == hashes
        assert index(tmp_path / name, "label") == labels
    assert (tmp_path / "X_a.dat").read_bytes() == vectors.tobytes()
    assert np.fromfile(tmp_path / "y_a.dat", y_type).tolist() == [0, 0, 1, 1]

    table = pq.read_table(tmp_path / "a.parquet")
    assert table.column_names[:4] == ["path", "sha256", "label", "damage"]
    assert {"histogram.byte.0", "general.size"} < set(table.column_names)
    assert (table["sha256"].to_pylist(), table["label"].to_pylist()) == (hashes, labels)
    assert np.array_equal(np.column_stack(table.columns[4:]), vectors)
    assert table.schema.metadata[b"ember_version"] == b"%d" % version
    assert table.schema.metadata.get(b"ember_dialect") == (b"chars" if version == 2 else None)

    lines = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    assert [line["label"] for line in lines] == [0, 0, 1, 1]
    for name in "a.jsonl", "a.parquet", "X_a.dat", "a.npy":
        run("features", name, "-o", "again.npy")
        for ending in "", ".csv":
            again, first = (tmp_path / f"{stem}.npy{ending}" for stem in ("again", "a"))
            assert again.read_bytes() == first.read_bytes(), name


@pytest.mark.skipif(not GOLDEN.exists(), reason="../shared/ember is absent")
@pytest.mark.parametrize(
    ("raw", "options", "want"),
    [
        ("v2", [], "v2_vectors"),
        ("v2", ["--dialect", "whole"], "v2_vectors_whole"),
        ("v3", [], "v3_vectors"),
    ],
)
def test_published_records_give_the_reference_vectors(run, tmp_path, raw, options, want):
    run("features", GOLDEN / f"{raw}_raw.jsonl", *options, "-o", "a.npy")
    assert np.load(tmp_path / "a.npy").tobytes() == np.load(GOLDEN / f"{want}.npy").tobytes()


def test_records_may_be_packed_piped_or_saved_by_windows(run, records, tmp_path):
    text, want = records
    with tarfile.open(tmp_path / "ember.tar.bz2", "w:bz2") as archive:
        archive.add(tmp_path / "want.npy.csv", "ember/model.txt")
        archive.add(tmp_path / "raw.jsonl", "ember/train_features_0.jsonl")
    forms = {
        "a.jsonl.gz": gzip.compress(text),
        "no_ending": lzma.compress(text),
        "download.zip": zipped({"Win32_train.jsonl": text}),
        "utf16.jsonl": text.decode().replace("\n", "\r\n\r\n").encode("utf-16"),
    }
    for name, content in forms.items():
        put(tmp_path / name, content)
    for name in *forms, "ember.tar.bz2", "-":
        run("features", name, "-o", "a.npy", stdin=text)
        assert np.array_equal(np.load(tmp_path / "a.npy"), want), name


def test_bad_lines_are_reported_and_the_rest_go_on(run, records, tmp_path):
    text, want = records
    run("features", "data/benign/a.exe", "--version", 3, "-o", "v3.jsonl")
    other = (tmp_path / "v3.jsonl").read_bytes()
    put(tmp_path / "a.jsonl", b"{broken\n" + text * 150 + other + text + text[:500])
    errors = run("features", "a.jsonl", "-o", "a.npy", status=1).stderr.decode()
    assert [line.split(": ")[1] for line in errors.splitlines()[:3]] == [
        "line 1",
        "line 602",
        "line 607",
    ]
    assert np.array_equal(np.load(tmp_path / "a.npy"), np.tile(want, (151, 1)))
    assert b"2568" in run("features", "v3.jsonl", "--version", 2, "-o", "a.npy", status=1).stderr


def test_a_sample_cannot_pass_for_records(run, records, data, tmp_path):
    put(tmp_path / "data/fake.js", records[0])
    put(tmp_path / "data/fake.jsonl", records[0])
    assert b"fake.jsonl" in run("features", "data", "-o", "a.npy").stderr
    assert index(tmp_path / "a.npy", "path") == sorted([*data, "data/fake.js"])
    run("features", "data/fake.jsonl", "--samples", "-o", "a.npy")
    assert index(tmp_path / "a.npy", "sha256") == [hashlib.sha256(records[0]).hexdigest()]


@pytest.mark.parametrize(
    ("options", "want"),
    [
        (["--version", 2], ["!mal/a.exe", "!ok/app!AndroidManifest.xml"]),
        (["--version", 3], ["!mal/a.exe", "!ok/app"]),
        (["--version", 3, "--zips", "open"], ["!mal/a.exe", "!ok/app!AndroidManifest.xml"]),
        (["--version", 3, "--zips", "whole"], [""]),
    ],
)
def test_packages_are_samples_in_version_3(run, tmp_path, options, want):
    app = zipped({"AndroidManifest.xml": b"text"})
    put(tmp_path / "in.zip", zipped({"mal/a.exe": sample(0), "ok/app": app}))
    run("features", "in.zip", *options, "-o", "a.npy")
    assert index(tmp_path / "a.npy", "path") == [f"in.zip{member}" for member in want]
    assert index(tmp_path / "a.npy", "label") == (["mal", "ok"] if len(want) == 2 else [""])


def test_labels_come_from_a_table_or_a_key(run, records, data, tmp_path):
    md5 = hashlib.md5(data["data/benign/b.exe"]).hexdigest()
    put(tmp_path / "labels.csv", f"md5;name;family\n{md5};;zeus\n;c.exe;=cmd\n".encode())
    assert (
        b"2 rows without a label"
        in run("features", "data", "--labels", "labels.csv", "-o", "a.npy").stderr
    )
    assert index(tmp_path / "a.npy", "label") == ["", "zeus", "'=cmd", ""]
    run("features", "a.npy", "-o", "a.parquet")
    assert pq.read_table(tmp_path / "a.parquet")["label"].to_pylist() == ["", "zeus", "=cmd", ""]
    put(tmp_path / "a.jsonl", records[0].replace(b'"label"', b'"avclass":"zeus","label"', 1))
    run("features", "a.jsonl", "--label", "avclass", "-o", "a.npy")
    assert index(tmp_path / "a.npy", "label") == ["zeus", "", "", ""]


def test_nothing_is_dropped_silently(run, data, tmp_path):
    odd = {".hidden": b"x", "copy.exe": sample(0), "cut.exe": sample(9)[:140], "empty": b""}
    for name, content in odd.items():
        put(tmp_path / "data/odd" / name, content)
    errors = run("features", "data", "missing", "-o", "a.npy", status=1).stderr.decode()
    assert all(name in errors for name in [*odd, "missing", "--drop-duplicates"])
    assert [bool(text) for text in index(tmp_path / "a.npy", "damage")] == [False] * 5 + [True]
    run("features", "data", "--drop-duplicates", "-o", "a.npy", status=1)
    assert index(tmp_path / "a.npy", "path") == [*data, "data/odd/cut.exe"]
    assert len(np.load(tmp_path / "a.npy")) == 5
    run("features", "missing", "-o", "none.npy", status=1)
    assert not list(tmp_path.glob("*none*"))


@pytest.mark.parametrize("name", ["out.npy", "X_out.dat", "out.parquet", "out.jsonl"])
def test_an_output_among_the_inputs_is_not_read(run, data, tmp_path, name):
    run("features", "data", "-o", name)
    for _ in range(2):
        run("features", "data", "-o", f"data/{name}")
        assert (tmp_path / "data" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_inputs_are_never_replaced(run, records, tmp_path):
    put(tmp_path / "data/y_a.dat", sample(7))
    put(tmp_path / "ember/train.jsonl", records[0])
    run("features", "raw.jsonl", "-o", "X_b.dat")
    (tmp_path / "link.npy").symlink_to("data/benign/a.exe")
    for source, output in [
        ("data", "data/y_a.dat"),
        ("data", "data/X_a.dat"),
        ("data", "link.npy"),
        ("raw.jsonl", "./raw.jsonl"),
        ("X_b.dat", "b.dat"),
        ("ember", "ember/train.jsonl"),
    ]:
        assert b"is an input" in run("features", source, "-o", output, status=2).stderr
    assert b".parquet" in run("features", "data", "-o", "a.txt", status=2).stderr


def kill_midway(program, folder, *words):
    """Holds the run up until a mark is due, so that a fast machine also leaves one."""
    process = subprocess.Popen([program, *words], cwd=folder, stderr=subprocess.DEVNULL)
    rows = folder / f".{words[-1]}.unfinished/rows"
    for least in 1 << 20, 4 << 20:
        while not rows.exists() or rows.stat().st_size < least:
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.11)
        process.send_signal(signal.SIGCONT)
    process.kill()
    process.wait()
    assert not (folder / words[-1]).exists()


@pytest.mark.parametrize(("source", "ending"), [("many.zip", "npy"), ("many.jsonl", "dat")])
def test_a_killed_run_resumes(run, program, records, tmp_path, source, ending):
    members = {f"{number % 3}/{number}": sample(number % 3900) for number in range(4000)}
    put(tmp_path / "many.zip", zipped({"empty": b""} | members, zipfile.ZIP_STORED))
    if source == "many.jsonl":
        put(tmp_path / source, b"bad\n" + records[0] * 1500)
    words = "features", "data/benign", source, "-j1", "-o", f"a.{ending}"
    whole = run(*words[:3], "-o", f"whole.{ending}", status=1).stderr.replace(b"whole.", b"a.")

    kill_midway(program, tmp_path, *words)
    first, rest = run(*words, status=1).stderr.split(b"\n", 1)
    assert b"resuming after" in first and rest == whole
    for name in f"{{}}.{ending}", f"{{}}.{ending}.csv":
        assert filecmp.cmp(tmp_path / name.format("a"), tmp_path / name.format("whole"), False)
    assert not list(tmp_path.glob(".*"))

    (tmp_path / words[-1]).unlink()
    kill_midway(program, tmp_path, *words)
    put(tmp_path / "data/benign/a.exe", sample(5000))
    assert b"resuming" not in run(*words, status=1).stderr
    assert index(tmp_path / words[-1], "sha256")[0] == hashlib.sha256(sample(5000)).hexdigest()


def test_each_program_loads_only_what_it_needs(program):
    def libraries(name):
        return subprocess.run(["ldd", program.with_name(name)], capture_output=True).stdout

    assert b"libarrow" in libraries("malrefine-features")
    assert b"torch" not in libraries("malrefine-features")
    assert b"libarrow" not in libraries("malrefine")
