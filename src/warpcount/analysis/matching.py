"""Which kernel of the old side each kernel of the new side is compared with."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable

from warpcount.analysis.entries import Entry, Side
from warpcount.errors import InputError
from warpcount.results.names import family_name

Pair = tuple[Entry | None, Entry | None]

_PASTE = "fragment"


def match(old: Side | None, new: Side | None) -> list[Pair]:
    if old and new and old.entries and new.entries:
        return _pairs(*_comparable(old, new))
    before, after = (_comparable(side, side)[0] if side and side.entries else [] for side in (old, new))
    return _pairs(before, after)


def are_namesakes(old: Entry, new: Entry) -> bool:
    """Whether their names say that they are one kernel. A paste's says nothing."""
    return _PASTE in (old.name, new.name) or _family(old) == _family(new)


def is_renamed(old: Entry, new: Entry) -> bool:
    return _PASTE not in (old.name, new.name) and old.stable_name != new.stable_name


def _family(entry: Entry) -> str:
    return family_name(entry.stable_name)


def _comparable(old: Side, new: Side) -> tuple[list[Entry], list[Entry]]:
    """SASS where there is some, and PTX for what has none. Two levels are never compared with each other."""
    old_levels, new_levels = ({entry.level for entry in side.entries} for side in (old, new))
    levels = old_levels & new_levels
    if not levels:
        raise InputError("One side is PTX and the other SASS. Give --arch, which assembles PTX, or two of a kind.")

    def chosen(side: Side) -> list[Entry]:
        if "sass" not in levels:
            return [entry for entry in side.entries if entry.level == "ptx"]
        compiled = {entry.stable_name for entry in side.entries if entry.level == "sass"}
        return [e for e in side.entries if e.level == "sass" or (e.is_kernel and e.stable_name not in compiled)]

    return chosen(old), chosen(new)


def _pairs(old: list[Entry], new: list[Entry]) -> list[Pair]:
    """Match by ever looser likeness. The loose kinds pair only what is alone on each side."""
    across = all(len({entry.arch for entry in side}) == 1 for side in (old, new))

    def target(entry: Entry) -> Hashable:
        return entry.level, across or entry.arch.rstrip("af")

    def name(entry: Entry) -> Hashable:
        return target(entry), entry.stable_name

    def content(entry: Entry) -> Hashable:
        return name(entry), across or entry.arch, entry.checksum, entry.figures

    likenesses: list[tuple[Callable[[Entry], Hashable], bool]] = [
        (lambda entry: (content(entry), *sorted(entry.digests.items())), False),
        (content, False),
        (lambda entry: (name(entry), across or entry.arch, os.path.basename(entry.file)), False),
        (name, False),
        (lambda entry: (target(entry), entry.stable_name.rpartition("(")[0] or entry.demangled), True),
        (lambda entry: (target(entry), _family(entry)), True),
    ]
    if len(old) == len(new) == 1 and old[0].level == new[0].level:
        return [(old[0], new[0])]
    if all(len({entry.stable_name for entry in side if entry.is_kernel}) == 1 for side in (old, new)):
        likenesses.append((lambda entry: (target(entry), entry.is_kernel or entry.name), True))
    pairs: list[Pair] = []
    for likeness, must_be_alone in likenesses:
        groups: dict[Hashable, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
        for side, entries in enumerate((old, new)):
            for entry in entries:
                groups[likeness(entry)][side].append(entry)
        old, new = [], []
        for before, after in groups.values():
            count = 0 if must_be_alone and len(before) * len(after) != 1 else min(len(before), len(after))
            pairs += zip(before[:count], after[:count], strict=True)
            old += before[count:]
            new += after[count:]
    return [*pairs, *((entry, None) for entry in old), *((None, entry) for entry in new)]
