"""Each function of the Python package beside its command, on the same inputs and cores.

Each call is the first in a new interpreter, so it pays for loading libtorch as the command does.
Starting Python and importing the package are paid once in a session, and are shown apart.
The table is synthetic.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.command import argument_parser, print_table

SCRIPT = """
import time, malrefine
start = time.perf_counter()
result = malrefine.{call}
print(time.perf_counter() - start)
"""


@dataclass
class Case:
    name: str
    function: str
    command: str
    data: str
    options: Mapping[str, object] = field(default_factory=dict)
    only_command: str = ""

    def words(self) -> Iterator[str]:
        yield from [*self.command.split(), self.data, *self.only_command.split()]
        for key, value in self.options.items():
            yield "--" + key.replace("_", "-")
            if value is not True:
                yield ",".join(value) if isinstance(value, list) else str(value)


def cases(executables: str, streams: str) -> list[Case]:
    out = {"output": "out"}
    brief = {**out, "epochs": 1, "max_length": 500}
    experiment = {"detectors": ["cnn"], "splits": 1, "attacks": ["greedy"], "queries": 8}
    experiment["skip"] = ["paper", "adversarial_training"]
    trees = {**out, "arch": "lightgbm"}
    audit = {**out, "epochs": 2, "flow_epochs": 2}
    return [
        Case("scan", "scan", "scan --json", executables),
        Case("clean", "clean_files", "clean", executables, out),
        Case("opcodes", "opcodes", "opcodes", executables),
        Case("refine executables", "refine", "refine", executables),
        Case("refine streams", "refine", "refine", streams),
        Case("features", "features", "features", executables, only_command="-o out.npy"),
        Case("train a CNN", "train_detector", "train detector", streams, brief),
        Case("train LightGBM", "train_detector", "train detector", "small.npz", trees),
        Case("predict streams", "predict", "predict", streams, {"model": "cnn"}),
        Case("predict a table", "predict", "predict", "large.npy", {"model": "trees"}),
        Case("evaluate", "evaluate", "evaluate", streams, {**brief, **experiment}),
        Case("audit", "audit", "audit", "small.npz", audit),
    ]


def timed(*words: str | Path) -> tuple[float, str]:
    """Wall time, and the last line. Status 1 only says that some input was left out."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out").unlink(missing_ok=True)
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        done = subprocess.run(words, stdout=output, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        if done.returncode not in ((0,) if words[0] == sys.executable else (0, 1)):
            sys.exit(done.stderr.decode())
        output.seek(max(0, output.tell() - 40))
        return seconds, output.read().decode(errors="replace")


def compare(program: Path, case: Case, runs: int) -> list[str]:
    script = SCRIPT.format(call=f"{case.function}({case.data!r}, **{dict(case.options)})")
    times = []
    for _ in range(runs):  # in turn, so that both meet the same disturbances
        command, _printed = timed(program, *case.words())
        whole, printed = timed(sys.executable, "-c", script)
        times.append((command, float(printed), whole))
    command, call, whole = np.min(times, axis=0)
    return [case.name, f"{command:.3f}", f"{call:.3f}", f"{call / command:.2f}", f"{whole:.3f}"]


def make_models(program: Path, streams: str) -> None:
    rows = np.random.default_rng(0).normal(size=(500_000, 50)).astype(np.float32)
    np.save("large.npy", rows)
    np.savez("small.npz", X=rows[:10_000], y=(rows[:10_000, :5].sum(axis=1) > 0).astype(int))
    timed(program, "train", "detector", "small.npz", "--arch=lightgbm", "-o", "trees")
    timed(program, "train", "detector", streams, "--epochs=1", "--max-length=500", "-o", "cnn")


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("executables", type=Path, help="a folder of them")
    parser.add_argument("streams", type=Path, help="a file of opcode streams, of two classes")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    parser.add_argument("--only", default="", help="the cases whose names have this in them")
    options = parser.parse_args()
    program, streams = options.program.resolve(), str(options.streams.resolve())
    chosen = [
        c for c in cases(str(options.executables.resolve()), streams) if options.only in c.name
    ]
    os.environ["PYTHONPATH"] = str(program.parent.parent / "python")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make_models(program, streams)
        print_table(
            ["Feature", "Command, s", "Python's call, s", "Ratio", "With Python's start, s"],
            (compare(program, case, options.runs) for case in chosen),
        )


if __name__ == "__main__":
    main()
