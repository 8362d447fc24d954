"""`evaluate`, `train detector` and `predict`, on made-up streams."""

import json
import statistics
import subprocess

import pytest

from tests.synthetic import stream_rows, with_junk, write_rows

QUICK = ("--attacks", "greedy", "--budgets", "0.25", "--skip", "paper,adversarial_training")
ROWS = stream_rows()


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    """Holds the data, a detector trained on it, and a whole evaluation."""
    path = tmp_path_factory.mktemp("evaluate")
    write_rows(path / "data.tsv", ROWS)
    for command in (
        "train detector data.tsv --arch cnn -o cnn",
        "evaluate data.tsv --splits 2 --detectors cnn,malign --attacks greedy,srl,unseen,split"
        " --budgets 0.25 -o out",
    ):
        done = subprocess.run([program, *command.split()], cwd=path, check=True, stdout=-1)
    (path / "tables.txt").write_bytes(done.stdout)
    return path


@pytest.fixture(scope="module")
def results(folder):
    return json.loads((folder / "out/results.json").read_text())


def test_junk_fools_the_detector_and_refinement_undoes_it(results):
    cnn = results["detectors"]["cnn"]
    defences = cnn["defences"]
    assert results["positive"] == "malware"
    assert cnn["clean"]["f1"] > 0.9 > cnn["perturbed"]["f1"]
    assert cnn["perturbed"]["asr"] > 0.3
    assert defences["default"]["rr"] > 0.8
    assert defences["default"]["rr"] > defences["random_deletion"]["rr"]
    assert defences["default"]["real_removed"] < 0.02
    assert {"shipped", "paper", "blocklist", "adversarial_training"} < defences.keys()


def test_the_page_has_the_figures(folder, results, browser):
    browser.open(folder / "out/report.html")
    cnn = results["detectors"]["cnn"]
    assert f"cnn: {cnn['perturbed']['evading']} of {cnn['perturbed']['attacked']}" in browser.text(
        ".answer"
    )
    assert set(browser.charts()) >= {
        "Clean against recovered: cnn",
        "Spread over the splits: malign",
        "Junk removed, by family",
        "Reward curve: paper",
    }
    assert cnn["cases"][0]["id"] in browser.text("main")
    [row] = [
        r
        for r in browser.rows("All defences")
        if (r["Detector"], r["Defence"]) == ("cnn", "default")
    ]
    assert float(row["Recovered"]) == cnn["defences"]["default"]["rr"]


@pytest.mark.parametrize("name", ["cnn", "malign"])
def test_no_defence_and_the_oracle_give_the_two_ends(results, name):
    detector = results["detectors"][name]
    none, oracle = (detector["defences"][key] for key in ("none", "oracle"))
    assert (none["f1"], none["junk_recall"]) == (detector["perturbed"]["f1"], 0)
    assert (oracle["f1"], oracle["fpr"]) == (detector["clean"]["f1"], detector["clean"]["fpr"])
    assert (oracle["junk_recall"], oracle["real_removed"]) == (1, 0)
    assert (none["recovered"], oracle["recovered"]) == (0, detector["perturbed"]["evading"])


def test_figures_are_means_with_their_spread(results):
    perturbed = results["detectors"]["cnn"]["perturbed"]
    assert perturbed["f1"] == pytest.approx(statistics.mean(perturbed["splits"]["f1"]))
    assert perturbed["sd"]["f1"] == pytest.approx(statistics.stdev(perturbed["splits"]["f1"]))


def test_the_curve_trades_real_code_for_junk(results):
    points = list(results["detectors"]["cnn"]["curve"].values())
    for key in ("real_removed", "junk_recall"):
        values = [point[key] for point in points]
        assert values == sorted(values)
        assert values[0] < values[-1]


def test_the_main_attack_leaves_out_the_unseen_families(results):
    families = results["detectors"]["cnn"]["defences"]["default"]["families"]
    assert all(families[name]["inserted"] == 0 for name in results["settings"]["unseen_families"])
    assert sum(family["inserted"] for family in families.values()) > 0


def test_the_tables_show_what_the_results_hold(folder, results):
    tables = (folder / "tables.txt").read_text()
    cnn = results["detectors"]["cnn"]
    assert f"{100 * cnn['defences']['default']['rr']:.2f} ±" in tables
    assert cnn["cases"][0]["excerpt"] in tables
    assert len(results["refiners"]["paper"]["reward_curves"]) == 2


def test_a_second_run_trains_nothing_and_agrees_on_one_thread(run, folder, results, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/models").symlink_to(folder / "out/models")
    options = ("--splits", 2, "--detectors", "cnn", "-j", 1, *QUICK)
    assert b"training" not in run("evaluate", folder / "data.tsv", *options, "-o", "out").stderr
    again = json.loads((tmp_path / "out/results.json").read_text())["detectors"]["cnn"]
    assert again["defences"]["default"] == results["detectors"]["cnn"]["defences"]["default"]


def test_an_own_detector_and_refiner_are_measured_and_not_retrained(run, folder, tmp_path):
    refiner = next((folder / "out/models").glob("split1-lookahead*"))
    own = ("--model", folder / "cnn", "--refiner", refiner, "--splits", 1, "--epochs", 1)
    run("evaluate", folder / "data.tsv", *own, *QUICK, "-o", "out")
    detectors = json.loads((tmp_path / "out/results.json").read_text())["detectors"]
    assert list(detectors) == ["own"]
    assert detectors["own"]["defences"]["own"]["rr"] > 0.5
    assert [path.name.split("-")[1] for path in (tmp_path / "out/models").iterdir()] == [
        "lookahead"
    ]


def test_each_positive_class_gets_a_folder_that_its_name_cannot_leave(run, tmp_path):
    data = write_rows(tmp_path / "data.tsv", stream_rows(("../a", "b", "c"), each=15))
    options = ("--splits", 1, "--detectors", "cnn", "--epochs", 1, *QUICK, "-o", "out")
    assert b"pass --positive" in run("evaluate", data, *options, status=1).stderr
    run("evaluate", data, "--positive", "../a,B", *options)
    found = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("results.json")}
    assert found == {"out/results.json", "out/%2e%2e%2fa/results.json", "out/b/results.json"}


def test_predict_prints_a_score_for_each_sample(run, folder):
    output = run("predict", folder / "data.tsv", "--model", folder / "cnn").stdout.decode()
    rows = [line.split("\t") for line in output.splitlines()]
    assert [name for name, _ in rows] == [name for name, _, _ in ROWS]
    right = sum((float(score) >= 0.5) == name.startswith("malware") for name, score in rows)
    assert right > 0.9 * len(rows)


def test_predict_refine_flags_a_verdict_that_changes(run, folder, tmp_path):
    name, label, words = ROWS[-1]
    rows = [(name, label, words), ("padded", label, with_junk(words, ["push", "pop"]))]
    short = f"awk -F'\\t' '{{print (split($3, w, \" \") < {len(words) + 4})}}'"
    refiner = next((folder / "out/models").glob("split1-lookahead*"))
    options = ("--command", short, "--refine", "--refiner", refiner)
    output = run("predict", write_rows(tmp_path / "in.tsv", rows), *options).stdout.decode()
    assert output == f"{name}\t1.000000\t1.000000\tsame\npadded\t0.000000\t1.000000\tchanged\n"


def test_predict_refine_takes_proved_junk_out_of_an_executable(run, example):
    count = "awk -F'\\t' '{print split($3, w, \" \") / 10000}'"
    output = run("predict", "-", "--command", count, "--refine", stdin=example).stdout.split()
    lengths = [
        len(run("opcodes", *flags, "-", stdin=example).stdout.split()) - 1
        for flags in ((), ("--refined", "--keep-padding"))
    ]
    assert [round(10000 * float(score)) for score in output[1:3]] == lengths


def test_a_model_of_the_wrong_kind_is_refused(run, folder):
    assert b"no refiner" in run("refine", "-", "--model", folder / "cnn", status=1).stderr
    refiner = next((folder / "out/models").glob("split1-lookahead*"))
    assert b"no detector" in run("predict", "-", "--model", refiner, status=1).stderr


def test_a_model_never_replaces_its_data(run, tmp_path):
    data = write_rows(tmp_path / "data.tsv", ROWS)
    assert b"replace" in run("train", "detector", data, "-o", "./data.tsv", status=1).stderr


def test_a_detector_of_another_class_is_refused(run, tmp_path):
    data = write_rows(tmp_path / "data.tsv", stream_rows(("a", "b", "c"), each=10))
    run("train", "detector", data, "--positive", "a", "--epochs", 1, "-o", "a.model")
    done = run("evaluate", data, "--positive", "b", "--model", "a.model", "-o", "out", status=1)
    assert b'no class called "b"' in done.stderr


def test_a_detector_that_cannot_be_trained_does_not_stop_the_others(run, tmp_path):
    rows = [(name, label, words[i : i + 8]) for i, (name, label, words) in enumerate(ROWS)]
    options = ("--splits", 2, "--detectors", "malign,cnn", "--epochs", 1, *QUICK, "-o", "out")
    run("evaluate", write_rows(tmp_path / "data.tsv", rows), *options, status=1)
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (list(results["detectors"]), list(results["failures"])) == (["cnn"], ["malign"])


@pytest.mark.parametrize("option", ["--threshold", "--budgets", "--max-real-removed"])
def test_nan_is_wrong_usage(run, option):
    assert b"give a number" in run("evaluate", "x", "-o", "out", option, "nan", status=2).stderr
