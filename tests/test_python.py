"""The Python package, against the command."""

import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import malrefine
from malrefine.sklearn import EmberFeatures, Refiner, Representation
from tests.audits import made_up
from tests.conftest import python_environment
from tests.doc_files import OWN, program, programs
from tests.synthetic import stream_rows, write_rows

JUNKED = program("malware", 0, junk=True)
ROWS, LABELS = made_up(120)
AUDIT = {"epochs": 1, "flow_epochs": 1, "latents": 2}
EVALUATE = {"epochs": 1, "max_length": 100, "splits": 1, "queries": 2, "budgets": [0.25]}
EVALUATE |= {"attacks": ["greedy"], "skip": ["paper", "adversarial_training"]}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample.exe").write_bytes(JUNKED)
    for label in OWN:
        programs(tmp_path / "samples" / label, label, range(12))
    write_rows(tmp_path / "streams.tsv", stream_rows(each=12))


def words_of(options):
    for key, value in options.items():
        yield "--" + key.replace("_", "-").removeprefix("as-")
        if value is not True:
            yield ",".join(map(str, value)) if isinstance(value, list) else value


def cells_of(done):
    return [tuple(line.split("\t")) for line in done.stdout.decode().splitlines()]


def xor_share(texts):
    return [text.split().count("xor") / len(text.split()) for text in texts]


@pytest.mark.parametrize("options", [{}, {"likely": True, "calls": True, "context": 0}])
def test_scan_equals_the_command(run, options):
    printed = run("scan", "--json", "sample.exe", "samples", *words_of(options)).stdout
    scan = malrefine.scan(["sample.exe", "samples"], **options)
    assert list(scan) == [json.loads(line) for line in printed.splitlines()]
    assert scan[0]["findings"] and scan[-2:] == [scan[23], scan[24]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("opcodes", {}),
        ("opcodes", {"refined": True, "as_bytes": True, "by_function": True}),
        ("refine", {"threshold": 0.2, "jobs": 1}),
    ],
)
def test_streams_equal_the_command(run, name, options):
    inputs = ["sample.exe", "streams.tsv" if name == "refine" else "samples"]
    streams = getattr(malrefine, name)(inputs, **options)
    assert list(streams) == cells_of(run(name, *inputs, *words_of(options)))
    assert streams.to_arrow().to_pylist() == [stream._asdict() for stream in streams]


def test_bytes_are_read_as_files_are(tmp_path):
    (tmp_path / "--raw").write_bytes(JUNKED)
    sources = [JUNKED, bytearray(JUNKED), malrefine.Sample("mine", JUNKED), "--raw"]
    scan = malrefine.scan(sources)
    assert [record["path"] for record in scan] == ["<bytes 0>", "<bytes 1>", "mine", "--raw"]
    assert all(record["findings"] == scan[-1]["findings"] for record in scan)
    assert malrefine.scan(malrefine.Sample("[a,b]", JUNKED))[0]["path"] == "./[a,b]"
    code = malrefine.scan(bytes.fromhex("575fc3"), raw="x86", base=0x1000, entries=[0x1002])
    assert code[0]["findings"][0]["instructions"][0]["address"] == "0x1000"


def test_clean_and_restore(run, tmp_path):
    run("clean", "sample.exe", "-o", "cleaned", "--undo", "undo.json")
    cleaned = malrefine.clean(JUNKED)
    assert cleaned.data == (tmp_path / "cleaned").read_bytes() != JUNKED
    assert cleaned.undo == (tmp_path / "undo.json").read_text()
    assert malrefine.restore(cleaned.data, cleaned.undo) == JUNKED
    with pytest.raises(malrefine.Error):
        malrefine.restore(JUNKED, cleaned.undo)

    malrefine.clean_files("sample.exe", "copies/", undo="all.json")
    malrefine.restore_files("copies", "back", undo="all.json")
    assert (tmp_path / "back/sample.exe").read_bytes() == JUNKED
    with pytest.raises(malrefine.UsageError, match="never changed"):
        malrefine.clean_files("sample.exe", "sample.exe")


@pytest.mark.parametrize("version", [2, 3])
def test_features_equal_the_command(run, version):
    run("features", "samples", "--version", version, "-o", "a.parquet")
    written = pyarrow.parquet.read_table("a.parquet")
    features = malrefine.features("samples", version=version)
    table = features.to_arrow(wide=True)
    assert table.column_names == written.column_names
    assert np.array_equal(features.matrix.T, np.array(written.columns[4:]))
    assert table.select(range(3)).to_pylist() == written.select(range(3)).to_pylist()
    assert np.array_equal(malrefine.features(["a.parquet"] * 2).matrix[24:], features.matrix)


def test_arrow_shares_the_memory_and_keeps_it_alive():
    features = malrefine.features(JUNKED)
    address, copy = features.matrix.ctypes.data, features.matrix.copy()
    values = features.to_arrow()["features"].chunk(0).values
    del features
    gc.collect()
    assert values.buffers()[1].address == address
    assert np.array_equal(values, copy[0])


@pytest.mark.parametrize("name", ["scan", "opcodes", "refine", "features"])
def test_one_bad_input_hides_no_other(run, name):
    function, missing = getattr(malrefine, name), os.fsdecode(b"no\xffne")
    with pytest.warns(malrefine.InputWarning):
        result = function([missing, "sample.exe", b""])
    assert [error.file for error in result.failures] == [missing, "<bytes 2>"]
    assert len(result) == (3 if name == "scan" else 1)
    with pytest.warns(malrefine.InputWarning):
        assert len(function([missing, b""]).failures) == 2
    with pytest.raises(malrefine.Error) as raised:
        function("absent")
    error = pickle.loads(pickle.dumps(raised.value))
    told = run("scan", "absent", status=1).stderr.decode()
    assert told == f"{error.file}: {error.cause}; {error.remedy}\n"


def test_wrong_usage_and_bad_models():
    for options in ({"threshold": 2}, {"jobs": 0}, {"raw": "arm"}, {"colour": "red"}):
        with pytest.raises(malrefine.UsageError):
            malrefine.refine("sample.exe", **options)
    with pytest.raises(malrefine.Error, match="<model>"):
        malrefine.refine(["sample.exe"], model=b"no model")
    with pytest.raises(TypeError):
        malrefine.scan([1])


def test_light_functions_load_nothing_heavy():
    script = """if True:
        import sys, malrefine
        for name in "scan", "clean", "opcodes", "refine", "features":
            getattr(malrefine, name)("sample.exe")
        assert "libtorch" not in open("/proc/self/maps").read()
        assert not {"sklearn", "pyarrow"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], env=python_environment(), check=True)


def test_calls_on_several_threads_keep_apart():
    samples = [[program("benign", seed)] * 8 for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(malrefine.opcodes, samples))
    assert list(map(list, together)) == [list(malrefine.opcodes(each)) for each in samples]


def test_ctrl_c_stops_training(tmp_path):
    malrefine.predict(ROWS, lambda rows: rows[:, 0] * 0)  # loads the module
    rows, labels = made_up(50_000)
    labels = np.random.default_rng(0).permutation(labels)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    # The timer can only fire while the GIL is released.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        malrefine.train_detector(rows, "never.txt", labels=labels, trees=100_000)
    assert time.monotonic() - start < 10
    assert not (tmp_path / "never.txt").exists()


def test_a_model_of_streams_equals_the_command(run, tmp_path):
    options = {"epochs": 1, "max_length": 100}
    run("train", "detector", "streams.tsv", "-o", "theirs", *words_of(options))
    model = malrefine.train_detector("streams.tsv", "ours", **options)
    assert model.path.read_bytes() == (tmp_path / "theirs").read_bytes()
    inputs = ["sample.exe", "streams.tsv"]
    ids, before, after, _ = zip(
        *cells_of(run("predict", *inputs, "--model", "ours", "--refine")), strict=True
    )
    ours = malrefine.predict(inputs, model, refine=True)
    assert ours.ids == list(ids)
    assert np.allclose([ours.scores, ours.refined_scores], np.double([before, after]), atol=1e-6)


def test_a_model_of_features_equals_the_command(run, tmp_path):
    run("train", "detector", "samples", "--arch", "lightgbm", "--trees", 3, "-o", "theirs")
    features = malrefine.features("samples")
    model = malrefine.train_detector(features, "ours", trees=3)
    assert model.path.read_bytes() == (tmp_path / "theirs").read_bytes()

    model = malrefine.train_detector(ROWS, "narrow", labels=LABELS)
    np.save("rows.npy", ROWS)
    printed = [float(row[1]) for row in cells_of(run("predict", "rows.npy", "--model", "narrow"))]
    ours = malrefine.predict(ROWS, model, explain=True)
    assert np.allclose(ours.scores, printed, atol=1e-6) and np.ptp(printed) > 0.5
    assert np.allclose(1 / (1 + np.exp(-sum(ours.shares.values()))), ours.scores)
    assert ours.to_arrow()["score"].chunk(0).buffers()[1].address == ours.scores.ctypes.data
    table = pyarrow.table({f"column_{i}": column for i, column in enumerate(ROWS.T)})
    assert np.array_equal(malrefine.predict(table, model).scores, ours.scores)


def test_a_function_is_a_detector():
    threads = set()

    def detector(texts):
        threads.add(threading.current_thread())
        return xor_share(texts)

    scored = malrefine.predict(["sample.exe", "samples"], detector, refine=True)
    streams = malrefine.opcodes(["sample.exe", "samples"])
    assert np.allclose(scored.scores, xor_share(stream.text for stream in streams))
    assert scored.refined_scores[0] > scored.scores[0]
    assert threads == {threading.current_thread()}

    fitted = LogisticRegression().fit(np.log1p(ROWS), LABELS)
    scored = malrefine.predict(np.log1p(ROWS), fitted.predict_proba)
    assert np.allclose(scored.scores, fitted.predict_proba(np.log1p(ROWS))[:, 1])
    scored = malrefine.predict(JUNKED, lambda rows: rows[:, 0], reads="features")
    assert np.allclose(scored.scores, malrefine.features(JUNKED).matrix[:, 0])


@pytest.mark.parametrize("scores", [[0.5, 0.5], [float("nan")], [2]])
def test_a_function_must_give_probabilities(scores):
    with pytest.raises(malrefine.Error, match="one score from 0 to 1"):
        malrefine.predict("sample.exe", lambda _: scores)


def test_the_exception_of_a_function_comes_back():
    error = LookupError("mine")

    def detector(_):
        raise error

    for call in (
        lambda: malrefine.predict("samples", detector),
        lambda: malrefine.audit(ROWS, "out", labels=LABELS, model=detector, **AUDIT),
    ):
        with pytest.raises(LookupError) as raised:
            call()
        assert raised.value is error


def test_evaluate_equals_the_command(run, tmp_path):
    awk = """awk '{print (gsub(/xor/, "") > 6) ? 0.75 : 0.25}'"""
    printed = run("evaluate", "streams.tsv", "-o", "out", "--command", awk, *words_of(EVALUATE))
    theirs = json.loads((tmp_path / "out/results.json").read_text())

    def detector(texts):
        return [0.75 if text.count("xor") > 6 else 0.25 for text in texts]

    ours = malrefine.evaluate("streams.tsv", "out", model=detector, **EVALUATE)
    assert ours.results["detectors"]["own"]["attacks"] == theirs["detectors"]["own"]["attacks"]
    assert ours.by_class == {"malware": ours.results}
    assert str(ours).splitlines()[0] == printed.stdout.decode().splitlines()[0]


def test_audit_equals_the_command(run, tmp_path):
    np.savez("table.npz", X=ROWS, y=LABELS)
    printed = run("audit", "table.npz", "-o", "theirs", *words_of(AUDIT)).stdout.decode()
    ours = malrefine.audit(ROWS, "ours", labels=LABELS, **AUDIT)
    assert ours.results == json.loads((tmp_path / "theirs/results.json").read_text())
    assert f"{ours}\n" == printed and ours.passed
    assert ours.page() == (tmp_path / "theirs/report.html").read_text()

    def detector(rows):
        return rows[:, 0] > 15

    own = malrefine.audit(ROWS, "ours", labels=LABELS, model=detector, fail_under=1, **AUDIT)
    assert np.allclose(own.to_arrow()["score"], detector(ROWS)) and not own.passed


def test_a_notebook_gets_names_as_text():
    sample = malrefine.Sample('"></iframe><script>alert(1)</script>', JUNKED)
    frame = malrefine.scan(sample)._repr_html_()
    assert frame.startswith('<iframe sandbox="allow-scripts allow-downloads"')
    assert frame.count("<") == 2
    for result in malrefine.opcodes(sample), malrefine.features(sample):
        assert "&lt;script&gt;" in result._repr_html_() and "<script" not in result._repr_html_()


def test_the_refiner_and_ember_in_pipelines():
    features = malrefine.features("samples")
    for steps in ([Refiner(), CountVectorizer()], [EmberFeatures(), Representation("full")]):
        pipeline = clone(make_pipeline(*steps, LogisticRegression()))
        pipeline = pickle.loads(pickle.dumps(pipeline.fit(features.paths, features.labels)))
        assert list(pipeline.predict(features.paths)) == features.labels
    assert list(EmberFeatures().get_feature_names_out()) == features.columns

    texts = [" ".join(words) for _, _, words in stream_rows(each=12)]
    refined = Refiner(reads="stream").fit_transform(texts)
    assert list(refined) == [stream.text for stream in malrefine.refine("streams.tsv")]
    for transformer in Refiner(), EmberFeatures():
        with pytest.raises(malrefine.Error):
            transformer.transform(["sample.exe", "absent"])
        with pytest.raises(malrefine.UsageError, match="24 samples"):
            transformer.transform(["samples"])


@pytest.mark.parametrize(
    ("space", "width"),
    [("full", 12), ("pca", 2), ("vae", 2), ("vae_mandelbrot", None), ("flow_only", 6)],
)
def test_representations(space, width):
    transformer = clone(Representation(space, **AUDIT))
    points = transformer.fit_transform(ROWS, LABELS if "flow" in space else None)
    assert points.shape == (len(ROWS), width or len(transformer.get_feature_names_out()))
    assert np.isfinite(points).all() and points.std(axis=0).max() > 0
    assert np.array_equal(pickle.loads(pickle.dumps(transformer)).transform(ROWS[5:9]), points[5:9])
    if space == "pca":
        scaled = Representation("full").fit_transform(ROWS)
        variances = np.linalg.eigvalsh(np.cov(scaled.T, ddof=0))[::-1]
        assert np.allclose(points.var(axis=0), variances[:2], rtol=1e-3)
