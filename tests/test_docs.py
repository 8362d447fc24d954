"""Runs the examples in the README and the docs, each page from top to bottom in its own folder.

A fenced block is Python, shell commands, or a `console` session, whose commands start with `$ `.
Python after the words "Save this as `NAME`" is written to that file, for a later command to run.
"""

import os
import re
import subprocess
import sys
import types
from dataclasses import dataclass

import pytest

from tests.conftest import ROOT, python_environment
from tests.doc_files import Stock

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^ *```$", re.M | re.S)
NOT_CODE = {"", "json"}
OURS = r"(build/bin/)?malrefine "
RUNNABLE = re.compile(rf"{OURS}|python |cmp |find ")

# This holds for a whole block, whose lines build on each other; the rules below it for one line.
NEEDS_DATA = re.compile(r"big2015|corpus/proxy")
CANNOT_RUN = {
    r"^\./dev ": "it builds or tests the project",
    r"-m bench\.": "it is a benchmark",
    r"--scheduler |^dask ": "it needs other machines; see test_cluster.py",
}

# The defaults train for minutes. A command gets those of these options that it does not set itself.
HASTE = {
    "train detector(?!.*lightgbm)": "--epochs=1 --max-length=100",
    "train refiner": "--epochs=1 --max-length=100",
    "evaluate": "--epochs=1 --max-length=100 --splits=1 --queries=2 --attacks=greedy --budgets=0.2",
    "audit": "--epochs=1 --flow-epochs=1 --latents=2 --intensities=1",
}


@dataclass
class Example:
    place: str
    language: str
    text: str
    saved_as: str | None = None
    needs_data: bool = False

    @property
    def obstacle(self):
        if self.needs_data:
            return "its block needs a data set"
        if self.language not in ("sh", "python"):
            return f"its block is marked {self.language}"
        return next((why for rule, why in CANNOT_RUN.items() if re.search(rule, self.text)), None)


def examples_in(page):
    source = page.read_text()
    for fence in FENCE.finditer(source):
        indent, language, body = fence.groups()
        body = re.sub(f"^{indent}", "", body, flags=re.M)
        before = source[: fence.start()]
        place = f"{page.relative_to(ROOT)}:{before.count('\n') + 1}"
        if language not in NOT_CODE and NEEDS_DATA.search(body):
            yield Example(place, language, body, needs_data=True)
        elif language in ("sh", "console") or re.search(rf"^(\$ )?{OURS}", body, re.M):
            for line in body.replace("\\\n", " ").splitlines():
                is_output = language == "console" and not line.startswith("$ ")
                if line.strip() and not line.startswith("#") and not is_output:
                    yield Example(place, "sh", line.removeprefix("$ "))
        elif language not in NOT_CODE:
            name = re.search(r"Save\s+this\s+as\s+`(.+?)`", before.rstrip().rpartition("\n\n")[2])
            yield Example(place, language, body, name and name[1])


def hastened(command):
    for words, options in HASTE.items():
        unset = [option for option in options.split() if option.split("=")[0] not in command]
        command = re.sub(f"malrefine {words}(?= )", rf"\g<0> {' '.join(unset)}", command)
    return command


def run_command(example, program):
    assert RUNNABLE.match(example.text), f"{example.place}: no rule for {example.text!r}"
    path = os.pathsep.join(
        [str(program.parent), os.path.dirname(sys.executable), os.environ["PATH"]]
    )
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", hastened(example.text.removeprefix("build/bin/"))],
        env=python_environment() | {"PATH": path, "HOME": os.getcwd()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    allowed = (0, 3) if "--fail-under" in example.text else (0,)  # 3 is the gate's verdict
    assert done.returncode in allowed, f"{example.place}: {example.text}\n{done.stderr.decode()}"


@pytest.fixture(scope="module")
def stock(program, tmp_path_factory):
    return Stock(program, tmp_path_factory.mktemp("stock"))


EXAMPLES = {page.stem: list(examples_in(page)) for page in PAGES}
TO_RUN = {name: [e for e in examples if not e.obstacle] for name, examples in EXAMPLES.items()}
LEFT_OUT = [e for examples in EXAMPLES.values() for e in examples if e.obstacle]


@pytest.mark.parametrize("page", [name for name, examples in TO_RUN.items() if examples])
def test_the_examples_run(page, stock, program, tmp_path, monkeypatch):
    stock.copy(re.findall(r"[\w.-]+", " ".join(each.text for each in TO_RUN[page])), tmp_path)
    monkeypatch.chdir(tmp_path)
    session = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", session)
    for example in TO_RUN[page]:
        if example.saved_as:
            assert any(example.saved_as in each.text for each in TO_RUN[page] if each != example)
            (tmp_path / example.saved_as).write_text(example.text)
        elif example.language == "python" and "__main__" in example.text:
            (tmp_path / "script.py").write_text(example.text)
            run_command(Example(example.place, "sh", "python script.py"), program)
        elif example.language == "python":
            exec(compile(example.text, example.place, "exec"), vars(session))
        else:
            run_command(example, program)


@pytest.mark.parametrize("example", LEFT_OUT, ids=lambda example: example.place)
def test_what_cannot_run_is_named(example):
    pytest.skip(f"{example.place}: {example.obstacle}: {example.text.splitlines()[0][:60]}")


def test_every_fence_is_seen():
    for page in PAGES:
        source = page.read_text()
        assert source.count("```") == 2 * len(FENCE.findall(source)), page
    assert {"README", "commands", "walkthroughs"} <= {name for name in TO_RUN if TO_RUN[name]}
