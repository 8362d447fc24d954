"""A compiler's AT&T assembly as a flow graph, with just enough liveness to place true junk.

This shares nothing with the prover that it measures, and errs towards "live": an instruction that
is not listed here reads everything.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

FLAGS = "flags"
LEGACY = ("ax", "bx", "cx", "dx", "si", "di", "bp")
REGISTERS = {32: LEGACY, 64: (*LEGACY, *(f"r{number}" for number in range(8, 16)))}

_REGISTER = re.compile(r"%(?:(r\d+)[dwb]?|[er]?([abcd])[xlh]|[er]?(si|di|bp|sp)l?)\b")
_SYMBOL = re.compile(r"[\w.@][\w.@$]*")
_DATA = re.compile(r"\s+\.(byte|short|value|word|long|quad|asci[iz]|string|zero|space|.leb128)\b")
_UNWIND = re.compile(r"\s+\.(cfi_(def_cfa|offset|escape)|seh_(push|stack|set|save|endprologue))")
_HANDLER = re.compile(r"\.(cfi_personality|seh_handler)\b")
_LOCAL = re.compile(r"\.?L")

# What mnemonics do besides using the registers that they name.
_SETS_FLAGS = re.compile(r"(add|sub|cmp|test|and|or|xor|neg)[bwlq]?|u?comis[sd]")
_READS_FLAGS = re.compile(r"(j(?!mp|.?cxz)|set|f?cmov|adc|sbb).*")
_OVERWRITES = re.compile(r"(mov|movabs|lea)[lq]|mov[sz][bwl][lq]")
_PLAIN = re.compile(r"(mov|lea|not|inc|dec|s[ah][lr]d?|ro[lr]|bt|bswap|xchg|imul)[bwlq]?|f.*")
_IMPLICIT = {
    re.compile(r"cltq|cwtl|cltd|cqto|i?div[bwlq]|mul[bwlq]"): {"ax", "dx"},
    re.compile(r"(push|pop)[lq]"): {"sp"},
}


@dataclass(eq=False)
class Instruction:
    line: int
    mnemonic: str
    operands: str
    labels: list[str]
    entered: bool = False  # Control may arrive from somewhere that is not in `predecessors`.
    fixed: bool = False  # Nothing may go in front of it.
    opaque: bool = False
    uses: set[str] = field(default_factory=set)
    kills: set[str] = field(default_factory=set)
    successors: list["Instruction"] = field(default_factory=list, repr=False)
    predecessors: list["Instruction"] = field(default_factory=list, repr=False)

    @property
    def is_call(self) -> bool:
        return self.mnemonic.startswith("call")

    @property
    def is_jump(self) -> bool:
        return self.mnemonic.startswith("j")

    @property
    def is_return(self) -> bool:
        return self.mnemonic.startswith("ret")

    @property
    def falls_through(self) -> bool:
        return not (self.is_return or self.mnemonic.startswith(("jmp", "ud2", "int3")))

    @property
    def accesses_memory(self) -> bool:
        if self.is_jump or self.mnemonic.startswith("lea"):
            return False
        bare = any(each.strip()[:1] not in "%$" for each in self.operands.split(","))
        return bare or ":" in self.operands or "sp" in self.uses


@dataclass
class Function:
    name: str
    line: int
    guarded: bool  # A handler may cover it.
    body: list[Instruction] = field(default_factory=list)

    def is_dead(self, resource: str, start: Instruction) -> bool:
        """Whether every path from just before `start` overwrites `resource` before reading it."""
        pending, seen = [start], {start}
        while pending:
            here = pending.pop()
            if self.guarded and (here.is_call or here.accesses_memory):
                return False
            if resource in here.kills:
                continue
            if here.opaque or resource in here.uses:
                return False
            pending += [each for each in here.successors if each not in seen]
            seen.update(here.successors)
        return True


def _describe(instruction: Instruction) -> None:
    mnemonic, operands = instruction.mnemonic, instruction.operands
    named = [long or other or f"{letter}x" for long, letter, other in _REGISTER.findall(operands)]
    instruction.uses = set(named)
    implicit = next((used for form, used in _IMPLICIT.items() if form.fullmatch(mnemonic)), None)
    if mnemonic.startswith("imul") and len(re.sub(r"\(.*\)", "", operands).split(",")) == 1:
        implicit = {"ax", "dx"}
    if implicit:
        instruction.uses |= implicit
    elif _SETS_FLAGS.fullmatch(mnemonic):
        instruction.kills = {FLAGS}
    elif _READS_FLAGS.fullmatch(mnemonic):
        instruction.uses.add(FLAGS)
    elif _OVERWRITES.fullmatch(mnemonic):
        if _REGISTER.fullmatch(operands.rpartition(", ")[2]) and named.count(named[-1]) == 1:
            instruction.kills = {named[-1]}
    elif instruction.is_call or instruction.is_return:
        instruction.opaque, instruction.kills = True, {FLAGS}
    elif not (instruction.is_jump or _PLAIN.fullmatch(mnemonic) or "%xmm" in operands):
        instruction.opaque = True


def _connect(function: Function, mentions: Counter[str]) -> None:
    body = function.body
    labelled = {label: each for each in body for label in each.labels if _LOCAL.match(label)}
    jumps = Counter(each.operands for each in body if each.is_jump)
    for here, following in zip(body, [*body[1:], None], strict=True):
        # A label's definition is one mention of it.
        here.entered = here is body[0] or any(mentions[x] > jumps[x] + 1 for x in here.labels)
        targets = [labelled.get(here.operands)] if here.is_jump else []
        for target in [*targets, following] if here.falls_through else targets:
            if target:
                here.successors.append(target)
                target.predecessors.append(here)
            else:
                here.opaque = True


def _fix(function: Function, lines: list[str]) -> None:
    """Marks prologues, unreachable code and the adjacent pairs that find the program counter."""
    body = function.body
    for here, following in pairwise(body):
        if here.is_call or here.is_jump or here.mnemonic.startswith(("pop", "add", "leave")):
            break
        if any(map(_UNWIND.match, lines[here.line : following.line])):
            for each in body[: body.index(following)]:
                each.fixed = True
    reached = [each for each in body if each.entered]
    for here in reached:
        reached += [each for each in here.successors if each not in reached]
    for here in body:
        filler = here.mnemonic.startswith(("nop", "int3", "ud2", "endbr"))
        here.fixed |= filler or here not in reached or "_GLOBAL_OFFSET_TABLE_" in here.operands


def parse(lines: list[str]) -> list[Function]:
    lines = [line.partition("#")[0].rstrip() for line in lines]
    mentions = Counter(name for line in lines for name in _SYMBOL.findall(line))
    guarded = any(map(_HANDLER.search, lines))
    functions: list[Function] = []
    labels: list[str] = []
    for number, line in enumerate(lines):
        if line.endswith(":"):
            labels.append(line[:-1])
        elif _DATA.match(line):
            labels = []
        elif re.match(r"\s+[a-z]", line):
            if names := [label for label in labels if not _LOCAL.match(label)]:
                functions.append(Function(names[-1], lines.index(f"{names[-1]}:"), guarded))
            mnemonic, *operands = line.split(maxsplit=1)
            functions[-1].body.append(Instruction(number, mnemonic, "".join(operands), labels))
            _describe(functions[-1].body[-1])
            labels = []
    for function in functions:
        _connect(function, mentions)
        _fix(function, lines)
    return [function for function in functions if "get_pc_thunk" not in function.name]
