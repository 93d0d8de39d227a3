"""Sets aside the long tables of numbers at the start of PTX. They can be most of a library's text, and hold no code."""

from typing import NamedTuple

from warpcount.patterns import regex

_SHORTEST = 1024
_MOST_REMEMBERED = 32
_NUMBERS = regex(r"\{[-0-9, ]*+\}")
_remembered: dict[tuple[int, str], str] = {}
"""A library repeats its tables in each module. One string for each is checked, and digested, only once."""


class Abridged(NamedTuple):
    text: str
    tables: dict[str, str]
    """By what stands for each in the text."""


def abridged(text: str) -> Abridged:
    pieces: list[str] = []
    tables: dict[str, str] = {}
    done = end = 0
    while (start := text.find("{", end)) > 1 and text.startswith("= ", start - 2):
        end = text.find("}", start) + 1 or len(text)
        if end - start >= _SHORTEST and (table := _table(text, start, end)):
            stand_in = f"{{table {len(tables)}}}"
            tables[stand_in] = table
            pieces += (text[done:start], stand_in)
            done = end
    return Abridged("".join([*pieces, text[done:]]), tables)


def _table(text: str, start: int, end: int) -> str | None:
    key = end - start, text[end - 64 : end]
    if key not in _remembered or not text.startswith(_remembered[key], start):
        if not _NUMBERS.fullmatch(text, start, end):
            return None
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = text[start:end]
    return _remembered[key]
