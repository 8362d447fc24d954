"""Chooses places for junk in a fixture's functions. No two sequences share a place."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from bench.assembly import FLAGS, REGISTERS, Function, Instruction
from bench.junk import PAIRS, Room
from bench.targets import Target

KINDS = ("adjacent", "nested", "split", "cross-block", "detour", "displaced")
INSTRUCTIONS_PER_SEQUENCE = 6
LONGEST_REGION = 40
PLACES_TRIED = 60


@dataclass
class Sequence:
    kind: str
    function: str
    code: dict[str, str] = field(default_factory=dict)  # Each junk instruction, by its label.
    call: str | None = None  # The label of the real call that was moved.


def real_label(instruction: Instruction) -> str:
    return f"real_{instruction.line}"


def _regions(start: Instruction) -> Iterator[tuple[set[Instruction], set[Instruction]]]:
    """Growing sets of instructions entered only at `start`, each with the places that follow it.

    Those places are reached only from inside, so every path meets an opening half at `start` and
    then exactly one closing half.
    """
    inside: set[Instruction] = set()
    exits = {start}
    while len(inside) < LONGEST_REGION and (passable := [x for x in exits if not x.opaque]):
        here = min(passable, key=lambda each: each.line)
        inside = inside | {here}
        exits = (exits | set(here.successors)) - inside
        if start in here.successors:
            return
        later = (inside | exits) - {start}
        if exits and all(not x.entered and inside.issuperset(x.predecessors) for x in later):
            yield inside, exits


class Planter:
    """Collects the edits to one assembly file, by line number, and their ground truth."""

    def __init__(self, target: Target, rng: random.Random) -> None:
        self.sequences: list[Sequence] = []
        self.before: dict[int, list[str]] = defaultdict(list)
        self.after: dict[int, list[str]] = defaultdict(list)
        self.moved: set[int] = set()
        self._target = target
        self._rng = rng
        self._taken: set[Instruction] = set()

    def plant(self, function: Function) -> None:
        self._function = function
        body = function.body
        self._red_zone = (
            self._target.name.startswith("elf64")
            and not any(each.is_call for each in body)
            and any(re.search(r"-\d+\(%r[sb]p", each.operands) for each in body)
        )
        self._taken = {each for each in body if each.fixed}
        # Jump-table dispatch, calls and returns are where recovery is hardest, so they get more.
        weights = [4 if each.is_call or each.is_return else 1 for each in body]
        for index, each in enumerate(body):
            if each.is_jump and each.operands.startswith("*"):
                for near in range(max(0, index - 5), index + 1):
                    weights[near] = 12
        for _ in range(1 + len(body) // INSTRUCTIONS_PER_SEQUENCE):
            kind = self._rng.choice(KINDS)
            for place in self._rng.choices(body, weights, k=PLACES_TRIED):
                sequence = Sequence(kind, function.name)
                if place not in self._taken and self._try(sequence, place):
                    self._taken.add(place)
                    self.sequences.append(sequence)
                    break

    def _try(self, sequence: Sequence, place: Instruction) -> bool:
        match sequence.kind:
            case "split" | "cross-block":
                return self._surround(sequence, place)
            case "detour" | "displaced":
                return self._divert(sequence, place)
        room = self._room(place)
        code = room.nested(self._rng) if sequence.kind == "nested" else room.adjacent(self._rng)
        self.before[place.line] += self._label(sequence, code)
        return True

    def _label(self, sequence: Sequence, code: list[str]) -> list[str]:
        lines = []
        for text in code:
            label = f"junk_{len(self.sequences)}_{len(sequence.code)}"
            sequence.code[label] = text
            lines.append(f"{label}: {text}")
        return lines

    def _room(self, place: Instruction) -> Room:
        registers = REGISTERS[self._target.bits]
        dead = [each for each in registers if self._function.is_dead(each, place)]
        flags = self._function.is_dead(FLAGS, place)
        return Room(self._target.bits, registers, dead[:3], flags, True, self._red_zone)

    def _surround(self, sequence: Sequence, start: Instruction) -> bool:
        choices = []
        for inside, exits in _regions(start):
            used = set[str]().union(*(each.uses for each in inside))
            free = set(REGISTERS[self._target.bits]) - used
            memory = any(each.accesses_memory for each in inside)
            if not free or inside & self._taken or (memory and self._function.guarded):
                break
            crosses = any(each.is_jump for each in inside)
            if crosses == (sequence.kind == "cross-block") and not exits & self._taken:
                # An access through a pointer might meet a pushed value, so none is pushed over it.
                choices.append((inside, exits, free, not memory and "sp" not in used))
        if not choices:
            return False
        # Favour long regions: only those hold whole loops and diamonds.
        inside, exits, free, stack = self._rng.choices(choices, [len(x[0]) for x in choices])[0]
        flags = all(self._function.is_dead(FLAGS, each) for each in (start, *exits))
        room = Room(self._target.bits, free, (), flags, stack, self._red_zone)
        opening, closing = room.draw(PAIRS, self._rng)
        self.before[start.line] += self._label(sequence, opening)
        for place in sorted(exits, key=lambda each: each.line):
            self.before[place.line] += self._label(sequence, closing)
        self._taken |= inside | exits
        return True

    def _divert(self, sequence: Sequence, place: Instruction) -> bool:
        body = self._function.body
        # A jump to the next instruction is itself junk, until a block is put behind it.
        idle = {here for here, following in pairwise(body) if here.successors == [following]}
        hosts = [x for x in body if not x.falls_through and not x.fixed and x not in idle]
        if not hosts:
            return False
        out, back = (f".L{name}{len(self.sequences)}" for name in ("out", "back"))
        leave, rejoin = [f"jmp {out}"], [f"jmp {back}"]
        if sequence.kind == "detour":
            leave = self._label(sequence, leave)
            block = self._label(sequence, self._room(place).adjacent(self._rng) + rejoin)
        else:
            # Unwind data would be wrong for a moved call, and a label may follow one that never
            # returns.
            if self._function.guarded or not place.is_call or not place.successors:
                return False
            (following,) = place.successors
            if following.labels or following in self._taken:
                return False
            sequence.call = real_label(place)
            block = [
                *self._label(sequence, self._room(place).adjacent(self._rng)),
                f"{sequence.call}: {place.mnemonic} {place.operands}",
                *self._label(sequence, self._room(following).adjacent(self._rng)),
                *rejoin,
            ]
            self.moved.add(place.line)
            self._taken.add(following)
        self.before[place.line] += [*leave, f"{back}:"]
        self.after[self._rng.choice(hosts).line] += [f"{out}:", *block]
        return True
