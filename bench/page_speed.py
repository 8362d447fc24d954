"""How long Chromium takes to open a scan's page of 100,000 findings, until its charts are drawn.

The code is synthetic: 5,000 functions, whose findings lie apart, so that each has its own context.
"""

import contextlib
import struct
import tempfile
import time
from pathlib import Path

from bench.command import argument_parser
from bench.host import output_of, require
from tests.browser import Browser

FUNCTIONS, FINDINGS_EACH = 5000, 20
JUNK = [bytes.fromhex(code) for code in ("575f", "f7d3f7d3", "8d36", "53f7d35b")]


def function() -> bytes:
    # Five of `inc dword ptr [eax + N]`.
    real = b"".join(b"\xff\x40" + bytes([4 * i]) for i in range(5))
    return b"".join(real + JUNK[i % len(JUNK)] for i in range(FINDINGS_EACH)) + real + b"\xc3"


def code() -> bytes:
    body = function()
    distances = (5 * (FUNCTIONS - 1 - i) + 1 + i * len(body) for i in range(FUNCTIONS))
    return b"".join(b"\xe8" + struct.pack("<i", d) for d in distances) + b"\xc3" + body * FUNCTIONS


def seconds_to_open(page: Path) -> float:
    """In a browser that has just started, and so has compiled none of the page's scripts."""
    with contextlib.closing(Browser(require("chromium"))) as browser:
        browser.do("null")
        start = time.perf_counter()
        browser.open(page)
        seconds = time.perf_counter() - start
        print(f"{browser.text('.status')}: {seconds:.2f} s")
        return seconds


def main() -> None:
    program = argument_parser(__doc__).parse_args().program
    with tempfile.TemporaryDirectory() as folder:
        raw, page = Path(folder, "code"), Path(folder, "page.html")
        raw.write_bytes(code())
        output_of(program, "scan", "--raw", "x86", raw, "--report", page)
        best = min(seconds_to_open(page) for _ in range(3))
        print(f"A page of {page.stat().st_size / 1e6:.0f} MB opens in {best:.2f} s at best.")


if __name__ == "__main__":
    main()
