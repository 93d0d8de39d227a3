"""The menu of a page's kernels, in which no two look alike."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from warpcount.report.html.blocks import Block, Choice, Chooser
from warpcount.report.text import printable
from warpcount.results.words import shorten

_LONGEST_NAME, _LONGEST_DIFFERENCE, _LEAD_IN = 140, 60, 12


class Entry(NamedTuple):
    name: str
    detail: str
    keys: tuple[int, ...]
    """Those of the rows that lead to it."""
    traits: tuple[str, ...]
    """What may tell it from a namesake, such as its whole signature or its file."""
    blocks: list[Block]


def kernel_menu(entries: Sequence[Entry]) -> Chooser:
    namesakes: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        namesakes[shorten(entry.name, _LONGEST_NAME)].append(entry)
    labels = {id(entry): label for name, alike in namesakes.items() for entry, label in _labels(name, alike)}
    return Chooser("Kernel", [Choice(printable(labels[id(one)]), one.blocks, one.keys) for one in entries])


def _labels(name: str, alike: list[Entry]) -> list[tuple[Entry, str]]:
    """Namesakes are numbered at the front, which even a narrow menu shows."""
    if len(alike) == 1:
        return [(alike[0], f"{name} ({alike[0].detail})")]
    columns = [
        _differences(values) for values in zip(*(one.traits for one in alike), strict=True) if len(set(values)) > 1
    ]
    return [
        (one, f"#{place + 1} {name} ({'; '.join([one.detail, *(column[place] for column in columns)])})")
        for place, one in enumerate(alike)
    ]


def _differences(texts: Sequence[str]) -> list[str]:
    """Long ones start shortly before they part."""
    if max(map(len, texts)) <= _LONGEST_DIFFERENCE:
        return list(texts)
    common = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    start = max(len(list(common)) - _LEAD_IN, 0)
    return ["..." * bool(start) + shorten(text[start:], _LONGEST_DIFFERENCE) for text in texts]
