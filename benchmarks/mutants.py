"""The ways to take one barrier or one bound out of CUDA source. No mutant moves a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_BARRIER = re.compile(
    r"(?:__syncthreads|__syncwarp|__barrier_sync|__pipeline_wait_prior|cg::(?:wait|sync)"
    r"|\w+\.(?:sync|wait|arrive_and_wait|consumer_wait))\((?:[^;()]|\([^;()]*\))*\)(?=;)"
    r"|bar\.sync \d+, \d+;"
)
_CONDITION = re.compile(r"\bif \(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)(\s*(?:return|continue|break)\b)?")
_CHOICE = re.compile(r"(?:[^=<>!]= |return )([^=?;,]*(?:[<>]=[^=?;,]*)*) \?")
_CLAMP = re.compile(r"\b(?:min|max)\(((?:[^(),\[]|\([^()\[]*\))+), [^(),\[]+\)")
_CLAUSE = re.compile(r"(?:[^&|]|(?<![&|])[&|](?![&|]))+")
_COMPARISON = re.compile(r" [<>]=? ")
_READS_DATA = re.compile(r"\[|\d\.\d*f|\de-\d")


class Mutant(NamedTuple):
    kind: str
    start: int
    end: int
    replacement: str

    def line_in(self, source: str) -> int:
        return source.count("\n", 0, self.start) + 1


def mutants_of(source: str) -> list[Mutant]:
    code = re.sub(r"//.*|^#.*", lambda comment: " " * len(comment[0]), source, flags=re.MULTILINE)
    barriers = (
        Mutant("barrier", *one.span(), "" if one[0].endswith(";") else "(void)0") for one in _BARRIER.finditer(code)
    )
    return sorted({*barriers, *_bounds(code)}, key=lambda mutant: mutant.start)


def applied(source: str, mutants: list[Mutant]) -> str:
    for mutant in sorted(mutants, key=lambda mutant: -mutant.start):
        source = source[: mutant.start] + mutant.replacement + source[mutant.end :]
    return source


def _bounds(code: str) -> Iterator[Mutant]:
    """A bound is a clamp, or a comparison of indices in an `if` or before a `?`. One that reads data is none."""
    for clamp in _CLAMP.finditer(code):
        yield Mutant("bound", *clamp.span(), f"({clamp[1]})")
    for condition in (*_CONDITION.finditer(code), *_CHOICE.finditer(code)):
        leaves = condition.lastindex == 2
        for clause in _CLAUSE.finditer(code, *condition.span(1)):
            text = clause[0]
            if _COMPARISON.search(text) and not _READS_DATA.search(text) and text.count("(") == text.count(")"):
                is_alternative = "||" in (
                    code[clause.start() - 2 : clause.start()],
                    code[clause.end() : clause.end() + 2],
                )
                is_alone = clause.span() == condition.span(1)
                yield Mutant("bound", *clause.span(), "false" if is_alternative or (is_alone and leaves) else "true")
