"""Takes an operand's text apart into a shape, which selects the code, and numbers, which are only data."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple, TypeGuard

from msgspec import Struct

from warpcount.ir.operations import RegisterFile

Kind = Literal["R", "UR", "P", "UP", "B", "zero", "true", "immediate", "constant", "symbol", "name", "address"]
"""B is a convergence barrier, zero is RZ and its kin, and true is PT or UPT."""

_NUMBERED: dict[str, Kind] = {"R": "R", "UR": "UR", "P": "P", "UP": "UP", "B": "B"}


def is_register(kind: Kind) -> TypeGuard[RegisterFile]:
    return kind in ("R", "UR", "P", "UP")


class Shape(Struct, frozen=True, cache_hash=True):
    kind: Kind
    marks: str = ""
    """Of `-`, `~`, `!` and `|`."""
    suffix: str = ""
    """`H0_H0` for `R2.H0_H0`."""
    name: str = ""
    """A special register, or what stands before an address's brackets: `c`, `desc`, `gdesc`."""
    parts: tuple["Shape", ...] = ()
    """The terms of an address. A constant bank's number comes first."""


class Constant(NamedTuple):
    bank: int
    offset: int


class Symbol(NamedTuple):
    name: str
    addend: int
    shift: int


Datum = int | str | Constant | Symbol | None
"""A register's number, an immediate's text, or a place whose contents a launch decides."""


class Parsed(NamedTuple):
    shape: Shape
    data: tuple[Datum, ...]
    """One for each part of an address; otherwise one."""


_IMMEDIATE = Shape("immediate")
_SHAPES: dict[Shape, Shape] = {}
"""One object for each, which makes them quick to compare."""
_MARKED = re.compile(r"([-~!]*)(\|?)(.*?)\2((?:\.\w+)*)")
_NUMBER = re.compile(r"[-+]?(0x[0-9a-fA-F]{1,16}|\d+(\.\d*)?(e[-+]?\d+)?|INF|[QS]?NAN)")
_REGISTER = re.compile(r"(U?[RP]|B)(\d{1,3})")
_SYMBOL = re.compile(r"(32@lo|32@hi|sym)\((.+?)(?:\+(0x[0-9a-f]+))?\)")
_BRACKETS = re.compile(r"(\w*)(?:\[([^\]]*)\] ?)?\[([^\]]*)\]")
_HEX = re.compile(r"-?0x[0-9a-f]{1,8}")


@lru_cache(maxsize=1 << 16)
def parse_operand(text: str) -> Parsed:
    if text.startswith("0x") and _NUMBER.fullmatch(text):
        return Parsed(_IMMEDIATE, (text,))
    shape, data = _parse(text)
    return Parsed(_SHAPES.setdefault(shape, shape), data)


def _parse(text: str) -> Parsed:
    text = text.replace(".reuse", "").strip()
    if _NUMBER.fullmatch(text):
        return Parsed(_IMMEDIATE, (text,))
    if symbol := _SYMBOL.fullmatch(text):
        return Parsed(Shape("symbol"), (Symbol(symbol[2], int(symbol[3] or "0", 16), 32 * (symbol[1] == "32@hi")),))
    marked = _MARKED.fullmatch(text)
    if not marked or text.startswith("SR_"):
        return Parsed(Shape("name", name=text), (None,))
    core, dot, inner_suffix = (marked[3], "", "") if marked[3].endswith("]") else marked[3].partition(".")
    marks, suffix = marked[1] + marked[2], (dot + inner_suffix + marked[4]).lstrip(".")
    if register := _REGISTER.fullmatch(core):
        return Parsed(Shape(_NUMBERED[register[1]], marks, suffix), (int(register[2]),))
    if core in ("RZ", "URZ", "SRZ", "PT", "UPT"):
        return Parsed(Shape("zero" if core.endswith("Z") else "true", marks, suffix), (None,))
    if brackets := _BRACKETS.fullmatch(core):
        return _parse_brackets(brackets[1], brackets[2] or "", brackets[3], marks, suffix)
    return Parsed(Shape("name", marks, suffix, core), (None,))


def _parse_brackets(prefix: str, selector: str, inside: str, marks: str, suffix: str) -> Parsed:
    terms = [term.strip() for term in re.sub(r"(?<=\w)-", "+-", inside).split("+")]
    if prefix == "c":
        terms = [term for term in terms if term not in ("RZ", "URZ")] or ["0x0"]
        if _HEX.fullmatch(selector) and len(terms) == 1 and _HEX.fullmatch(terms[0]):
            return Parsed(Shape("constant", marks, suffix), (Constant(int(selector, 16), int(terms[0], 16)),))
        terms.insert(0, selector)
    if not _HEX.fullmatch(terms[-1]):
        terms.append("0x0")  # so that [R2] and [R2+0x4] share a handler
    parts = [parse_operand(term.replace("[", "")) for term in terms]
    shape = Shape("address", marks, suffix, prefix, tuple(part.shape for part in parts))
    return Parsed(shape, tuple(part.data[0] for part in parts))
