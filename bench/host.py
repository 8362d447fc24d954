"""Running programs on this machine, natively or under Wine."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

type Word = str | Path

TIMEOUT_SECONDS = 600
WINE_ENVIRONMENT = {
    "WINEPREFIX": f"{tempfile.gettempdir()}/malrefine-wine-{os.getuid()}",
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # No downloads, no desktop entries.
}


class Unavailable(Exception):
    """An optional tool is not installed. Callers skip, and say so."""


class Outcome(NamedTuple):
    status: int
    output: bytes


def require(name: str, search: str | None = None) -> Path:
    if found := shutil.which(name, path=search):
        return Path(found)
    raise Unavailable(f"{name} is not installed")


def output_of(*command: Word) -> str:
    """Runs a tool that has to succeed."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    if done.returncode:
        raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stderr}")
    return done.stdout


def observe(
    *command: Word, environment: Mapping[str, str] | None = None, folder: Path | None = None
) -> Outcome:
    """Runs a program under test, which may fail or hang."""
    # A file, not a pipe: Wine's server would hold a pipe open after the program has ended.
    with tempfile.TemporaryFile() as log:
        status = subprocess.call(
            ["timeout", "--kill-after=5", "120", *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**os.environ, **WINE_ENVIRONMENT, **(environment or {})},
            cwd=folder,
        )
        log.seek(0)
        return Outcome(status, log.read())


@cache
def wine() -> Path:
    """Wine, with its prefix set up, so that first-run messages are not taken for output."""
    launcher = require("wine")
    # A program that starts just as an idle server is leaving can fail, so the server stays longer.
    Path(WINE_ENVIRONMENT["WINEPREFIX"]).mkdir(exist_ok=True)
    observe(require("wineserver"), "-p120")
    if observe(launcher, "cmd", "/c", "exit").status:
        raise Unavailable("wine does not start")
    return launcher


def execute(path: Path) -> Outcome:
    return observe(wine(), path) if path.suffix == ".exe" else observe(path)
