"""How much of the junk planted in the bundled programs is proved, by class and target."""

import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import product
from pathlib import Path

from bench import command
from bench.fixtures import Twins, build_twins
from bench.host import Unavailable, execute
from bench.placement import KINDS
from bench.targets import LEVELS, TARGETS, installed_target

MEASURES = (*KINDS, "calls listed", "streams equal", "real kept", "runs the same")


@dataclass
class Score:
    passed: Counter[str] = field(default_factory=Counter)
    tried: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)

    def count(self, measure: str, passed: bool, detail: str) -> None:
        self.tried[measure] += 1
        self.passed[measure] += passed
        if not passed:
            self.misses.append(f"{measure}: {detail}")

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.passed + other.passed, self.tried + other.tried, self.misses + other.misses
        )

    def rate(self, measure: str) -> float:
        return self.passed[measure] / self.tried[measure]

    def cell(self, measure: str) -> str:
        if not self.tried[measure]:
            return "-"
        return f"{self.rate(measure):.1%} ({self.passed[measure]}/{self.tried[measure]})"


def _score_findings(program: Path, twins: Twins, score: Score) -> None:
    path, at = twins.junk.path, twins.junk.symbols
    record = command.scan(program, path)
    proved = command.addresses(command.proved(record))
    displaced = command.addresses(record.get("displaced", []))
    for sequence in twins.sequences:
        missed = [at[label] for label in sequence.code if at[label] not in proved]
        code = "; ".join(
            f"[{text}]" if at[label] in missed else text for label, text in sequence.code.items()
        )
        where = f"{path.name} {sequence.function}"
        score.count(sequence.kind, not missed, f"{where} {min(missed, default=0):#x} {code}")
        if sequence.call:
            call = at[sequence.call]
            score.count("calls listed", call in displaced, f"{where} {call:#x}")
    # Compilers emit some junk of their own, which is found in both builds.
    own = command.addresses(command.proved(command.scan(program, twins.plain.path)))
    for label, text in twins.real.items():
        kept = at[label] not in proved or twins.plain.symbols[label] in own
        score.count("real kept", kept, f"{path.name} {at[label]:#x} {text}")


def _score_streams(program: Path, twins: Twins, score: Score) -> None:
    plain, junk = (command.refined_streams(program, x.path) for x in (twins.plain, twins.junk))
    # A function's cold part has a symbol too, but may fairly be reported with the function.
    for name in sorted({x.function for x in twins.sequences if ".cold" not in x.function}):
        start = twins.starts[name]
        address = twins.junk.symbols[start]
        want, got = plain.get(twins.plain.symbols[start], []), junk.get(address, [])
        edits = [
            f"at {i}: {' '.join(want[i:j][:8])!r} became {' '.join(got[k:m][:8])!r}"
            for edit, i, j, k, m in SequenceMatcher(a=want, b=got, autojunk=False).get_opcodes()
            if edit != "equal"
        ]
        detail = f"{twins.junk.path.name} {name} {address:#x} {'; '.join(edits[:3]) or 'no stream'}"
        score.count("streams equal", bool(want) and want == got, detail)


def _score_behaviour(program: Path, twins: Twins, score: Score) -> None:
    path = twins.junk.path
    want = execute(twins.plain.path)
    if want.status or execute(path) != want:
        raise RuntimeError(f"the fixture {path} is faulty: it does not run like its twin")
    copy = command.clean(program, path, path.with_stem(f"{path.stem}-cleaned"))
    score.count("runs the same", execute(copy) == want, copy.name)


def measure(program: Path, target_name: str, level: str, seed: int, folder: Path) -> Score:
    """Scores all bundled programs for one target. Without Wine, Windows builds are not run."""
    target, score = installed_target(target_name), Score()
    for source in target.sources:
        twins = build_twins(target, source, level, seed, folder)
        _score_findings(program, twins, score)
        _score_streams(program, twins, score)
        try:
            _score_behaviour(program, twins, score)
        except Unavailable as reason:
            warnings.warn(f"Windows builds were not run: {reason}", stacklevel=1)
    return score


def main() -> None:
    parser = command.argument_parser(__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--levels", nargs="+", choices=LEVELS, default=LEVELS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="list each miss, with unproved instructions in brackets, and keep the files",
    )
    options = parser.parse_args()
    scores = {}
    with tempfile.TemporaryDirectory(prefix="recall-", delete=not options.verbose) as folder:
        for target, level in product(options.targets, options.levels):
            try:
                score = measure(options.program, target, level, options.seed, Path(folder))
                scores[f"{target} -{level}"] = score
            except Unavailable as reason:
                print(f"skipped {target} -{level}: {reason}", file=sys.stderr)
    scores["all"] = sum(scores.values(), Score())
    if options.verbose:
        print(*sorted(scores["all"].misses), f"The files are in {folder}", sep="\n")
    rows = ([name, *map(score.cell, MEASURES)] for name, score in scores.items())
    command.print_table(["target", *MEASURES], rows)


if __name__ == "__main__":
    main()
