"""Cleaned copies behave the same: the quicker subjects of `python -m bench.behaviour`."""

import pytest

from bench.behaviour import compare
from bench.host import Unavailable

INSTALLED = ["coreutils", "gzip", "sqlite3", "openssl", "wine32"]
BUILT = ["elf64-gcc-pie", "elf32-clang", "pe32-mingw", "pe64-mingw", "pe64-msvc", "go-amd64"]


@pytest.mark.parametrize("subject", INSTALLED + BUILT)
def test_cleaned_copy_behaves_the_same(program, tmp_path, subject):
    try:
        verdict = compare(program, subject, tmp_path)
    except Unavailable as reason:
        pytest.skip(str(reason))
    assert verdict.same, f"compare original.log with cleaned.log in {tmp_path}"
