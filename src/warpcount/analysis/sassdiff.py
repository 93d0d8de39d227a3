"""A diff of two kernels' SASS that sees through register renaming and moved addresses."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from warpcount.results.diff import DiffLine

MAX_LINES = 300_000
CONTEXT = 2

_LARGEST_MATRIX = 30_000**2
"""The shortest diff needs a bit for each pair of lines. Beyond this, an alignment in linear memory will do."""
_REGISTER = re.compile(r"\b(U?R|U?P|S?B)\d+\b|\.reuse")
_JUMP = re.compile(
    r"(?:@\S+ )?(?:BRA|BRXU?|BSSY|CALL?|JCAL|JM[PX]U?|LEPC|PBK|PCNT|PRET|RET|SSY|WARPSYNC\.COLLECTIVE)\b"
)
_LAST_NUMBER = re.compile(r"-?0x[0-9a-f]+$")
_MOVE = re.compile(r"(?:@\S+ )?(?:MOV|IMAD\.MOV)\b")


class Line(NamedTuple):
    address: int
    text: str


def diff_listings(old: Sequence[Line], new: Sequence[Line], is_literal: bool = False) -> tuple[DiffLine, ...]:
    """Unless it is literal, it is empty if only registers and addresses differ."""
    runs = groupby(_aligned(old, new, is_literal), key=lambda line: line.mark == " ")
    lines = [line for _, run in runs for line in sorted(run, key=lambda line: line.mark == "+")]
    changed = [index for index, line in enumerate(lines) if line.mark != " "]
    near = {index + step for index in changed for step in range(-CONTEXT, CONTEXT + 1)}
    kept: list[DiffLine] = []
    for index, line in enumerate(lines if changed else ()):
        if index in near:
            kept.append(line)
        elif not kept or kept[-1].mark != "...":
            kept.append(DiffLine("..."))
    return tuple(kept)


def _aligned(old: Sequence[Line], new: Sequence[Line], is_literal: bool) -> Iterator[DiffLine]:
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[str, int] = {}
    sides = ((line.text for line in side) if is_literal else _shapes(side) for side in (old, new))
    before, after = ([numbers.setdefault(shape, len(numbers)) for shape in side] for side in sides)
    align = Indel.opcodes if len(old) * len(new) <= _LARGEST_MATRIX else Levenshtein.opcodes
    for step in align(before, after):
        gone, come = old[step.src_start : step.src_end], new[step.dest_start : step.dest_end]
        if step.tag == "equal":
            yield from (DiffLine(" ", b.text, a.address, b.address, a.text) for a, b in zip(gone, come, strict=True))
        else:
            yield from (DiffLine("-", line.text, old_address=line.address) for line in gone)
            yield from (DiffLine("+", line.text, new_address=line.address) for line in come)


def _shapes(lines: Sequence[Line]) -> Iterator[str]:
    """Each instruction without its register numbers and code addresses."""
    following = pairwise(lines)
    returns = {hex(after.address) for line, after in following if "CALL" in line.text}
    for _, text in lines:
        if _JUMP.match(text) or (_MOVE.match(text) and text.rpartition(" ")[2] in returns):
            text = _LAST_NUMBER.sub("address", text)
        yield _REGISTER.sub(r"\1", text)
