import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.browser import Browser

ROOT = Path(__file__).resolve().parent.parent


def python_environment():
    """For a child process that imports the package as it was built."""
    return os.environ | {"PYTHONPATH": str(ROOT / "build/python")}


@pytest.fixture(scope="session")
def program():
    return ROOT / "build/bin/malrefine"


@pytest.fixture
def run(program, tmp_path):
    """Runs the command in the test's folder, and checks its exit status."""

    def run(*words, status=0, stdin=b""):
        done = subprocess.run(
            [program, *map(str, words)], input=stdin, capture_output=True, cwd=tmp_path, timeout=60
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The bytes of the bundled example, with its junk."""
    path = tmp_path_factory.mktemp("example") / "padded"
    subprocess.run(["gcc", "-O2", ROOT / "examples/checksum.c", "-o", path], check=True)
    return path.read_bytes()


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with contextlib.closing(Browser(chromium)) as started:
        yield started
