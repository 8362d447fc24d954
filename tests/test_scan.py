"""`scan` and `opcodes`, as a user runs them."""

import hashlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from bench.command import ROOT

PAIR = bytes.fromhex("575fc3")  # push edi; pop edi; ret


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_demo(program, tmp_path):
    done = subprocess.run([ROOT / "examples/demo.sh", program, tmp_path], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"equals that of a build without junk" in done.stdout


def test_json_record(run):
    [record] = records(run("scan", "--json", "--raw", "x86", "--base", "0x401000", "-", stdin=PAIR))
    assert record == {
        "schema": 1,
        "path": "-",
        "sha256": hashlib.sha256(PAIR).hexdigest(),
        "format": "raw",
        "arch": "x86",
        "instructions": 3,
        "packed": False,
        "coverage": {"executable": 3, "reached": 3, "guessed": 0},
        "warnings": [],
        "size": 3,
        "sections": [
            {"name": "raw", "address": "0x401000", "offset": 0, "size": 3, "executable": True}
        ],
        "functions": [
            {"address": "0x401000", "instructions": 3, "first_finding": 0, "findings": 1}
        ],
        "findings": [
            {
                "kind": "cancelling",
                "certainty": "proved",
                "why": "esp and edi are restored before any use",
                "instructions": [
                    {"address": "0x401000", "offset": 0, "bytes": "57", "text": "push edi"},
                    {"address": "0x401001", "offset": 1, "bytes": "5f", "text": "pop edi"},
                ],
            }
        ],
        "displaced": [],
    }


def test_listing_names_the_function_and_every_kind(run, example):
    text = run("scan", "-", stdin=example).stdout.decode()
    assert "adler32 at 0x" in text
    assert all(f" {kind}: " in text for kind in ("identity", "cancelling", "dead", "detour"))
    assert "\x1b" not in text
    assert b"\x1b[31m- 0x" in run("scan", "--color", "always", "-", stdin=example).stdout


def test_a_long_listing_has_each_instruction_once(run):
    code = (PAIR[:2] + b"\x89\x03" * 5) * 9000 + b"\xc3"
    lines = run("scan", "--raw", "x86", "-", stdin=code).stdout.decode().splitlines()
    shown = [line[2:].split()[0] for line in lines if line[2:4] == "0x"]
    assert len(shown) == len(set(shown)) == 9000 * 6 - 2


def test_guessed_code_is_only_likely_until_it_is_named(run):
    code = b"\xc3" + b"\xcc" * 15 + PAIR

    def certainties(*options):
        [record] = records(run("scan", "--json", "--raw", "x86", *options, "-", stdin=code))
        return [finding["certainty"] for finding in record["findings"]]

    assert certainties() == ["likely"]
    assert certainties("--entry", "0x10") == ["proved"]


def test_a_batch_goes_on_past_bad_files_in_order(run, tmp_path, example):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_bytes(example[:200])
    (tmp_path / "in/b").write_bytes(example)
    with zipfile.ZipFile(tmp_path / "in/c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("text", "not a program")
        archive.writestr("program", example)
    done = run("scan", "--json", "in", "missing", status=1)
    assert [(row["path"], "error" in row) for row in records(done)] == [
        ("in/a", True),
        ("in/b", False),
        ("in/c.zip!text", True),
        ("in/c.zip!program", False),
        ("missing", True),
    ]
    assert len(done.stderr.splitlines()) == 3


@pytest.mark.parametrize("command", ["scan", "scan --json", "opcodes", "opcodes --by-function"])
def test_names_stay_text(run, tmp_path, example, command):
    name = os.fsdecode(b"a\tb\n\x1b[2J\xff")
    (tmp_path / name).write_bytes(example.replace(b"adler32\0", b"\x1b[2Jxyz\0"))
    text = run(*command.split(), name).stdout.decode()
    assert "\x1b" not in text
    assert "a\tb" not in text


@pytest.mark.parametrize("command", ["scan", "scan --json", "opcodes --refined"])
def test_threads_do_not_change_the_result(run, command):
    large = Path(sys.executable).resolve()
    assert len({run(*command.split(), "--jobs", jobs, large).stdout for jobs in (1, 2, 2)}) == 1


def test_streams(run):
    code = bytes.fromhex("575f e809000000 c3 0f1f840000000000 31c0 c3")

    def stream(*options):
        return run("opcodes", "--raw", "x86", *options, "-", stdin=code).stdout.decode()

    assert stream() == "-\t\tpush pop call ret nop xor ret\n"
    assert stream("--refined") == "-\t\tcall ret xor ret\n"
    assert stream("--refined", "--keep-padding") == "-\t\tcall ret nop xor ret\n"
    assert stream("--refined", "--bytes") == "-\t\te809000000 c3 31c0 c3\n"
    assert stream("--refined", "--by-function") == "-:0x0\t\tcall ret\n-:0x10\t\txor ret\n"


def test_a_long_stream_is_the_same_whole_and_by_function(run):
    large = Path(sys.executable).resolve()
    whole = run("opcodes", "--refined", large).stdout.rstrip(b"\n").split(b"\t")[2]
    lines = run("opcodes", "--refined", "--by-function", large).stdout.splitlines()
    assert whole == b" ".join(filter(None, (line.split(b"\t")[2] for line in lines)))


@pytest.mark.parametrize(
    "words",
    [
        "",
        "scan",
        "scan --raw arm x",
        "scan --base 0x10 x",
        "scan --entry 401000 x",
        "scan -j 0 x",
        "clean x",
        "clean x y -o z",
        "restore x -o y",
    ],
)
def test_wrong_usage(run, words):
    assert run(*words.split(), status=2).stderr
