"""`clean` and `restore`, as a user runs them."""

import json
import struct
import zipfile

import pytest

from bench.command import proved
from bench.targets import installed_target

RAW = ("--raw", "x86")
# Written by the first release: push edi; pop edi; ret.
STORED_UNDO = {
    "schema": 1,
    "name": "out",
    "original_sha256": "552c3a13dc59700097ca0813b52952eef749c293ef3aee0e6e6efb7cc067f431",
    "cleaned_sha256": "39be667df5c9e6069f69c26d1d7923c4939ad24c9fe2a1b10037b322be4421b3",
    "changes": [{"offset": 0, "bytes": "575f"}],
}


def files(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def test_only_proved_junk_changes(run, tmp_path, example):
    (tmp_path / "in").write_bytes(example)
    (tmp_path / "in").chmod(0o4755)
    run("clean", "in", "-o", "out")
    want = bytearray(example)
    for finding in proved(json.loads(run("scan", "--json", "in").stdout)):
        for each in finding["instructions"] if finding["kind"] != "padding" else ():
            size = len(each["bytes"]) // 2
            want[each["offset"] : each["offset"] + size] = b"\x90" * size
    assert (tmp_path / "out").read_bytes() == want != example
    assert (tmp_path / "out").stat().st_mode & 0o4100 == 0o100
    assert (tmp_path / "in").read_bytes() == example


def test_round_trip_through_pipes(run, example):
    cleaned = run("clean", "-", "-o", "-", "--undo", "undo", stdin=example).stdout
    assert cleaned != example
    assert run("restore", "-", "--undo", "undo", "-o", "-", stdin=cleaned).stdout == example


def test_round_trip_of_a_folder_whose_copies_are_equal(run, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/a").write_bytes(bytes.fromhex("575fc3"))
    (tmp_path / "in/sub/a").write_bytes(bytes.fromhex("5058c3"))
    run("clean", *RAW, "in", "-o", "out", "--undo", "undo")
    assert files(tmp_path / "out") == {"a": b"\x90\x90\xc3", "sub/a": b"\x90\x90\xc3"}
    run("restore", "out", "--undo", "undo", "-o", "back")
    assert files(tmp_path / "back") == files(tmp_path / "in")
    done = run("restore", "-", "--undo", "undo", "-o", "x", stdin=b"\x90\x90\xc3", status=1)
    assert b"several originals" in done.stderr


def test_members_stay_inside_the_output_folder(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        for name in ("../up", f"{tmp_path}/absolute", "_/up"):
            archive.writestr(zipfile.ZipInfo(name), b"\xc3")
    done = run("clean", *RAW, "in.zip", "-o", "out", status=1)
    assert b"another output" in done.stderr
    assert set(files(tmp_path)) == {"in.zip", "out/_/up", f"out{tmp_path}/absolute"}


@pytest.mark.parametrize(
    "words",
    [
        "in/a -o in/a",
        "in/a -o link",
        "in -o in/out",
        "in/a -o out --undo in/a",
        "in/a -o out --undo out",
        "in/a -o in",
    ],
)
def test_inputs_are_never_replaced(tmp_path, run, words):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_bytes(bytes.fromhex("575fc3"))
    (tmp_path / "link").symlink_to("in/a")
    before = files(tmp_path)
    run("clean", *RAW, *words.split(), status=1 if words.endswith("-o in") else 2)
    assert files(tmp_path) == before


def test_a_linked_input_is_not_replaced_by_an_earlier_copy(run, tmp_path):
    for folder in ("in", "out"):
        (tmp_path / folder).mkdir()
    (tmp_path / "in/a").write_bytes(bytes.fromhex("575fc3"))
    (tmp_path / "out/a").write_bytes(bytes.fromhex("5058c3"))
    (tmp_path / "in/b").symlink_to("../out/a")
    run("clean", *RAW, "in", "-o", "out", status=1)
    assert (tmp_path / "in/b").read_bytes() == bytes.fromhex("5058c3")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_stored_undo_file_opens(run, tmp_path, indent):
    text = "\ufeff" + json.dumps(STORED_UNDO, indent=indent).replace("\n", "\r\n")
    (tmp_path / "undo").write_bytes(text.encode())
    done = run("restore", "-", "--undo", "undo", "-o", "-", stdin=b"\x90\x90\xc3")
    assert done.stdout == bytes.fromhex("575fc3")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"schema": 2}, b"schema 2"),
        ({"cleaned_sha256": "00"}, b"no record"),
        ({"changes": [{"offset": 0, "bytes": "5758"}]}, b"damaged"),
        ({"changes": [{"offset": 2**64 - 1, "bytes": "575f"}]}, b"damaged"),
        ({"changes": [{"offset": 0, "bytes": "5"}]}, b"hexadecimal"),
        ({"changes": 1}, b"not an undo file"),
    ],
)
def test_a_wrong_undo_file_writes_nothing(run, tmp_path, edit, cause):
    (tmp_path / "undo").write_text(json.dumps(STORED_UNDO | edit))
    done = run("restore", "-", "--undo", "undo", "-o", "out", stdin=b"\x90\x90\xc3", status=1)
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.fixture
def windows_program(tmp_path):
    source = ".globl _start\n_start: push %edi; pop %edi; ret\n"
    image = bytearray(installed_target("pe32-msvc").link(source, tmp_path / "tiny").read_bytes())
    return image, struct.unpack_from("<I", image, 0x3C)[0] + 24


@pytest.mark.parametrize("is_set", [False, True])
def test_a_checksum_is_updated_only_if_it_was_set(run, windows_program, is_set):
    image, header = windows_program
    struct.pack_into("<I", image, header + 64, is_set)
    image += b"\x07" * (1 + len(image) % 2)
    cleaned = bytearray(run("clean", "-", "-o", "-", "--undo", "undo", stdin=image).stdout)
    assert run("restore", "-", "--undo", "undo", "-o", "-", stdin=cleaned).stdout == image
    [stored] = struct.unpack_from("<I", cleaned, header + 64)
    struct.pack_into("<I", cleaned, header + 64, 0)
    # As a number in base 65,536, the file has the same remainder as the sum of its digits.
    want = (int.from_bytes(cleaned, "little") % 0xFFFF or 0xFFFF) + len(cleaned)
    assert stored == (want if is_set else 0)


def test_a_voided_signature_is_reported(run, windows_program):
    image, header = windows_program
    assert b"signature" not in run("clean", "-", "-o", "out", stdin=image).stderr
    struct.pack_into("<II", image, header + 96 + 4 * 8, len(image), 16)
    image += struct.pack("<IHH8x", 16, 0x200, 2)
    assert b"voids its signature" in run("clean", "-", "-o", "out", stdin=image).stderr


def test_a_packed_file_says_so(run, windows_program):
    image = windows_program[0].replace(b".text\0", b"UPX1\0\0")
    done = run("scan", "--json", "-", stdin=image)
    assert json.loads(done.stdout)["packed"]
    assert b"looks packed" in done.stderr
    assert b"executable bytes were reached" in done.stderr
