"""Finds the system's own programs and libraries, which the benchmarks use as real inputs."""

import os
import re
from pathlib import Path

from bench.host import Unavailable, output_of, require


def system_program(name: str) -> Path:
    """Looks only in the system's folders: the project's environment has programs of its own."""
    return require(name, os.defpath)


def library_of(program: str, name: str) -> Path:
    listing = output_of("ldd", system_program(program))
    if found := re.search(rf"\s{re.escape(name)}\.so\S* => (/\S+)", listing):
        return Path(found[1])
    raise Unavailable(f"{program} does not load {name}")


def wine_module(name: str) -> Path:
    for pattern in ("lib*/wine", "lib/*/wine"):
        for found in sorted(Path("/usr").glob(f"{pattern}/{name}")):
            return found
    raise Unavailable(f"Wine's {name} is not installed")
