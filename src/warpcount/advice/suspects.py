"""A cost that may be worth mending, and the counts in which it is looked for."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from warpcount.advice.idioms import line_text
from warpcount.code.model import KernelCode
from warpcount.results.advice import Advice, AdviceKind
from warpcount.results.common import SourceLine, users_line
from warpcount.results.names import demangle
from warpcount.results.words import shorten

if TYPE_CHECKING:
    from warpcount.models.timing.what_ifs import WhatIfs

_TELLING_LINE = 0.1
"""Of the costliest line's cost."""
_MOST_ADDRESSES = 32
_LONGEST_TEXT = 160


class Usage(NamedTuple):
    """For each instruction, in a launch or in a sample of it."""

    executed: Sequence[int]
    lanes: Sequence[int]
    """The active ones, added up."""
    splits: Sequence[int]
    """How often its warp went two ways."""


class Suspect(NamedTuple):
    kind: AdviceKind
    cost: str
    mend: str
    blame: Mapping[int, float]
    """The instructions that cause it, each with its part in the cost. Empty for a launch's shape."""
    share: float
    """Of the launch's instructions or accesses, those that are wasted."""
    trial: "Callable[[WhatIfs], float] | None"
    """Simulates the mend, and gives the speedup."""


def worded(code: KernelCode, suspect: Suspect, speedup: float | None = None) -> Advice:
    sites = sorted(suspect.blame, key=lambda site: -suspect.blame[site])
    lines: Counter[SourceLine] = Counter()
    for site, weight in (suspect.blame or {0: 1}).items():
        if line := users_line(code.instructions[site].source):
            lines[line] += round(weight)
    source = tuple(line for line, weight in lines.most_common() if weight >= _TELLING_LINE * max(lines.values()))
    text = shorten(line_text(code, source[0]), _LONGEST_TEXT) if source else ""
    addresses = tuple(code.instructions[site].address for site in sites[:_MOST_ADDRESSES])
    gain = speedup and round(speedup, 2)
    return Advice(suspect.kind, demangle(code.name), suspect.cost, suspect.mend, gain, source, text, addresses)
