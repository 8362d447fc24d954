"""The junk that goes into the test fixtures: forms, and the conditions under which each is junk."""

import random
from collections.abc import Collection
from dataclasses import dataclass, replace

from bench.assembly import REGISTERS


@dataclass(frozen=True)
class Form:
    """`a` and `b` are any registers, `t` is a dead one, `n` and `k` are constants."""

    opening: str
    closing: str = ""
    clobbers_flags: bool = False


_SWAP = "xor {a},{b}; xor {b},{a}; xor {a},{b}"
PAIRS = (
    Form("push {a}", "pop {a}"),
    Form("push {a}; not {a}", "pop {a}"),
    Form("push {a}; mov ${n},{a}", "pop {a}"),
    Form("push {a}; push {b}; xchg {a},{b}", "pop {b}; pop {a}"),
    Form("not {a}", "not {a}"),
    Form("bswap {a}", "bswap {a}"),
    Form("xchg {a},{b}", "xchg {b},{a}"),
    Form("lea {n}({a}),{a}", "lea -{n}({a}),{a}"),
    Form("inc {a}", "dec {a}", True),
    Form("neg {a}", "neg {a}", True),
    Form("add ${n},{a}", "sub ${n},{a}", True),
    Form("add ${n},{a}", "lea -{n}({a}),{a}", True),
    Form("sub $2,{a}", "inc {a}; inc {a}", True),
    Form("add {b},{a}", "sub {b},{a}", True),
    Form("xor ${n},{a}", "xor ${n},{a}", True),
    Form("xor {b},{a}", "xor {b},{a}", True),
    Form("rol ${k},{a}", "ror ${k},{a}", True),
    Form("not {a}", "neg {a}; dec {a}", True),
    Form(_SWAP, _SWAP, True),
)
WHOLES = (
    Form("nop"),
    Form("mov {a},{a}"),
    Form("xchg {a},{a}"),
    Form("lea 0({a}),{a}"),
    Form("cmovg {a},{a}"),
    Form("cmc; cmc"),
    Form("pushf; popf"),
    Form("pushf; inc {a}; dec {a}; popf"),
    Form("pushf; push {a}; xor {b},{a}; pop {a}; popf"),
    Form("mov ${n},{t}"),
    Form("lea {n}({a},{b}),{t}"),
    Form("mov {a},{t}; not {a}; mov {t},{a}"),
    Form("mov {a},{t}; add ${n},{a}; mov {t},{a}", "", True),
    Form("mov {a},{t}; imul {b},{t}", "", True),
    Form("add $0,{a}", "", True),
    Form("or {a},{a}", "", True),
    Form("and $-1,{a}", "", True),
    Form("cmp {a},{b}", "", True),
    Form("push {a}; add ${n},{a}; shl ${k},{a}; pop {a}", "", True),
)


@dataclass(frozen=True)
class Room:
    """What junk may do at one place."""

    bits: int
    registers: Collection[str]  # May change, if they are changed back.
    dead: Collection[str]
    flags: bool
    stack: bool
    red_zone: bool

    def _name(self, register: str) -> str:
        prefix = "" if register.startswith("r") else "e" if self.bits == 32 else "r"
        return f"%{prefix}{register}"

    def draw(self, forms: Collection[Form], rng: random.Random) -> tuple[list[str], list[str]]:
        """The two halves of one of the forms that fit here."""
        scratch = rng.choice(sorted(self.dead)) if self.dead else None
        free = [x for x in REGISTERS[self.bits] if x in self.registers and x != scratch]
        form = rng.choice(
            [
                form
                for form in forms
                if (self.flags or not form.clobbers_flags)
                and (self.stack or "push" not in form.opening)
                and (scratch or "{t}" not in form.opening)
                and (len(free) > 1 or "{b}" not in form.opening)
            ]
        )
        rng.shuffle(free)
        values = {
            "a": self._name(free[0]),
            "b": self._name(free[-1]),
            "t": self._name(scratch or ""),
            "n": rng.randrange(3, 2000),
            "k": rng.randrange(2, 31),
        }
        opening, closing = (
            half.format(**values).split("; ") if half else []
            for half in (form.opening, form.closing)
        )
        if self.red_zone and "push" in form.opening:
            return ["lea -128(%rsp),%rsp", *opening], [*closing, "lea 128(%rsp),%rsp"]
        return opening, closing

    def adjacent(self, rng: random.Random) -> list[str]:
        opening, closing = self.draw(PAIRS + WHOLES, rng)
        return opening + closing

    def nested(self, rng: random.Random) -> list[str]:
        # The core's scratch register must not be one that an outer pair relies on.
        outer = replace(self, registers=set(self.registers) - set(self.dead), dead=())
        if not outer.registers:
            return replace(self, dead=()).nested(rng)
        code = self.adjacent(rng)
        for _ in range(rng.randint(1, 5)):
            opening, closing = outer.draw(PAIRS, rng)
            code = opening + code + closing
        return code
