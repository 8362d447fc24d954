"""`train detector --arch lightgbm` and `predict` on features, against the lightgbm package.

All tables are synthetic."""

import csv
import gzip
import json
import os
import pty
import re
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import pytest
from pe_builder import Pe
from scipy.special import expit, logit, softmax
from tiny_onnx import DOUBLE, linear_model, summing_model

TESTS = Path(__file__).resolve().parent
REAL = TESTS.parents[1] / "shared/data/ember2024_model"
TWO_TREES = (TESTS / "two_trees.txt").read_text()
ODD_VALUES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-35, -1e-35, -0.5, -1, 1e20]


def close(expected, tolerance=1e-6):
    return pytest.approx(np.asarray(expected), abs=tolerance)


def sample(count=400, classes=2):
    """Column 0 holds categories, and the others have zeros and empty cells."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 5)).astype(np.float32)
    rows[:, 0] = random.integers(0, 12, count) * 5
    signal = rows[:, 1] + rows[:, 2] * rows[:, 3] + (rows[:, 0] % 3 == 0)
    rows[random.random(rows.shape) < 0.05] = 0
    rows[:, 1:3][random.random((count, 2)) < 0.05] = np.nan
    return rows, signal.argsort().argsort() * classes // count


def boost(rows, labels, categorical=(), **parameters):
    fixed = {"objective": "binary", "verbosity": -1, "num_threads": 1, "min_data_per_group": 5}
    data = lightgbm.Dataset(rows, labels, categorical_feature=list(categorical))
    return lightgbm.train(fixed | parameters, data, 12)


def write_csv(path, names, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([names, *rows])


def fields(done):
    return [line.split("\t") for line in done.stdout.decode().splitlines()]


def scores(done, field=1):
    return np.array([float(line[field]) for line in fields(done)])


def shares(done):
    """The names and then the numbers, the base first."""
    pairs = [[field.rpartition("=") for field in line[2:]] for line in fields(done)]
    return [pair[0] for pair in pairs[0]], np.array([[float(p[2]) for p in row] for row in pairs])


@pytest.fixture
def predict(run, tmp_path):
    def predict(model, rows, *options, status=0):
        if isinstance(model, lightgbm.Booster):
            model = model.model_to_string()
        (tmp_path / "model").write_bytes(model.encode() if isinstance(model, str) else model)
        if not isinstance(rows, str):
            np.save(tmp_path / "rows.npy", np.asarray(rows, np.float32))
            rows = "rows.npy"
        return run("predict", rows, "--model", "model", *options, status=status)

    return predict


@pytest.fixture
def train(run):
    def train(data, *options, output="trained", status=0):
        words = ["train", "detector", data, "--arch", "lightgbm", "-o", output, *options]
        return run(*words, status=status).stderr.decode()

    return train


@pytest.mark.parametrize(
    "parameters",
    [
        {"sigmoid": 0.5},
        {"objective": "cross_entropy", "zero_as_missing": True},
        {"use_missing": False, "num_leaves": 400, "min_data_in_leaf": 1},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
        {"objective": "multiclassova", "num_class": 3, "sigmoid": 2},
    ],
    ids=str,
)
def test_scores_and_shares_are_lightgbms(predict, parameters):
    rows, labels = sample(1500, parameters.get("num_class", 2))
    model = boost(rows, labels, categorical=[0], **parameters)
    assert "cat_threshold=" in model.model_to_string()
    rows = rows[:131]
    rows.flat[::7] = np.resize(ODD_VALUES, len(rows.flat[::7]))
    done = predict(model, rows, "--explain", "--positive", 1)
    many = "num_class" in parameters
    assert scores(done) == close(model.predict(rows)[:, 1] if many else model.predict(rows))
    expected = model.predict(rows, pred_contrib=True).reshape(len(rows), -1, 6)[:, int(many)]
    expected *= parameters.get("sigmoid", 1) / (12 if "boosting" in parameters else 1)
    assert shares(done)[1] == close(np.roll(expected, 1, axis=1))


def test_many_classes_give_the_likeliest_or_the_positive_one(predict):
    rows, labels = sample(classes=3)
    model = boost(rows, labels, objective="multiclass", num_class=3)
    expected = model.predict(rows)
    done = predict(model, rows)
    assert scores(done) == close(expected.max(axis=1))
    assert list(scores(done, 2)) == list(expected.argmax(axis=1))
    done = predict(model, rows, "--positive", 2, "--explain")
    assert scores(done) == close(expected[:, 2])
    assert shares(done)[1].sum(axis=1) == close(logit(expected[:, 2]), 1e-5)
    assert b"pass --positive" in predict(model, rows, "--threshold", 0.9, status=2).stderr


def test_a_threshold_between_two_floats_parts_them_in_any_form_of_the_file(predict):
    above = np.float32(0.1)
    rows = [[np.nextafter(above, np.float32(0)), 1, 33], [above, 1, 33]]
    for text in gzip.compress(TWO_TREES.encode()), "\ufeff" + TWO_TREES.replace("\n", "\r\n"):
        assert scores(predict(text, rows)) == close(expit([-1.375, 2.125]))


@pytest.mark.skipif(not REAL.exists(), reason="../shared/data is absent")
def test_a_real_model_gives_its_published_score(run, tmp_path):
    record = json.dumps(json.loads((REAL / "example_row.json").read_text()))
    (tmp_path / "row.jsonl").write_text(record)
    done = run("predict", "row.jsonl", "--model", REAL / "model.txt.gz", "--explain")
    assert scores(done) == close([0.018766640509243017])
    assert shares(done)[1].sum() == close(-3.956729457819141, 1e-5)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("left_child=1 -1", "left_child=1 0", "is no tree"),
        ("left_child=1 -1", "left_child=1 -9", "`left_child`"),
        ("split_feature=0", "split_feature=3", "`split_feature`"),
        ("threshold=0.1 0", "threshold=0.1 1", "`threshold`"),
        ("num_leaves=4", "num_leaves=8000000", "in tree 0"),
        ("leaf_value=0.125", "leaf_value=nan", "in tree 1"),
        ("end of trees", "", "cut short"),
        ("is_linear=0", "is_linear=1", "linear trees"),
        ("binary sigmoid:1", "regression", '"regression"'),
        ("end of trees", "end of trees\npandas_categorical:[[3, 9]]", "pandas categories"),
        ("label_index=0", "malrefine_format=2", "format that this version does not know"),
        ("tree\n", "{", "not a malrefine model, a LightGBM model"),
    ],
)
def test_a_bad_model_is_refused_with_the_cause(predict, old, new, cause):
    assert cause in predict(TWO_TREES.replace(old, new, 1), [[0, 0, 0]], status=1).stderr.decode()


def test_columns_are_matched_by_name_or_else_by_width(predict, tmp_path):
    write_csv(tmp_path / "mixed.csv", ["c", "extra", "b", "a"], [[33, 7, 1, 0], [1, 8, -1, 1]])
    assert scores(predict(TWO_TREES, "mixed.csv")) == close(expit([-1.375, 0.375]))
    write_csv(tmp_path / "other.csv", ["a", "b", "d"], [[1, 2, 3]])
    assert b'lacks ["c"]' in predict(TWO_TREES, "other.csv", status=1).stderr
    message = predict(TWO_TREES, np.ones((2, 2568)), status=1).stderr
    assert b"takes 3 columns, but the input has 2568 columns (likely EMBER version 3)" in message


def test_a_trained_model_keeps_its_names_and_is_lightgbms_too(train, run, tmp_path):
    rows, labels = sample()
    names = ["a b", "a_b", 'say "x", y', "größe:[%20]", "plain"]
    table = [[*row, ["good one", "=bad"][label]] for row, label in zip(rows, labels, strict=True)]
    write_csv(tmp_path / "t.csv", [*names, "kind"], [*table, table[0], [1, 2, 3, 4, 5, ""]])
    message = train("t.csv", "--label", "kind", "--trees", 20, "-j", 1)
    assert "400 samples, without 1 duplicate, without 1 unlabelled" in message
    assert float(re.search(r"AUC (\S+),", message)[1]) > 0.8
    train("t.csv", "--label", "kind", "--trees", 20, "-j", 2, output="again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "trained").read_bytes()

    model = lightgbm.Booster(model_file=tmp_path / "trained")
    assert model.num_trees() == 20
    write_csv(tmp_path / "turned.csv", names[::-1], rows[:, ::-1])
    done = run("predict", "turned.csv", "--model", "trained", "--positive", "good one", "--explain")
    assert scores(done) == close(model.predict(rows))
    assert shares(done)[0] == ["base", *(name.replace('"', '\\"') for name in names)]


def test_a_few_dozen_rows_are_enough_and_one_class_is_not(train, tmp_path):
    write_csv(tmp_path / "t.csv", ["x", "label"], [[i, "abc"[i // 10]] for i in range(30)])
    assert "AUC 1.0000" in train("t.csv", "--positive", "b")
    assert "malrefine_classes=(others) b\n" in (tmp_path / "trained").read_text()
    write_csv(tmp_path / "t.csv", ["x", "label"], [[i, "a"] for i in range(30)])
    assert "needs two classes" in train("t.csv", status=1)
    assert "not for --arch lightgbm" in train("t.csv", "--epochs", 3, status=2)


@pytest.fixture
def executables(tmp_path):
    """Only their imports tell the classes apart."""
    for label, function in ("benign", b"ReadFile"), ("malware", b"WinExec"):
        (tmp_path / "files" / label).mkdir(parents=True)
        for i in range(12):
            pe = Pe(timestamp=i)
            pe.put_imports((b"kernel32.dll", [function]))
            (tmp_path / f"files/{label}/{i:02}.exe").write_bytes(pe.build())


@pytest.mark.parametrize("version", [2, 3])
def test_executables_are_scored_as_their_vectors_are(run, train, executables, tmp_path, version):
    train("files", "--version", version, "--trees", 5)
    text = (tmp_path / "trained").read_text()
    assert ("[categorical_feature: 2,3,4,5,6,701,702]" in text) == (version == 3)
    run("features", "files", "--version", version, "-o", "rows.npy")
    model = lightgbm.Booster(model_str=text)
    rows = np.load(tmp_path / "rows.npy")
    (tmp_path / "empty").touch()
    done = run("predict", "empty", "files", "--model", "trained", "--explain", status=1)
    assert done.stderr.startswith(b"empty: ")
    assert scores(done) == close(model.predict(rows))
    assert list(scores(done) > 0.5) == [False] * 12 + [True] * 12
    names, amounts = shares(done)
    blocks = np.array([name.partition(".")[0] for name in model.feature_name()] + ["base"])
    expected = model.predict(rows, pred_contrib=True)
    assert close([expected[:, blocks == name].sum(axis=1) for name in names]) == amounts.T


def test_a_dialect_that_is_not_the_models_is_refused(run, train, executables):
    train("files", "--dialect", "whole", "--trees", 2)
    assert len(scores(run("predict", "files", "--model", "trained"))) == 24
    run("features", "files", "-o", "chars.npy")
    message = run("predict", "chars.npy", "--model", "trained", status=1).stderr
    assert b"whole" in message and b"chars" in message
    assert b"`audit " in run("evaluate", "files", "--model", "trained", "-o", "x", status=1).stderr


def test_a_terminal_is_shown_the_imports_that_count(run, program, executables, tmp_path):
    run("features", "files", "-o", "rows.npy")
    rows = np.load(tmp_path / "rows.npy")
    rows[:, :1199] = rows[:, 2223:] = 0
    rows[:12] = 0
    boost(rows, [0] * 12 + [1] * 12, min_data_in_leaf=2).save_model(tmp_path / "model")
    reader, writer = pty.openpty()
    words = [program, "predict", "files/malware/00.exe", "--model", "model", "--explain"]
    subprocess.run(words, stdout=writer, cwd=tmp_path, check=True, timeout=60)
    text = os.read(reader, 1 << 16).decode()
    os.close(reader), os.close(writer)
    assert re.search(r"00.exe: 0.\d+ flagged", text)
    assert re.search(r"imports.functions.\d+ = -?1: kernel32.dll:WinExec", text)


def test_refinement_cuts_junk_out_of_the_byte_blocks_alone(predict, example, tmp_path):
    (tmp_path / "padded").write_bytes(example)
    counts, size = np.zeros((2, 2381, 1))
    counts[0], size[616] = 1, 1 / len(example)
    done = predict(linear_model(counts * 0.9), "padded", "--refine")
    assert scores(done, 2) > scores(done)  # Zeros are a larger share of what is left.
    done = predict(linear_model(size * 0.9), "padded", "--refine")
    assert scores(done, 2) == scores(done)
    assert b"no code" in predict(TWO_TREES, [[0, 0, 0]], "--refine", status=1).stderr


WEIGHTS = np.array([[0.5, 0, 1], [-1, 0.25, 0], [2, 1, -1], [0, 0.5, 0.5]])
ROWS = np.random.default_rng(1).normal(size=(5, 4))


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(linear_model(WEIGHTS[:, :1]), id="a logit"),
        pytest.param(linear_model(WEIGHTS[:, :1], "Sigmoid", DOUBLE, 2), id="a probability"),
        pytest.param(linear_model(WEIGHTS[:, :1] * [0, 1], "Softmax", classes=[0, 1]), id="maps"),
    ],
)
def test_the_shares_of_a_linear_onnx_model_are_its_terms(predict, model):
    done = predict(model, ROWS, "--explain")
    assert scores(done) == close(expit(ROWS @ WEIGHTS[:, 0]))
    assert shares(done)[1] == close(np.c_[np.zeros(5), ROWS * WEIGHTS[:, 0]], 1e-4)


def test_an_onnx_model_names_its_classes_and_a_bad_row_spoils_no_other(predict):
    model = linear_model(WEIGHTS, "Softmax", classes=["worm", "benign", "trojan"])
    done = predict(model, [*ROWS, [np.nan] * 4], "--explain", status=1)
    expected = 1 - softmax(ROWS @ WEIGHTS, axis=1)[:, 1]
    assert scores(done) == close(expected)
    assert shares(done)[1].sum(axis=1) == close(logit(expected), 1e-4)
    assert b"5: the model gave" in done.stderr
    assert b"--vocabulary" in predict(summing_model([[1]]), ROWS, status=1).stderr
