"""The audit of a table, against independent answers. All data is synthetic but the shared sets."""

import shutil
from pathlib import Path

import lightgbm
import numpy as np
import pyarrow.parquet
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from tests.audits import COLUMNS, PROBES, QUICK, REPRESENTATIONS, Audit, made_up, write_table

VALUES, LABELS = made_up()
NAMES = [f"s{row}" for row in range(len(LABELS))]
OPTIONS = [*QUICK, "--intensities", "0,0.5"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("audit")


@pytest.fixture(scope="module")
def data(folder):
    return write_table(folder / "data.csv", VALUES, LABELS, NAMES)


@pytest.fixture(scope="module")
def audit(data, folder):
    return Audit(data, folder / "first", *OPTIONS, "--fail-under", 0.5)


@pytest.fixture(scope="module")
def booster(folder):
    """Reads only `signal.0` and `signal.1`, in the other order."""
    values, labels = made_up(seed=1)
    rows = lightgbm.Dataset(values[:, [1, 0]], labels, feature_name=["signal.1", "signal.0"])
    settings = {"objective": "binary", "verbose": -1, "num_threads": 1}
    return lightgbm.train(settings, rows, 20).save_model(folder / "model.txt")


@pytest.fixture(scope="module")
def with_model(audit, data, booster, folder):
    shutil.copytree(audit.folder, folder / "second")
    return Audit(data, folder / "second", *OPTIONS, "--model", folder / "model.txt")


def column(audit, name, kind=str):
    return np.array([kind(row[name]) for row in audit.rows()])


def test_has_the_promised_keys_and_parts(audit):
    results = audit.results
    assert list(results["representations"]) == REPRESENTATIONS
    for record in results["representations"].values():
        low, high = record["clean"]["auc_interval"]
        assert 0.85 < low < record["clean"]["auc"] < high <= 1
        assert list(record["probes"]) == PROBES
        assert all(0.5 < probe["f1"] < 1 for probe in record["probes"].values())
    assert "EMBER" in results["skipped_probes"]["histogram"]
    assert [results["data"][part] for part in ("train", "test", "holdout")] == [360, 360, 480]
    assert results["gate"]["passed"]


def test_the_page_has_the_figures(with_model, browser):
    fragility = with_model.results["fragility"]
    browser.open(with_model.folder / "report.html")
    assert f"{fragility['share']:.1%} of the held-out samples" in browser.text("h1")
    browser.do("page.locator('select').first().selectOption('vae')")
    assert set(browser.charts()) >= {
        "Neighbours kept: vae",
        "ROC curves",
        "Precision and recall",
        "Latent paths: centroid",
        "Box-count fits",
        "Escape times by class",
        "LED: how far the escape times move",
        "Flow shift: residual",
        "VAE loss",
        "PINNFlow losses",
        *(f"Plane of {name}" for name in REPRESENTATIONS),
    }
    listed = [row["Sample"] for row in browser.rows("The most fragile")]
    assert listed == [sample["path"] for sample in fragility["most_fragile"]]


def test_auc_and_f1_are_those_of_scikit_learn(audit):
    tested = column(audit, "split") == "test"
    scores = column(audit, "score", float)[tested]
    clean = audit.results["representations"]["full"]["clean"]
    assert clean["auc"] == pytest.approx(roc_auc_score(LABELS[tested], scores), abs=1e-6)
    assert clean["f1"] == pytest.approx(f1_score(LABELS[tested], scores >= 0.5))


def test_pca_is_that_of_scikit_learn_on_the_training_rows(audit):
    scaled = StandardScaler().fit_transform(np.log1p(VALUES[column(audit, "split") == "train"]))
    shares = audit.results["training"]["pca"]["explained_share"]
    assert shares == pytest.approx(PCA(6).fit(scaled).explained_variance_ratio_, abs=1e-4)


def test_own_model_is_scored_as_lightgbm_does_and_compared_by_mcnemar(audit, with_model, booster):
    scores = column(with_model, "score", float)
    assert scores == pytest.approx(booster.predict(VALUES[:, [1, 0]]), abs=1e-6)
    tested = column(audit, "split") == "test"
    ours, theirs = ((s >= 0.5) == LABELS for s in (column(audit, "score", float), scores))
    b, c = (ours & ~theirs)[tested].sum(), (theirs & ~ours)[tested].sum()
    tests = {(each["first"], each["second"]): each for each in with_model.results["mcnemar"]}
    exact = stats.binomtest(b, b + c).pvalue
    expected = exact if b + c < 25 else stats.chi2.sf((abs(b - c) - 1) ** 2 / (b + c), 1)
    assert tests["full", "model"]["p"] == pytest.approx(expected)
    assert {row["blocks"] for row in with_model.rows()} == {"", "signal"}
    assert "vae: kept from an earlier run" in with_model.err


def test_nothing_changes_at_intensity_zero(with_model):
    results = with_model.results
    for record in [*results["representations"].values(), results["model"]]:
        for probe in record["probes"].values():
            zero, half, _ = probe["intensities"]
            assert (zero["t"], zero["flips"], zero["log_odds_shift"]) == (0, 0, 0)
            assert zero["f1"] == record["holdout"]["f1"]
            if record is not results["model"]:
                assert (zero["displacement"], zero["cosine"], zero["neighbour_overlap"]) == (
                    0,
                    1,
                    1,
                )
                assert 0 < half["displacement"] < probe["displacement"]
    for record in results["diagnostics"].values():
        zero = record["intensities"][0]
        assert {each["mean"] for each in [zero["led"], *zero["shifts"].values()]} == {0}


def test_the_least_intensity_is_where_the_verdict_flips(data, folder, audit):
    """With a model of one threshold, the centroid probe flips a sample at a known intensity."""
    is_high = VALUES[:, 0] > 20
    rows = lightgbm.Dataset(VALUES[:, :1], is_high, feature_name=["signal.0"])
    settings = {"objective": "binary", "verbose": -1, "num_leaves": 2, "learning_rate": 1}
    stump = lightgbm.train(settings, rows, 1).save_model(folder / "stump.txt")
    edge = np.log1p(stump.dump_model()["tree_info"][0]["tree_structure"]["threshold"])
    options = ["--fitted", audit.folder, "--model", folder / "stump.txt"]
    found = column(
        Audit(data, folder / "stump", *options), "least_centroid", lambda t: float(t or 9)
    )

    logs = np.log1p(VALUES[:, 0])
    centre = logs[(column(audit, "split") == "train") & (LABELS == 0)].mean()
    exact = (logs - edge) / (logs - centre) / 0.25
    flips = (LABELS == 1) & (logs > edge) & (exact < 1)
    assert flips.sum() > 20
    assert np.array_equal(found < 9, flips)
    assert found[flips] == pytest.approx(exact[flips] + 1 / 128, abs=1 / 127)


def test_the_two_tables_of_samples_agree(audit):
    table = pyarrow.parquet.read_table(audit.folder / "samples.parquet").to_pydict()
    assert table["path"] == NAMES == list(column(audit, "path"))
    least = [float(t) if t else None for t in column(audit, "least_intensity")]
    assert table["least_intensity"] == pytest.approx(least)


def test_shuffled_labels_give_chance(tmp_path):
    values, labels = made_up(3000)
    data = write_table(tmp_path / "t.csv", values, np.random.default_rng(0).permutation(labels))
    audit = Audit(data, tmp_path / "out", "--epochs", 4, "--intensities", 1)
    for record in audit.results["representations"].values():
        assert record["clean"]["auc"] == pytest.approx(0.5, abs=0.06)
        assert record["holdout"]["auc"] == pytest.approx(0.5, abs=0.06)


def test_a_broken_run_resumes_to_the_same_result_on_one_thread(audit, data, tmp_path):
    shutil.copytree(audit.folder / "fitted", tmp_path / "fitted")
    (tmp_path / "fitted/flows.safetensors").unlink()
    (tmp_path / "fitted/vae.safetensors").write_bytes(b"damaged")
    refused = Audit(data, tmp_path / "out", "--fitted", tmp_path, status=1)
    assert 'its stage "vae" cannot be used' in refused.err
    again = Audit(data, tmp_path, *OPTIONS, "--fail-under", 0.5, "--jobs", 1)
    assert "pca: kept" in again.err
    assert (again.results, again.rows()) == (audit.results, audit.rows())


def test_a_fitted_audit_applies_to_unlabelled_samples_in_any_column_order(audit, tmp_path):
    new = write_table(
        tmp_path / "new.csv", VALUES[99::-1, ::-1], None, NAMES[99::-1], COLUMNS[::-1]
    )
    applied = Audit(new, tmp_path / "out", "--fitted", audit.folder, "--intensities", "0,0.5")
    for key in ("path", "score", "least_gaussian"):
        assert list(column(applied, key)) == list(column(audit, key)[99::-1])
    assert "f1" not in applied.results["representations"]["full"]["clean"]
    gated = Audit(new, tmp_path / "out", "--fitted", audit.folder, "--fail-under", 0.5, status=1)
    assert "no F1 to gate on" in gated.err


def test_a_new_family_counts_as_malicious_and_the_fitted_audit_stays(audit, tmp_path):
    new = write_table(tmp_path / "t.csv", VALUES[:40], np.where(LABELS[:40], "lockbit", "Benign"))
    applied = Audit(new, tmp_path / "out", "--fitted", audit.folder)
    assert applied.results["data"]["positive"] == 20
    assert '"lockbit" counts as positive' in applied.err
    assert "would be replaced" in Audit(new, audit.folder, "--fitted", audit.folder, status=1).err


def test_doubtful_labels_and_a_leaking_column_are_named(run, tmp_path):
    columns = [*COLUMNS, "oracle", "legitimate"]
    rows = np.column_stack([VALUES, LABELS, 1 - LABELS])[:200]
    data = write_table(tmp_path / "t.csv", rows, np.where(LABELS, "b", "a")[:200], None, columns)
    train = ["train", "detector", data, "--arch", "lightgbm", "--trees", 2, "-o", "m.txt"]
    said = run(*train).stderr.decode()
    assert '"b" is taken for the malicious class' in said
    assert 'a label or an index: "oracle"\n' in said
    assert "would mean benign" in Audit(data, tmp_path / "o", "--label", "legitimate", status=1).err


def test_training_replaces_no_file_that_it_reads(run, tmp_path):
    np.save(tmp_path / "X.npy", VALUES)
    np.save(tmp_path / "y.npy", LABELS)
    for data in ("X.npy", "."):
        said = run("train", "detector", data, "--arch", "lightgbm", "-o", "y.npy", status=1).stderr
        assert b"replace its own data" in said
    assert np.array_equal(np.load(tmp_path / "y.npy"), LABELS)


def test_a_worse_release_fails_the_gate_and_the_baseline_shows_it(audit, tmp_path):
    weak = np.where(np.arange(len(COLUMNS)) < 3, made_up(seed=2)[0][:, 4:5], VALUES)
    data = write_table(tmp_path / "weak.csv", weak, LABELS)
    options = [*QUICK, "--fail-under", 0.85, "--baseline", audit.folder]
    worse = Audit(data, tmp_path / "out", *options, status=3)
    results = worse.results
    lowest = min(probe["f1"] for probe in results["representations"]["full"]["probes"].values())
    assert results["gate"]["f1"] == lowest
    assert "The gate FAILS" in worse.out
    first = results["baseline"]["figures"][0]
    assert first["before"] == audit.results["representations"]["full"]["clean"]["auc"]
    assert (first["change"], results["baseline"]["same_samples"]) == ("worse", False)


def test_awkward_columns_few_rows_and_text_labels_work(tmp_path):
    values = made_up(300)[0]
    values[::7, 0], values[::5, 1], values[:, 4], values[:, 5] = np.nan, np.inf, 3, np.nan
    values[:, 6] *= 1e30
    labels = np.where(np.arange(300) < 10, "Malware", "Benign")
    names = ["=cmd()", "\x1b[2J", *NAMES[2:300]]
    audit = Audit(write_table(tmp_path / "t.csv", values, labels, names), tmp_path / "out", *QUICK)
    assert audit.results["positive"] == "Malware"
    assert all(name in audit.err for name in ("signal.0", "signal.1", "noise.0"))
    assert audit.rows()[0]["path"] == "'=cmd()"
    assert "\x1b" not in audit.out + audit.err


@pytest.mark.parametrize(
    ("values", "labels", "message"),
    [
        (VALUES[:18], LABELS[:18], "too few to split"),
        (VALUES, np.ones_like(LABELS), "one class"),
        (np.tile(VALUES[:2], (50, 1)), LABELS[:100], "1 distinct sample"),
        (VALUES, np.arange(len(LABELS)) % 3 + 1, "--positive"),
    ],
)
def test_refuses_data_that_cannot_be_audited(tmp_path, values, labels, message):
    data = write_table(tmp_path / "t.csv", values, labels)
    assert message in Audit(data, tmp_path / "out", status=1).err
    assert not (tmp_path / "out").exists()


def test_never_replaces_its_input(data, tmp_path):
    own = Path(shutil.copy(data, tmp_path / "samples.csv"))
    assert "mix with the input" in Audit(own, tmp_path, status=1).err
    assert own.read_bytes() == data.read_bytes()


def test_clamp_reaches_its_baseline_without_collapse(tmp_path):
    data = Path(__file__).parents[2] / "shared/data/clamp/ClaMP_Integrated-5184.csv"
    if not data.exists():
        pytest.skip("the shared data is absent")
    results = Audit(data, tmp_path).results
    assert results["representations"]["full"]["clean"]["auc"] > 0.9990 - 0.005
    assert not results["training"]["vae"]["collapsed"]
