"""Which source lines a figure grew at."""

from collections import Counter
from collections.abc import Hashable

from warpcount.analysis.entries import Entry, Part
from warpcount.analysis.figures import figure_named
from warpcount.results.common import SourceLine
from warpcount.results.words import listed

_MOST_LINES = 3
_LEAST_SHARE = 0.1
"""Of the growth at the line that grew most."""
_COSTS = ("spills", "sectors", "bank_conflicts", "instructions")
"""A time has no lines of its own, so the one of these that grew most stands in for it."""


def where_it_grew(name: str, old: Entry | None, new: Entry) -> str:
    """A sentence with a space before it, or nothing."""
    if name == "time":
        cause = max(_COSTS, key=lambda cost: _factor(cost, old, new))
        opening = f"Its {figure_named(cause).unit} grew, mostly"
        return _lines(cause, old, new, opening) if _factor(cause, old, new) > 1 else ""
    return _lines(name, old, new)


def _factor(name: str, old: Entry | None, new: Entry) -> float:
    before, after = old.value(name) if old else None, new.value(name)
    return 0 if before is None or after is None else after / max(before, 1)


def _lines(name: str, old: Entry | None, new: Entry, opening: str = "") -> str:
    after = list(new.parts(name))
    if not any(part.source for part in after):
        return " Build it with -lineinfo to see the lines." if after else ""
    before = list(old.parts(name)) if old else []
    is_increase = any(part.source for part in before)
    # An edit moves the lines below it, so their text says better than their numbers which is which.
    by_text = any(part.text for part in before) and any(part.text for part in after)

    def key(part: Part, line: SourceLine) -> Hashable:
        return part.text.strip() if by_text and part.text else str(line)

    grown: Counter[Hashable] = Counter()
    places: dict[Hashable, Counter[SourceLine]] = {}
    for part in after:
        if part.source:
            grown[key(part, part.source)] += part.amount
            places.setdefault(key(part, part.source), Counter())[part.source] += part.amount
    for part in before:
        if part.source:
            grown[key(part, part.source)] -= part.amount
    worst = (+grown).most_common(_MOST_LINES)
    lines = [places[place].most_common(1)[0][0] for place, amount in worst if amount >= _LEAST_SHARE * worst[0][1]]
    opening = opening or ("The increase is mostly" if is_increase else "They are mostly")
    return f" {opening} at {listed(map(str, lines))}." if lines else ""
