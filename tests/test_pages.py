"""`scan --report` and `report`. The tests of `evaluate` and `audit` open their own pages."""

import json
from xml.etree import ElementTree

import pytest

HOSTILE = "=</script><!--<img src=x onerror=alert(1)>\"'&{{0}}"
# push edi; pop edi; inc dword ptr [eax]
PADDED_STEP = bytes.fromhex("575fff00")


@pytest.fixture
def padded(tmp_path, example):
    (tmp_path / "padded").write_bytes(example)
    return "padded"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def test_a_scan_has_the_answer_a_map_and_the_reasons(run, padded, page, browser):
    record = json.loads(run("scan", padded, "--json", "--calls", "--report", page).stdout)
    junk = [finding for finding in record["findings"] if finding["kind"] != "padding"]
    texts = [one["text"] for finding in junk for one in finding["instructions"]]
    browser.open(page)
    assert browser.text("h1").startswith(f"padded holds {len(texts)} instructions of proved junk")
    assert browser.charts() == ["The whole file", "From the first junk to the last"]
    assert browser.rows("Functions ranked")[0]["Function"] == "adler32"
    assert sorted(browser.texts(".diff .removed")) == sorted(texts)
    assert all(finding["why"] in browser.text(".diff") for finding in junk[:2])
    assert browser.texts("tr:has-text('movzx ecx') td")[1:3] == ["movzx ecx, byte ptr [rdi]"] * 2
    assert "libc.so.6!printf" in [row["Import"] for row in browser.rows("Calls to imports")]
    drawing = ElementTree.fromstring(browser.saved("The whole file"))
    assert drawing.tag.endswith("svg") and "junk" in drawing.itertext()


def test_filters_narrow_the_listing_and_its_download(run, padded, page, browser):
    run("scan", padded, "--report", page)
    browser.open(page)
    browser.click("button:text-is('adler32')")
    browser.click(".chip:has-text('cancelling')")
    assert [row["kind"] for row in browser.rows("findings")] == ["dead", "detour", "identity"]
    browser.do("page.fill('[type=search]', 'RSI')")
    assert browser.texts(".diff .removed") == ["mov rsi, rsi"]
    browser.do("page.selectOption('select', 'likely')")
    assert browser.texts(".diff") == []

    browser.open(page)
    browser.click("figure:has-text('From the first junk') .role-mark path")
    assert browser.texts(".diff .removed")[0] == "push rbx"
    assert browser.text(".status").startswith("1 of")


def test_names_stay_text(run, padded, page, browser):
    record = json.loads(run("scan", padded, "--json", "--calls").stdout)
    record["path"] = record["findings"][-1]["why"] = HOSTILE + "\u202e"
    record["warnings"] = [HOSTILE]
    record["sections"][0].update(name=HOSTILE, offset=0, size=record["size"])
    record["sections"][1]["name"] = "__proto__"
    for named in record["functions"] + record["calls"]:
        named["name"] = HOSTILE
    lines = json.dumps(record) + "\n" + json.dumps({"schema": 1, "path": HOSTILE, "error": HOSTILE})
    run("report", "-", "-o", page, stdin=lines.encode())
    browser.open(page)
    assert browser.texts("h1")[1].startswith(HOSTILE + "\\u{202e} holds")
    assert HOSTILE in browser.texts("svg text")
    assert HOSTILE in ElementTree.fromstring(browser.saved("The whole file")).itertext()
    assert browser.rows("Functions ranked")[0]["Function"] == "'" + HOSTILE
    browser.click("tr:nth-child(2) .link")
    assert browser.texts("h1")[1] == HOSTILE + " could not be scanned"
    assert browser.texts("img") == []


def test_the_page_runs_no_other_script(run, padded, page, browser):
    run("scan", padded, "--report", page)
    page.write_text(page.read_text() + "<script>document.title = 'ran'</script>")
    [refusal] = browser.attempt("page.goto(%).then(() => null)", page.as_uri())["problems"]
    assert "Content Security Policy" in refusal
    assert browser.do("page.title()") == "malrefine scan"


def test_a_page_is_drawn_again_from_the_json(run, padded, page):
    done = run("scan", padded, "missing", "--json", "-C", 2, "--report", page, status=1)
    assert run("report", "-", "-o", "-", stdin=done.stdout).stdout == page.read_bytes()


def test_older_and_reformatted_results_are_drawn(run, padded, page, browser):
    record = json.loads(run("scan", padded, "--json").stdout)
    for key in ("size", "sections", "functions"):
        del record[key]
    run("report", "-", "-o", page, stdin=json.dumps(record, indent=2).encode())
    browser.open(page)
    assert browser.texts("h2") == ["Map", "Before and after", "File"]
    assert "mov rsi, rsi" in browser.texts(".diff .removed")


def test_a_damaged_part_leaves_the_others(run, padded, page, browser):
    record = json.loads(run("scan", padded, "--json").stdout) | {"sections": 7}
    run("report", "-", "-o", page, stdin=json.dumps(record).encode())
    [notice] = browser.attempt("page.goto(%).then(() => null)", page.as_uri())["problems"]
    assert "cannot be drawn" in notice
    assert "mov rsi, rsi" in browser.attempt("page.textContent('.diff')")["value"]


def test_many_findings_are_drawn_a_page_at_a_time(run, page, browser):
    code = PADDED_STEP * 100_000 + b"\xc3"
    run("scan", "--raw", "x86", "-", "--report", page, stdin=code)
    browser.open(page)
    assert browser.text(".status") == "100,000 of 100,000 findings"
    assert len(browser.texts("tr")) < 1000
    browser.click("figure:has(.diff) button:text-is('Last')")
    assert "#100000" in browser.text(".diff")


AUDIT = '{"schema":1,"kind":"audit","data":1,"settings":1,"representations":1,"fragility":1}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no results"),
        ("MZ\x90", "not JSON"),
        ('{"schema":1,"path":"a","error":"b"}\n{"schema":1,"pa', "cut short"),
        ("[" * 100_000 + "]" * 100_000, "not JSON"),
        ("[1]", "not results of malrefine"),
        ('{"schema":2,"kind":"audit"}', "version 2"),
        ('{"schema":1,"kind":"other"}', "no page"),
        ('{"schema":1,"kind":"evaluate"}', '"data" is missing'),
        ('{"schema":1,"name":"an undo file","changes":[]}', '"path" is missing'),
        (AUDIT * 2, "several runs"),
    ],
    ids=lambda value: value[:24],
)
def test_foreign_results_are_refused(run, page, text, message):
    done = run("report", "-", "-o", page, stdin=text.encode(), status=1)
    assert message in done.stderr.decode()
    assert not page.exists()


@pytest.mark.parametrize(
    "command",
    [
        "report in -o in/results.json",
        "report in/results.json -o link",
        "scan in --report in/results.json",
        "scan other link --report in/../in/results.json",
    ],
)
def test_an_input_is_never_replaced(run, tmp_path, command):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/results.json").write_text(AUDIT)
    (tmp_path / "link").symlink_to("in/results.json")
    assert b"inputs are never changed" in run(*command.split(), status=2).stderr
    assert (tmp_path / "link").read_text() == AUDIT
