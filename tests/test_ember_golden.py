"""`features` against the outputs of EMBER's references, where the team's folder is present."""

import json
from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
GOLDEN = SHARED / "ember/golden"
PUBLISHED = SHARED / "data/ember2024_model"
FLAG_LISTS = {"characteristics", "dll_characteristics", "props"}

pytestmark = pytest.mark.skipif(not GOLDEN.exists(), reason="../shared/ember is absent")
each_scheme = pytest.mark.parametrize(
    ("version", "options", "expected"),
    [
        (2, [], "v2_vectors.npy"),
        (2, ["--dialect", "whole"], "v2_vectors_whole.npy"),
        (3, [], "v3_vectors.npy"),
    ],
)


def inputs():
    return [GOLDEN / name for name in (GOLDEN / "files.txt").read_text().split()]


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_same_bits(path, expected):
    np.testing.assert_array_equal(np.load(path).view(np.uint32), expected.view(np.uint32))


def assert_same_value(ours, theirs, key):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), key
        for inner in theirs:
            assert_same_value(ours[inner], theirs[inner], inner)
    elif key in FLAG_LISTS:
        assert sorted(ours) == sorted(theirs), key
    elif isinstance(theirs, list):
        for one, other in zip(ours, theirs, strict=True):
            assert_same_value(one, other, key)
    elif key == "entropy":
        assert ours == pytest.approx(theirs, abs=1e-12)
    else:
        assert ours == theirs, key


@each_scheme
def test_files_give_the_references_vectors(run, tmp_path, version, options, expected):
    run("features", "--version", version, *options, *inputs(), "-o", "x.npy")
    assert_same_bits(tmp_path / "x.npy", np.load(GOLDEN / expected))


@each_scheme
def test_raw_records_give_the_references_vectors(run, tmp_path, version, options, expected):
    run("features", *options, GOLDEN / f"v{version}_raw.jsonl", "-o", "x.npy")
    assert_same_bits(tmp_path / "x.npy", np.load(GOLDEN / expected))


@pytest.mark.parametrize("version", [2, 3])
def test_files_give_the_references_raw_records(run, tmp_path, version):
    run("features", "--version", version, *inputs(), "-o", "raw.jsonl")
    expected = records(GOLDEN / f"v{version}_raw.jsonl")
    for ours, theirs in zip(records(tmp_path / "raw.jsonl"), expected, strict=True):
        shared = {key: ours[key] for key in ours.keys() - {"path", "label", "class", "damage"}}
        assert_same_value(shared, theirs, "")


@pytest.mark.skipif(not PUBLISHED.exists(), reason="../shared/data is absent")
def test_a_published_record_gives_its_published_vector(run, tmp_path):
    record = json.loads((PUBLISHED / "example_row.json").read_text())
    (tmp_path / "row.jsonl").write_text(json.dumps(record, sort_keys=True) + "\n")
    run("features", "row.jsonl", "-o", "x.npy")
    expected = json.loads((PUBLISHED / "first_row_vector.json").read_text())
    assert_same_bits(tmp_path / "x.npy", np.array([expected["vector"]], np.float32))
