"""The audit of pairs: of tables, of benign programs with and without junk, and of streams."""

import numpy as np
import pytest

from bench.audit_pairs import build_pairs
from bench.host import Unavailable
from tests.audits import QUICK, Audit, made_up, write_table
from tests.synthetic import stream_rows, write_rows

VALUES, LABELS = made_up(400)
NAMES = [f"s{row}.exe" for row in range(40)]
CLEAN = made_up(40, seed=1)[0]


def moved(share):
    """The signal, moved some of the way down on the scale of its logarithm."""
    logs = np.log1p(CLEAN[:, :4]) - 2 * share
    values = CLEAN.copy()
    values[:, :4] = np.sign(logs) * np.expm1(np.abs(logs))
    return values


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Audits the pairs that it is given."""
    folder = tmp_path_factory.mktemp("pairs")
    data = write_table(folder / "data.csv", VALUES, LABELS)
    options = [*QUICK, "--intensities", 1]
    return lambda *words, status=0: Audit(data, folder / "out", *options, *words, status=status)


def test_tables_pair_by_name_and_the_unmatched_are_listed(pairs, tmp_path):
    def table(side, values, rows):
        names = [f"{side}/{NAMES[row]}" for row in rows]
        return write_table(tmp_path / f"{side}.csv", values[rows], LABELS[rows], names)

    rows = np.arange(40)
    sides = [table("a", CLEAN, rows[1:]), table("b", moved(1), rows[-2::-1])]
    audit = pairs("--pairs", *sides, table("c", moved(0.25), rows[1:]))
    record = audit.results["pairs"]
    assert record["matched"] == 38
    assert [each["name"] for each in record["unmatched"]] == ["s39.exe", "b/s0.exe"]
    assert "b/s0.exe: unmatched" in audit.err
    assert record["undone"]["representations"]["full"]["displacement"] == pytest.approx(0.75, 1e-3)
    assert record["perturbed"]["representations"]["full"]["evasion_rate"] > 0.5
    for row in audit.rows("pairs"):
        assert row["clean"][1:] == row["perturbed"][1:] == row["refined"][1:]
        assert row["blocks"] in ("signal", "")


@pytest.mark.parametrize(
    "text",
    [
        "s1.exe,x2\ns2.exe,x1\ns3.exe,gone\n",
        "\ufeffPairs\r\n\r\nPerturbed;Clean\r\nx2;s1.exe\r\n\r\nx1;s2.exe\r\ngone;s3.exe\r\n",
    ],
)
def test_a_mapping_file_pairs_other_names(pairs, tmp_path, text):
    clean = write_table(tmp_path / "a.csv", CLEAN[1:4], None, NAMES[1:4])
    same = write_table(tmp_path / "b.csv", CLEAN[[2, 1]], None, ["x1", "x2"])
    assert "--pair-map" in pairs("--pairs", clean, same, status=1).err
    (tmp_path / "map.csv").write_text(text)
    record = pairs("--pairs", clean, same, "--pair-map", tmp_path / "map.csv").results["pairs"]
    assert (record["matched"], len(record["unmatched"])) == (2, 1)
    assert record["perturbed"]["representations"]["vae"]["displacement"] == 0


def test_tables_without_names_pair_in_order_only_if_they_are_as_long(pairs, tmp_path):
    clean, short = (
        write_table(tmp_path / "a.csv", CLEAN),
        write_table(tmp_path / "b.csv", CLEAN[1:]),
    )
    assert "39 against 40" in pairs("--pairs", clean, short, status=1).err
    numbered = write_table(tmp_path / "c.csv", CLEAN, None, range(1, 41))
    record = pairs("--pairs", numbered, clean).results["pairs"]
    assert record["matched"] == 40
    assert record["perturbed"]["representations"]["full"]["displacement"] == 0
    assert not (pairs().folder / "pairs.csv").exists()


def test_the_gate_covers_pairs_whose_labels_are_only_in_the_data(pairs, tmp_path):
    names = [f"{'malware' if label else 'benign'}/{row}" for row, label in enumerate(LABELS[:40])]
    clean = write_table(tmp_path / "a.csv", VALUES[:40], None, [f"a/{name}" for name in names])
    hidden = [f"b/{name}" for name in names[1::2]]
    hidden = write_table(tmp_path / "b.csv", VALUES[:40:2], None, hidden)
    results = pairs("--pairs", clean, hidden, "--fail-under", 0.6, status=3).results
    assert (results["pairs"]["matched"], results["gate"]["worst"]) == (20, "pairs")


@pytest.fixture(scope="module")
def programs(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    try:
        return build_pairs(program, folder, ["pe64-msvc"], ["O2"])
    except Unavailable as reason:
        pytest.skip(str(reason))


def test_programs_with_junk_move_in_ember_space(programs, tmp_path):
    random = np.random.default_rng(0)
    original = next(programs[0].iterdir()).read_bytes()
    for label, most in (("benign", 128), ("malware", 256)):
        (tmp_path / "data" / label).mkdir(parents=True)
        for index in range(15):
            overlay = random.integers(most, size=4000, dtype=np.uint8).tobytes()
            (tmp_path / f"data/{label}/{index}.exe").write_bytes(original + overlay)
    options = [*QUICK, "--intensities", 1, "--pairs", *programs]
    results = Audit(tmp_path / "data", tmp_path / "out", *options).results
    assert (results["data"]["features"], results["data"]["columns"]) == ("ember-v2", 2381)
    assert results["representations"]["full"]["probes"]["histogram"]["displacement"] > 0
    assert results["pairs"]["matched"] == 2
    assert results["pairs"]["perturbed"]["representations"]["full"]["displacement"] > 0


def test_refinement_undoes_the_movement_of_opcode_streams(programs, tmp_path):
    data = write_rows(tmp_path / "streams.tsv", stream_rows())
    options = [*QUICK, "--intensities", 1, "--junk", 0.2, "--pairs", *programs]
    results = Audit(data, tmp_path / "out", *options).results
    assert results["data"]["features"] == "opcode-ngrams"
    assert results["junk"]["matched"] == results["data"]["holdout"]
    assert results["junk"]["perturbed"]["representations"]["full"]["displacement"] > 0
    assert results["pairs"]["undone"]["representations"]["full"]["displacement"] > 0.5
