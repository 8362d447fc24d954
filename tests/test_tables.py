"""The reader of feature tables, seen through `features TABLE -o OUT.parquet`."""

import gzip
import io
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

X = np.array([[1, 2.5, 3], [4, 0.125, 60], [7, 8, 9]], np.float32)
CSV = "id,a,b,c,kind,Class\n10,1,2.5,3,x,0\n11,4,0.125,60,y,1\n12,7,8,9,z,1\n"


@pytest.fixture
def read(run, tmp_path):
    """Gives the features, the other columns and the messages."""

    def read(*words):
        errors = run("features", *words, "-o", "out.parquet").stderr.decode()
        table = pq.read_table(tmp_path / "out.parquet")
        about = table.select(range(4)).to_pydict() | {"columns": table.column_names[4:]}
        return np.column_stack(table.columns[4:]), about, errors

    return read


@pytest.fixture
def refuse(run):
    def refuse(*words, saying):
        errors = run("features", *words, "-o", "out.npy", status=1).stderr.decode()
        assert all(part in errors for part in saying), errors

    return refuse


def ember_rows(count, width=2381, entry=(-1, 1, -2, 1)):
    rows = np.zeros((count, width), np.float32)
    rows[:, 0] = np.arange(count) / count
    rows[:, 846 : 846 + len(entry)] = entry
    return rows


def zipped(text):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


SAVED_FORMS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted and spaced": CSV.replace("2.5", '"2,5"').replace("0.125", '"0,125" '),
    "titles": "Export, 2024\nMade by us,,,,,\n\n" + CSV,
    "dashes": CSV.replace("10,", "-,-,-,-,,\n10,"),
    "empty rows": CSV.replace("\n", "\r\n,,,,,\r\n\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "joined files": CSV.replace("12,", CSV.split()[0] + "\n12,"),
    "separators at the end": CSV.replace("\n", ",\n"),
    "a line break in a cell": CSV.replace("y", '"y\n,y"'),
    "other spellings": CSV.replace(",60,y,1", ",0x3C,y,1.0").replace(",7,", ",+7e0,"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "zip": zipped(CSV),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_csv_as_people_save_it(read, tmp_path, form):
    text = SAVED_FORMS[form]
    (tmp_path / "a.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    rows, about, errors = read("a.csv")
    assert np.array_equal(rows, X)
    assert (about["columns"], about["label"]) == (["a", "b", "c"], [0, 1, 1])
    assert about["path"] == ["10", "11", "12"]
    assert '"id"' in errors and '"kind"' in errors


@pytest.mark.parametrize(
    "text",
    [
        "1,2.5,3\n4,0.125,60\n7,8,9",
        ",0,1,2\n0,1,2.5,3\n1,4,0.125,60\n2,7,8,9",
        '"a" "b" "c"\n"1" 1 2.5 3\n"2" 4 0.125 60\n"3" 7 8 9',
    ],
    ids=["no header", "pandas", "R"],
)
def test_headers_that_name_little(read, tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert np.array_equal(read("a.txt")[0], X)


@pytest.mark.parametrize(
    ("old", "new", "saying"),
    [
        ("12,7", "\n12,7x", ['"a"', '"7x"', "line 5"]),
        (",60,", ',"1,060",', ['"c"', '"1,060"', "line 3", "decimal"]),
        (",60,", ',"1,000,060",', ['"c"', "line 3", "thousands"]),
        (",60,", ",", ["line 3", "5 cells", "6"]),
        ("kind,", "", ["line 1"]),
        ("z,1\n", "z,1\nTotal,12,10.625,72,,\n", ["line 5", "totals"]),
        (CSV[20:], "", ["no rows"]),
    ],
)
def test_what_is_in_doubt_is_refused(refuse, tmp_path, old, new, saying):
    (tmp_path / "a.csv").write_text(CSV.replace(old, new).replace("c,Class", "Class"))
    refuse("a.csv", saying=saying)


def test_labels_and_missing_cells(read, refuse, tmp_path):
    (tmp_path / "a.csv").write_text("a,b,label,group\n1,,-1,Zeus\nNA,2,1,zeus\n3,4,0,\n")
    rows, about, _ = read("a.csv")
    assert np.array_equal(rows, [[1, np.nan], [np.nan, 2], [3, 4]], equal_nan=True)
    assert about["label"] == [-1, 1, 0]
    rows, about, _ = read("a.csv", "--label", "GROUP")
    assert (about["label"], about["columns"]) == (["Zeus", "Zeus", ""], ["a", "b"])
    refuse("a.csv", "--label", "kind", saying=['"kind"', '"group"'])


def test_a_long_csv_is_read_in_pieces(read, refuse, tmp_path):
    rows = np.random.default_rng(0).normal(size=(3000, 40)).astype(np.float32)
    lines = [",".join(map(str, row)) + ',"a\nb"\n' for row in rows.tolist()]
    header = "Title\n" + ",".join(f"f{i}" for i in range(41)) + "\n"
    (tmp_path / "a.csv").write_text(
        header + "".join(line.replace("\n", "", i < 99) for i, line in enumerate(lines))
    )
    assert np.array_equal(read("a.csv")[0], rows)
    with open(tmp_path / "a.csv", "a") as table:
        table.write("oops" + ",1" * 40)
    refuse("a.csv", saying=[f"line {2 + 6000 - 99 + 1},"])


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f2", "f8", "u1", "i2", ">i4", "i8", "?"])
def test_npy_of_any_type_and_order(read, tmp_path, dtype):
    want = X[:, :2].astype(dtype)
    np.save(tmp_path / "X_a.npy", want)
    np.save(tmp_path / "X_b.npy", np.asfortranarray(want))
    np.save(tmp_path / "y_a.npy", np.array([0, 1, 1], dtype))
    np.save(tmp_path / "y_b.npy", np.array(["é", "benign", "日本"]))
    rows, about, _ = read("X_a.npy", "y_a.npy", "X_b.npy")
    assert np.array_equal(rows, np.vstack([want, want]))
    assert about["label"] == ["0", "1", "1", "é", "benign", "日本"]


def test_labels_for_a_matrix(read, refuse, tmp_path):
    np.save(tmp_path / "a.npy", X)
    (tmp_path / "in_order.csv").write_text("good\nbad\nbad\n")
    assert read("a.npy", "--labels", "in_order.csv")[1]["label"] == ["good", "bad", "bad"]
    (tmp_path / "a.csv").write_text(CSV)
    (tmp_path / "by_name.csv").write_text("id,label\n12,x\n10,y\n")
    assert read("a.csv", "--labels", "by_name.csv")[1]["label"] == ["y", "", "x"]
    refuse("a.npy", "--labels", "by_name.csv", saying=["3 rows", "has 2"])
    (tmp_path / "others.csv").write_text("id,label\n1,x\n2,y\n3,y\n")
    refuse("a.csv", "--labels", "others.csv", saying=["cannot be matched"])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_bodmas(read, tmp_path, save):
    save(tmp_path / "bodmas.npz", X=ember_rows(3), y=[0, 1, 1], extra=[1])
    lines = [
        f"{digit * 64},2020-01-01,{family}\n"
        for digit, family in zip("abc", ["", "x", "y"], strict=True)
    ]
    (tmp_path / "bodmas_metadata.csv").write_text("sha,timestamp,family\n" + "".join(lines))
    rows, about, errors = read("bodmas.npz")
    assert np.array_equal(rows, ember_rows(3))
    assert (about["label"], about["sha256"][1]) == ([0, 1, 1], "b" * 64)
    assert '"extra"' in errors and "version 2, dialect chars" in errors
    assert read("bodmas.npz", "--label", "family")[1]["label"] == ["", "x", "y"]


@pytest.mark.parametrize(("width", "y_type"), [(2381, "<f4"), (2568, "<i4")])
def test_an_ember_folder(read, refuse, tmp_path, width, y_type):
    folder, rows = tmp_path / "ember", ember_rows(5, width)
    folder.mkdir()
    for subset, x, y in ("train", rows[:3], [0, -1, 1]), ("test", rows[3:], [1, 0]):
        x.tofile(folder / f"X_{subset}.dat")
        np.array(y, y_type).tofile(folder / f"y_{subset}.dat")
    hashes = [str(number) * 64 for number in range(5)]
    (folder / "metadata.csv").write_text(",sha256\n" + "".join(f"0,{h}\n" for h in hashes))
    (folder / "ember_model_2018.txt").write_text("tree")
    got, about, _ = read("ember")
    assert np.array_equal(got, rows)
    assert (about["label"], about["sha256"]) == ([0, -1, 1, 1, 0], hashes)
    assert read("ember/X_test.dat")[1]["sha256"] == hashes[3:]
    (folder / "y_test.dat").unlink()
    assert np.array_equal(read("ember/X_test.dat")[0], rows[3:])
    rows[:2].tofile(folder / "X_train.dat")
    refuse("ember", saying=["X_train.dat", "cut short"])


def test_parquet_of_many_types(read, tmp_path):
    columns = {
        "SHA256": ["A" * 64, "b" * 64, None],
        "small": pa.array([1, None, 3], pa.int8()),
        "flag": [True, False, True],
        "as_text": ["1.5", "2", ""],
        "vector": pa.array(X.tolist(), pa.list_(pa.float32())),
        "when": pa.array([1, 2, 3], pa.timestamp("s")),
        "first_submission_date": [1, 2, 3],
        "__index_level_0__": [5, 6, 7],
        "label": pa.array(["b", None, "a"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", row_group_size=2)
    rows, about, errors = read("a.parquet")
    want = np.column_stack([[1, np.nan, 3], [1, 0, 1], [1.5, 2, np.nan], X])
    assert np.array_equal(rows, want, equal_nan=True)
    assert (about["label"], about["sha256"]) == (["b", "", "a"], ["a" * 64, "b" * 64, ""])
    assert all(name in errors for name in list(columns)[5:8])


def test_ember_columns_are_put_in_order(run, read, tmp_path):
    np.save(tmp_path / "a.npy", ember_rows(2))
    read("a.npy")
    table = pq.read_table(tmp_path / "out.parquet")
    pq.write_table(table.select(sorted(table.column_names)), tmp_path / "sorted.parquet")
    run("features", "sorted.parquet", "-o", "b.npy")
    assert np.array_equal(np.load(tmp_path / "b.npy"), ember_rows(2))


def test_mismatches_are_refused(refuse, tmp_path):
    shapes = {"chars": (2,), "whole": (2, 2381, [-1]), "v3": (2, 2568), "labelled": (2, 2382)}
    for name, shape in shapes.items():
        np.save(tmp_path / f"{name}.npy", ember_rows(*shape))
    refuse("chars.npy", "--dialect", "whole", saying=["dialect is chars", "whole"])
    refuse("chars.npy", "whole.npy", saying=["whole.npy", "dialect is whole", "chars"])
    refuse("v3.npy", "--version", 2, saying=["2568", "version 3", "2381"])
    refuse("chars.npy", "labelled.npy", saying=["2382", "version 2, with a label", "2381"])


def test_damaged_files_are_refused(refuse, tmp_path):
    np.save(tmp_path / "a.npy", X)
    np.savez(tmp_path / "a.npz", X=X)
    pq.write_table(pa.table({"a": [1.0]}), tmp_path / "a.parquet")
    for name in "a.npy", "a.npz", "a.parquet":
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-25])
        refuse(name, saying=["copy it again"])
    np.save(tmp_path / "objects.npy", X.astype(object))
    refuse("objects.npy", saying=["astype"])


def test_a_matrix_that_mixes_the_dialects_is_refused(run, tmp_path):
    rows = np.zeros((20, 2381), np.float32)
    rows[:10, 884] = -1
    rows[10:, [846, 852, 882, 886]] = [-1, 1, -2, 1]
    np.save(tmp_path / "mixed.npy", rows)
    said = run("features", "mixed.npy", "-o", "out.parquet", status=1).stderr
    assert b"others in the dialect whole" in said
