"""The logic that the Ghidra and IDA scripts share, and capa and YARA as readers of our output."""

import copy
import hashlib
import json
import shutil
import subprocess

import malrefine_findings as findings
import pytest
from test_calls import pe_with

from bench.command import ROOT, clean
from bench.fixtures import build_twins
from bench.targets import installed_target


class FakeProgram:
    """A file that is loaded in one piece, at any base."""

    def __init__(self, path, bits=64, base=0x7FF0_0000_0000):
        self.path, self.bits, self.base, self.max_bookmarks = str(path), bits, base, 10_000
        self.memory = bytearray(path.read_bytes())
        self.sha256 = hashlib.sha256(self.memory).hexdigest()
        self.notes, self.marks, self.moved, self.edits = {}, {}, {}, 0

    def address_of(self, offset):
        return self.moved.get(offset, self.base + offset)

    def read(self, address, size):
        return bytes(self.memory[address - self.base :][:size])

    def write(self, address, content):
        self.memory[address - self.base : address - self.base + len(content)] = content
        self.edits += 1

    def start_of(self, address):
        return address

    def comments(self):
        return dict(self.notes)

    def set_comment(self, address, text):
        self.notes = {at: note for at, note in {**self.notes, address: text}.items() if note}
        self.edits += 1

    def bookmarks(self):
        return self.marks

    def set_bookmarks(self, bookmarks):
        self.marks = bookmarks
        self.edits += 1


@pytest.fixture(autouse=True)
def command(program, monkeypatch):
    monkeypatch.setenv("MALREFINE", str(program))


@pytest.fixture
def sample(example, tmp_path):
    (tmp_path / "sample").write_bytes(example)
    return tmp_path / "sample"


@pytest.fixture
def record(run, sample):
    return json.loads(run("scan", "--json", sample).stdout)


@pytest.fixture
def saved(tmp_path):
    def save(*records):
        (tmp_path / "results").write_text("".join(f"{json.dumps(each)}\n" for each in records))
        return str(tmp_path / "results")

    return save


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    return build_twins(installed_target("pe32-msvc"), "algorithms.c", "O2", 1, folder)


def offsets(finding):
    return [each["offset"] for each in finding["instructions"]]


def a_sequence(record):
    return next(f for f in record["findings"] if f["kind"] == "cancelling")


@pytest.mark.parametrize("base", [0, 0x1000_0000, 0xFFFF_F800_0000_0000])
def test_patches_what_clean_does_and_takes_it_back(program, sample, twins, tmp_path, base):
    for path, bits in ((sample, 64), (twins.junk.path, 32)):
        opened, cleaned = FakeProgram(path, bits, base), clean(program, path, tmp_path / "cleaned")
        findings.run(opened, "annotate")
        assert opened.notes and opened.marks and opened.memory == path.read_bytes()
        findings.run(opened, "patch")
        assert opened.memory == cleaned.read_bytes() != path.read_bytes()
        findings.run(opened, "remove")
        assert (opened.memory, opened.notes, opened.marks) == (path.read_bytes(), {}, {})


def test_keeps_the_analysts_comments_and_a_second_run_changes_nothing(sample, record):
    opened = FakeProgram(sample)
    address = opened.base + offsets(a_sequence(record))[0]
    opened.notes = dict(theirs := {address: "mine\n\nstill mine\n", opened.base: "the header"})
    for action in findings.ACTIONS:
        findings.run(opened, action)
        edits = opened.edits
        findings.run(opened, action)
        assert opened.edits == edits
        assert opened.notes[address].startswith(theirs[address])
        assert ("cancelling: " in opened.notes[address]) == (action != "remove")
        assert ("was `" in opened.notes[address]) == (action == "patch")
    assert opened.notes == theirs


@pytest.mark.parametrize(
    "change", [{"certainty": "likely"}, {"kind": "padding"}, {"kind": "learned"}, {"kind": "new"}]
)
def test_only_proved_junk_is_patched(sample, record, saved, change):
    record["findings"] = [finding | change for finding in record["findings"]]
    opened = FakeProgram(sample)
    findings.run(opened, "patch", saved(record))
    assert opened.memory == sample.read_bytes()


@pytest.mark.parametrize("fault", ["edited", "half patched", "not loaded", "loaded elsewhere"])
def test_a_finding_is_patched_whole_or_not_at_all(sample, record, fault):
    opened, places = FakeProgram(sample), offsets(a_sequence(record))
    if fault in ("edited", "half patched"):
        opened.memory[places[-1]] = 0xCC if fault == "edited" else 0x90
    elif fault == "not loaded":
        opened.moved[places[-1]] = None
    else:
        opened.moved = {at: opened.base + len(opened.memory) + at for at in places}
        opened.memory *= 2
    before = bytes(opened.memory)
    assert "changed or not loaded: 1" in findings.run(opened, "patch")
    assert opened.memory != before
    for at in (*places, *(len(before) // 2 + at for at in opened.moved)):
        assert opened.memory[at] == before[at]


def test_refusals_change_nothing(sample, record, saved, monkeypatch):
    damaged = copy.deepcopy(record)
    a_sequence(damaged)["instructions"][-1]["offset"] = -1
    opened = FakeProgram(sample)
    for wrong, cause in (
        (record | {"sha256": "0" * 64}, "not of the open file"),
        ({"schema": 1, "path": record["sha256"], "error": "…"}, "not of the open file"),
        (record | {"schema": 2}, "another version"),
        (record | {"arch": "x86"}, "scanned as 32-bit"),
        (record | {"findings": None}, "damaged"),
        (damaged, "damaged"),
    ):
        with pytest.raises(findings.Refusal, match=cause):
            findings.run(opened, "patch", saved(wrong))
    with pytest.raises(findings.Refusal, match="no action"):
        findings.run(opened, "clean")
    with pytest.raises(findings.Refusal, match="check the path"):
        findings.run(opened, "patch", f"{sample}.absent")
    sample.write_bytes(sample.read_bytes() + b"\0")
    with pytest.raises(findings.Refusal, match="not of the open file"):
        findings.run(opened, "patch")
    sample.write_bytes(b"text")
    with pytest.raises(findings.Refusal, match="not a PE or ELF"):
        findings.run(opened, "patch")
    monkeypatch.setenv("MALREFINE", f"{sample}.absent")
    with pytest.raises(findings.Refusal, match="cannot be run"):
        findings.run(opened, "patch")
    assert opened.edits == 0


def test_picks_its_record_and_says_when_bookmarks_run_out(sample, record, saved):
    opened = FakeProgram(sample)
    opened.max_bookmarks = 2
    results = saved(record | {"sha256": "0" * 64, "findings": []}, record)
    assert "no bookmark" in findings.run(opened, "annotate", results)
    assert len(opened.marks) == 2


def test_an_imports_name_makes_no_link_and_no_line(tmp_path):
    (tmp_path / "a.exe").write_bytes(pe_with("53 5b ff15 A c3", functions=[b"{@url x}\n\1"]))
    opened = FakeProgram(tmp_path / "a.exe", 32)
    findings.run(opened, "annotate")
    assert "malrefine: padded call: a.dll!?@url x???" in opened.notes.values()


def capa_rule(name, scope, *features):
    meta = {
        "name": name,
        "authors": ["malrefine"],
        "scopes": {"static": scope, "dynamic": "unsupported"},
    }
    return {"rule": {"meta": meta, "features": [{"and": list(features)}]}}


def test_capa_finds_in_a_cleaned_copy_what_it_finds_without_junk(program, sample, twins, tmp_path):
    if not (capa := shutil.which("capa")):
        pytest.skip("capa is not installed")
    rules = (
        capa_rule("adler", "function", {"number": 65521}, {"mnemonic": "div"}),
        capa_rule("sum and step", "basic block", {"count(mnemonic(add))": 2}, {"mnemonic": "inc"}),
        capa_rule("swap bytes", "function", {"mnemonic": "bswap"}),
        capa_rule("print", "function", {"api": "printf"}),
        capa_rule("sort", "function", {"api": "qsort"}),
    )
    for folder in ("rules", "signatures"):
        (tmp_path / folder).mkdir()
    for number, rule in enumerate(rules):
        (tmp_path / f"rules/{number}.yml").write_text(json.dumps(rule))

    def matches(path):
        words = [capa, "--json", "--rules", "rules", "--signatures", "signatures", path]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, check=True)
        return {
            name: len(rule["matches"]) for name, rule in json.loads(done.stdout)["rules"].items()
        }

    plain = tmp_path / "plain"
    subprocess.run(
        ["gcc", "-O2", "-DNO_JUNK", ROOT / "examples/checksum.c", "-o", plain], check=True
    )
    expected, misled = matches(plain), matches(sample)
    assert "sum and step" in expected.keys() - misled.keys()
    assert "swap bytes" in misled.keys() - expected.keys()
    assert matches(clean(program, sample, tmp_path / "cleaned")) == expected

    expected = matches(twins.plain.path)
    assert {"print", "sort"} <= expected.keys()
    assert matches(clean(program, twins.junk.path, tmp_path / "cleaned.exe")) == expected


def test_a_yara_rule_that_junk_broke_matches_the_refined_bytes(run, sample, tmp_path):
    yara = pytest.importorskip("yara_x", reason="yara-x is not installed")
    loop = "31 d2 0f b6 0f 85 c9 74 ?? 01 c8 01 c2 48 ff c7 eb ?? b9 f1 ff 00 00"
    rules = yara.compile(f"rule adler {{ strings: $loop = {{ {loop} }} condition: $loop }}")
    plain = tmp_path / "plain"
    subprocess.run(
        ["gcc", "-O2", "-DNO_JUNK", ROOT / "examples/checksum.c", "-o", plain], check=True
    )
    line = run("opcodes", "--refined", "--bytes", sample).stdout.decode()
    assert rules.scan(plain.read_bytes()).matching_rules
    assert not rules.scan(sample.read_bytes()).matching_rules
    assert rules.scan(bytes.fromhex(line.split("\t")[2])).matching_rules
