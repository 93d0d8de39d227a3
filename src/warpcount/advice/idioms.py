"""The instructions that a compiler makes of a division, and of arithmetic that is in double by accident."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from warpcount.code.model import Instruction, KernelCode
from warpcount.results.common import SourceLine, users_line

DivisionKind = Literal["integer", "64-bit integer", "float"]
DOUBLE_ARITHMETIC = ("DADD", "DMUL", "DFMA", "DSETP", "DMNMX")

_REGISTER = re.compile(r"\bU?R\d+")
_WIDE_DIVISION = re.compile(r"__cuda_\w+_(?:div|rem)_[su]64")
_FLOAT_DIVISION = re.compile(r"__cuda_\w+_(?:div|rcp)_\w*f32_slowpath")
_BARE_LITERAL = re.compile(r"(?<![\w.])(?:\d+\.\d*|\.\d+|\d+(?=[eE]))(?:[eE][-+]?\d+)?(?![\w.])|\bM_[A-Z_\d]+\b")
_DOUBLE = re.compile(r"\bdouble\d?\b")
_LINES_ABOVE = 4
_FLOAT_STEPS = 5
"""Of FFMA, after the reciprocal."""
_RECIPROCAL, _REFINED, _QUOTIENT, _REMAINDER = range(4)


class Calls:
    """A kernel's calls of the compiler's own routines, which have no source lines."""

    def __init__(self, code: KernelCode) -> None:
        names = {address: name for name, address in code.functions.items() if "__internal" in name or "__cuda_" in name}
        self.callees = {
            site: names[target]
            for site, one in enumerate(code.instructions)
            if one.opcode == "CALL" and (target := _target(one)) in names
        }
        self.bodies: dict[str, list[int]] = defaultdict(list)
        for site, one in enumerate(code.instructions):
            if one.function:
                self.bodies[one.function].append(site)

    def of(self, routine: re.Pattern[str]) -> list[int]:
        return [site for site, name in self.callees.items() if routine.search(name)]

    def reached_from(self, sites: list[int]) -> list[int]:
        names = dict.fromkeys(self.callees[site] for site in sites if site in self.callees)
        return [site for name in names for site in self.bodies[name]]


class Idiom(NamedTuple):
    sites: list[int]
    """On the user's lines."""
    routines: list[int]
    """In the routines that those call."""


def _target(call: Instruction) -> int:
    last = "".join(call.operands[-1:])
    return int(last, 16) if re.fullmatch(r"0x[0-9a-f]+", last) else -1


def line_text(code: KernelCode, line: SourceLine | None) -> str:
    lines = code.source_texts.get(line.file, ()) if line else ()
    return lines[line.line - 1].strip() if line and 0 < line.line <= len(lines) else ""


def divisions(code: KernelCode) -> dict[DivisionKind, Idiom]:
    """Of each kind, the instructions that its mend would spare."""
    calls = Calls(code)
    wide, slow = calls.of(_WIDE_DIVISION), calls.of(_FLOAT_DIVISION)
    found: dict[DivisionKind, Idiom] = {
        "integer": Idiom(list(_integer_division(code)), []),
        "64-bit integer": Idiom(wide, calls.reached_from(wide)),
        "float": Idiom([*_float_division(code, slow), *slow], calls.reached_from(slow)),
    }
    return {kind: idiom for kind, idiom in found.items() if idiom.sites}


def _registers(one: Instruction) -> tuple[str, list[str]]:
    """The first that it writes, and those that it reads."""
    written = one.operands[0] if one.operands and _REGISTER.fullmatch(one.operands[0]) else ""
    return written, _REGISTER.findall(" ".join(one.operands[bool(written) :]))


def _integer_division(code: KernelCode) -> Iterator[int]:
    """It makes a reciprocal in float, refines it, multiplies by it, and corrects the result twice.

    The products for the quotient and the remainder are left out, since a constant divisor needs them too.
    """
    stages: dict[str, int] = {}
    for site, one in enumerate(code.instructions):
        starts = (
            one.opcode in ("I2F", "UI2F") and "RP" in one.modifiers and not any("64" in name for name in one.modifiers)
        )
        if not (starts or stages):
            continue
        written, read = _registers(one)
        stage = max((stages[name] for name in read if name in stages), default=None)
        after, is_spared = (_RECIPROCAL, True) if starts else (None, False) if stage is None else _step(one, stage)
        if is_spared:
            yield site
        if after is None:
            stages.pop(written, None)
        elif written:
            stages[written] = after


def _step(one: Instruction, stage: int) -> tuple[int | None, bool]:
    """The stage of its result, if that is still part of a division, and whether a constant divisor would spare it."""
    if stage < _QUOTIENT:
        if "HI" in one.modifiers:
            return stage + 1, stage == _RECIPROCAL
        return (
            (stage, True) if one.opcode in ("MUFU", "F2I", "IADD", "IADD3", "VIADD", "IMAD", "MOV") else (None, False)
        )
    if one.guard or (one.opcode == "ISETP" and "U32" in one.modifiers):
        return _REMAINDER, one.opcode in ("ISETP", "IADD", "IADD3", "VIADD", "IMAD")
    if stage == _QUOTIENT and one.opcode in ("IMAD", "IADD", "IADD3"):
        is_negation = any(operand.startswith("-R") for operand in one.operands)
        return _QUOTIENT if is_negation else _REMAINDER, is_negation
    return None, False


def _float_division(code: KernelCode, slow_calls: list[int]) -> Iterator[int]:
    """The steps that round a reciprocal or a quotient, and the test for the slow path. One product is left out."""
    instructions = code.instructions
    checks = [site for site, one in enumerate(instructions) if one.opcode == "FCHK"]
    places = {instructions[site].source for site in checks + slow_calls}
    yield from checks
    yield from (site - 2 for site in slow_calls if site > 1 and instructions[site - 2].opcode == "BRA")
    steps: dict[str, int] = {}
    for site, one in enumerate(instructions if places else ()):
        written, read = _registers(one)
        step = max((steps[name] + 1 for name in read if name in steps), default=0)
        steps.pop(written, None)
        if one.source not in places:
            continue
        if one.mnemonic == "MUFU.RCP":
            steps[written] = 0
        elif 0 < step <= _FLOAT_STEPS and one.opcode == "FFMA":
            steps[written] = step
            if one.operands[-1] != "RZ":
                yield site


def promotions(code: KernelCode) -> Idiom:
    """The lines that widen floats to doubles without saying `double`, for a constant or only to narrow them again."""
    if not any(_converts(one, "F64.F32") for one in code.instructions):
        return Idiom([], [])
    calls, stretch = Calls(code), 0
    lines: dict[SourceLine | int, list[int]] = defaultdict(list)
    for site, one in enumerate(code.instructions):
        stretch += one.opcode == "BRA"  # which stands for a line where there are none
        callee = calls.callees.get(site, "")
        if one.opcode in DOUBLE_ARITHMETIC or "F64" in one.modifiers or (callee and "f32" not in callee):
            lines[users_line(one.source) or stretch].append(site)
    declares_none = not _declares_double(_own_text(code))
    sites = [site for line, own in lines.items() if _is_accident(code, line, own, declares_none) for site in own]
    return Idiom(sites, calls.reached_from(sites))


def _is_accident(code: KernelCode, line: SourceLine | int, sites: list[int], declares_none: bool) -> bool:
    text = line_text(code, line) if isinstance(line, SourceLine) else ""
    widens, narrows = (any(_converts(code.instructions[site], way) for site in sites) for way in ("F64.F32", "F32.F64"))
    signs = widens and narrows, declares_none, bool(_BARE_LITERAL.search(text))
    return (widens or narrows) and sum(signs) >= 2 and not _declares_double([text])


def _own_text(code: KernelCode) -> Iterator[str]:
    """The lines that made its code, each with the few above, where declarations make none."""
    lines = {line for chain in {one.source for one in code.instructions} for line in chain}
    return (line_text(code, SourceLine(line.file, line.line - up)) for line in lines for up in range(_LINES_ABOVE))


def _declares_double(lines: Iterable[str]) -> bool:
    return any(_DOUBLE.search(line.partition("//")[0]) for line in lines if "double" in line)


def _converts(one: Instruction, way: str) -> bool:
    return one.opcode == "F2F" and way in one.mnemonic
