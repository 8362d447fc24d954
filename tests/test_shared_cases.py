"""Raw-code cases with answers checked by emulation, where the team's folder is present."""

import csv
import json
from pathlib import Path

import pytest

from bench.command import addresses, proved

TABLE = Path(__file__).resolve().parents[2] / "shared/cases/x86.tsv"


def offsets(cell):
    return set() if cell == "-" else set(map(int, cell.split(",")))


@pytest.mark.skipif(not TABLE.exists(), reason="../shared/cases is absent")
def test_nothing_real_is_proved_and_nearly_all_junk_is(run):
    with TABLE.open() as table:
        cases = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    wrong, missed = [], []
    for case in cases:
        code = bytes.fromhex(case["bytes"])
        record = json.loads(run("scan", "--json", "--raw", case["arch"], "-", stdin=code).stdout)
        found, junk = addresses(proved(record)), offsets(case["junk"])
        detail = f"{case['name']} {sorted(found)}: {case['assembly']} ({case['reason']})"
        if found - junk - offsets(case["may"]):
            wrong.append(detail)
        if junk - found:
            missed.append(detail)
    with_junk = sum(case["junk"] != "-" for case in cases)
    print(f"{len(cases)} cases; junk proved in {with_junk - len(missed)} of {with_junk}")
    print(*missed, sep="\n")
    assert not wrong, "\n".join(wrong)
    assert len(missed) <= 0.05 * with_junk
