"""Miasm's dead-code pass and Triton's block simplification against `scan --raw`, on one buffer.

The code is the bundled C programs with planted junk, as 32-bit machine code, and each tool is told
where the functions start. The peers' times leave out their imports, and Triton is handed its
blocks; malrefine's includes starting it and printing. Needs bench/requirements.txt.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from bench import command
from bench.fixtures import build_twins
from bench.host import output_of
from bench.targets import LEVELS, installed_target
from bench.timing import best_seconds

try:
    import triton
    from miasm.analysis.data_flow import DeadRemoval
    from miasm.analysis.machine import Machine
    from miasm.core.locationdb import LocationDB
except ImportError as error:
    sys.exit(f"{error}; run `pip install -r bench/requirements.txt` in a virtual environment")


@dataclass
class Sample:
    code: bytes = b""
    entries: list[int] = field(default_factory=list)
    junk: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Result:
    seconds: float
    instructions: int
    removed: set[int]


def build_sample(seeds: int, folder: Path) -> Sample:
    target, sample = installed_target("pe32-msvc"), Sample()
    for seed, source, level in product(range(seeds), target.sources, LEVELS):
        twins = build_twins(target, source, level, seed, folder)
        at = twins.junk.symbols
        output_of("llvm-objcopy", f"--dump-section=.text={folder}/text", twins.junk.path)
        starts = [at[label] for label in twins.starts.values()]
        # With no C runtime, the section begins with the first of these functions.
        shift = len(sample.code) - min(starts)
        sample.entries += [start + shift for start in starts]
        sample.junk |= {at[label] + shift for each in twins.sequences for label in each.code}
        sample.code += (folder / "text").read_bytes()
    return sample


def _miasm_functions(sample: Sample) -> Iterator[tuple[Any, Any]]:
    """A lifter and a flow graph for each function."""
    machine = Machine("x86_32")
    for entry in sample.entries:
        names = LocationDB()
        graph = machine.dis_engine(sample.code, loc_db=names).dis_multiblock(entry)
        yield machine.lifter_model_call(names), graph


def run_miasm(sample: Sample) -> Result:
    start = time.perf_counter()
    kept: dict[int, bool] = defaultdict(bool)
    for lifter, graph in _miasm_functions(sample):
        # By default only eax and esp outlive a function, which would drop the restoring of others.
        lifter.get_out_regs = lambda _, regs=lifter.arch.regs: set(regs.gpregs32.expr)
        lifted = lifter.new_ircfg_from_asmcfg(graph)
        DeadRemoval(lifter)(lifted)
        for block in lifted.blocks.values():
            for assignments in block:
                if assignments.instr:
                    kept[assignments.instr.offset] |= bool(assignments)
    return Result(time.perf_counter() - start, len(kept), {x for x in kept if not kept[x]})


def run_triton(sample: Sample) -> Result:
    graphs = (graph for _, graph in _miasm_functions(sample))
    blocks = {x.lines[0].offset: x.lines for graph in graphs for x in graph.blocks if x.lines}
    context = triton.TritonContext(triton.ARCH.X86)
    removed: set[int] = set()
    start = time.perf_counter()
    for address, lines in blocks.items():
        # A call ends one of Triton's blocks, as it does one of Miasm's.
        block = triton.BasicBlock([triton.Instruction(line.b) for line in lines])
        context.disassembly(block, address)
        padded = context.simplify(block, padding=True).getInstructions()
        code = b"".join(each.getOpcode() for each in padded)
        # The result ends early at a division, which faults on Triton's all-zero state.
        removed |= {x.offset for x in lines if code.startswith(b"\x90", x.offset - address)}
    return Result(time.perf_counter() - start, sum(map(len, blocks.values())), removed)


def run_malrefine(program: Path, sample: Sample, path: Path) -> Result:
    path.write_bytes(sample.code)
    entries = [word for entry in sample.entries for word in ("--entry", hex(entry))]
    arguments = (str(path), "--raw", "x86", "--jobs", "1", *entries)
    record = command.scan(program, *arguments)
    removed = command.addresses(command.proved(record))
    return Result(best_seconds(program, "scan", *arguments), record["instructions"], removed)


def main() -> None:
    parser = command.argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=12, help="times to plant each program")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="peers-") as folder:
        sample = build_sample(options.seeds, Path(folder))
        ours = run_malrefine(options.program, sample, Path(folder, "code"))
    results = {"malrefine": ours, "Miasm": run_miasm(sample), "Triton": run_triton(sample)}
    command.print_table(
        ("tool", "instructions", "seconds", "time vs malrefine", "planted junk removed"),
        (
            (
                name,
                f"{result.instructions:,}",
                f"{result.seconds:.3f}",
                f"{result.seconds / ours.seconds:.0f}x",
                f"{len(result.removed & sample.junk) / len(sample.junk):.1%}",
            )
            for name, result in results.items()
        ),
    )


if __name__ == "__main__":
    main()
