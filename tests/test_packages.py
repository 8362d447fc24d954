"""The archive, the CMake package and the wheel, each away from the checkout and its environment."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.synthetic import stream_rows, write_rows

SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|dl|m|mvec|pthread|resolv|rt|util))\.so\.\d+")

# Compressing the libraries would take half a minute.
BUILD_WHEEL = """
import sys, zlib
from scikit_build_core.build import build_wheel
zlib.Z_DEFAULT_COMPRESSION = zlib.Z_NO_COMPRESSION
build_wheel(sys.argv[1])
"""

# The system's libraries come first, as they would in the system's Python.
USE_PACKAGE = """
import ctypes, os, pathlib
for name in ("libgcc_s.so.1", "libstdc++.so.6"):
    places = [f"/usr/{folder}/{name}" for folder in ("lib/x86_64-linux-gnu", "lib64", "lib")]
    ctypes.CDLL(next(filter(os.path.exists, places)))
import hashlib, numpy

def mapped():
    lines = pathlib.Path("/proc/self/maps").read_text().splitlines()
    return {line.split(maxsplit=5)[-1] for line in lines if "/lib" in line and ".so" in line}

before = mapped()
import malrefine
sample = pathlib.Path("padded").read_bytes()
assert malrefine.scan("padded")[0]["findings"]
cleaned = malrefine.clean(sample)
assert bytes(cleaned.data) == pathlib.Path("cleaned").read_bytes()
assert malrefine.restore(cleaned.data, cleaned.undo) == sample
assert malrefine.features("padded").matrix.shape == (1, 2381)
assert len(malrefine.predict("streams.tsv", model="cnn.model").scores) == 20
print(*(path for path in mapped() - before if "/lib-dynload/" not in path), sep="\\n")
"""


def call(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def home(tmp_path, example):
    """A folder with the example in it. It is emptied afterwards, as packages are large."""
    (tmp_path / "padded").write_bytes(example)
    yield tmp_path
    shutil.rmtree(tmp_path)


def check_loads_only_from(prefix, libraries):
    own = [path for path in libraries if not SYSTEM_LIBRARY.fullmatch(Path(path).name)]
    assert own
    assert [path for path in own if not Path(path).resolve().is_relative_to(prefix)] == []


def check_libraries(program, prefix):
    trace = call(program, env={"LD_TRACE_LOADED_OBJECTS": "1"})
    check_loads_only_from(prefix, re.findall(r"=> (.+?)(?: \(0x\w+\))?$", trace, re.M))
    (search_path,) = re.findall(r"path: \[(.*)\]", call("readelf", "--dynamic", program))
    return search_path


def check_command(command, prefix, home, run):
    def use(*words):
        return call(command, *words, cwd=home, env={})

    assert use("scan", "padded") == run("scan", "padded").stdout.decode()
    use("clean", "padded", "-o", "cleaned")
    assert (home / "cleaned").read_bytes() == run("clean", "padded", "-o", "-").stdout
    assert (home / "cleaned").read_bytes() != (home / "padded").read_bytes()
    use("features", "padded", "-o", "padded.parquet")
    write_rows(home / "streams.tsv", stream_rows(each=10))
    use("train", "detector", "streams.tsv", "--epochs", "1", "-o", "cnn.model")
    assert len(use("predict", "streams.tsv", "--model", "cnn.model").splitlines()) == 20
    for name in ("malrefine", "malrefine-features", "malrefine-learn"):
        assert check_libraries(prefix / "bin" / name, prefix) == "$ORIGIN/../lib/malrefine"


def check_pip_install(source, home, run):
    call(sys.executable, "-m", "venv", "--without-pip", home / "venv")
    python = home / "venv/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source)
    (package,) = home.glob("venv/lib/*/site-packages/malrefine")
    check_command(home / "venv/bin/malrefine", package, home, run)
    check_loads_only_from(package, call(python, "-c", USE_PACKAGE, cwd=home, env={}).splitlines())
    assert (package / "share/malrefine/licences/index.tsv").exists()


def test_archive_and_cmake_package(home, run):
    """The package is added to the unpacked archive, which saves gathering the libraries again."""
    archive = call(ROOT / "scripts/archive.sh", home, "tar").strip()
    call("tar", "--extract", "--file", archive, cwd=home)
    prefix = Path(archive.removesuffix(".tar"))
    call("cmake", "--install", ROOT / "build", "--component", "development", "--prefix", prefix)
    prefix = prefix.rename(home / "moved here")
    check_command(prefix / "bin/malrefine", prefix, home, run)

    shared = prefix / "share/malrefine"
    assert not list(prefix.rglob("*unicorn*"))
    assert (shared / "licences/libtorch/LICENSE").stat().st_size > 1000
    assert len(list(shared.glob("integrations/*.py"))) == len(list(ROOT.glob("integrations/*.py")))
    for file in prefix.glob("lib/cmake/malrefine/*"):
        assert str(ROOT) not in file.read_text() and sys.prefix not in file.read_text()

    source = shutil.copytree(ROOT / "examples/consumer", home / "consumer")
    options = ["-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_COMPILER=g++"]
    call("cmake", "-S", source, "-B", source / "build", *options)
    call("cmake", "--build", source / "build")
    consumer = source / "build/find_junk"
    assert call(consumer, "padded", cwd=home, env={}) == run("scan", "padded").stdout.decode()
    check_libraries(consumer, prefix)


def test_built_programs_never_search_the_current_folder(program):
    for built in program.parent.glob("malrefine*"):
        for folder in re.search(r"path: \[(.*)\]", call("readelf", "-d", built))[1].split(":"):
            assert folder.startswith(("/", "$ORIGIN"))


def test_wheel(home, run):
    call(sys.executable, "-c", BUILD_WHEEL, home, cwd=ROOT)
    (wheel,) = home.glob("malrefine-*-cp312-abi3-linux_x86_64.whl")
    check_pip_install(wheel, home, run)


def test_wheel_without_the_environment_names_the_remedy(tmp_path):
    command = [sys.executable, "-c", BUILD_WHEEL, tmp_path]
    environment = {"PATH": os.environ["PATH"]}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode != 0
    assert "./dev run PYTHON -m pip install ." in " ".join((done.stdout + done.stderr).split())


@pytest.mark.skipif(
    "MALREFINE_TEST_GIT" not in os.environ, reason="builds a clone; set MALREFINE_TEST_GIT=1"
)
def test_git_url(home, run):
    check_pip_install(f"git+{ROOT.as_uri()}", home, run)
