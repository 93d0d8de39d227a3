"""The architectures that a build is for. One that lost some has less code, and must not pass for that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from warpcount.analysis.entries import Entry, Side
from warpcount.code import arch as archs
from warpcount.results.words import listed

Target = tuple[str, str]
"""A level and an architecture."""


def lost_targets(old: Side, new: Side) -> Iterator[str]:
    """A sentence for what the whole build lost, and one for each kernel that lost more."""
    is_packed = any(entry.in_fatbin for entry in new.entries)
    # A cubin, a listing or a log shows no PTX, and a PTX file no SASS, whatever the build has.
    shown = {"sass", "ptx"} if is_packed else {entry.level for entry in new.entries} & {"sass"}
    before = [entry for entry in old.entries if entry.level in shown and not entry.is_by_product]
    had, has = _targets(before), _targets(new.entries)
    is_port = len(had) == len(_targets(entry for entry in new.entries if entry.level in shown)) == 1
    if any(arch == archs.UNKNOWN for _, arch in had | has):
        return
    if is_port and not (is_packed and any(entry.in_fatbin for entry in before)):
        return
    if lost := _lost(had, has):
        yield f"{new.origin} has lost its code for {_named(lost)}."
    old_kernels, new_kernels = _by_kernel(before), _by_kernel(new.entries)
    for name, entries in new_kernels.items():
        if more := _lost(_targets(old_kernels.get(name, ())), _targets(entries)) - lost:
            yield f"{entries[0].demangled} has lost its code for {_named(more)}."


def changed_ptx(old: Side, new: Side) -> Iterator[str]:
    """PTX beside SASS is not compared, but a GPU with no SASS of its own runs it."""
    before = _by_kernel(entry for entry in old.entries if entry.level == "ptx")
    for name, entries in _by_kernel(new.entries).items():
        compiled = {archs.number(entry.arch) for entry in entries if entry.level == "sass"}
        for entry in entries:
            if compiled and entry.in_fatbin and archs.number(entry.arch) not in compiled:
                earlier = [each.digests for each in before.get(name, ()) if each.arch == entry.arch]
                if before and entry.digests not in earlier:
                    yield f"The PTX of {entry.demangled} for {entry.arch} is not known to be as before."


def _by_kernel(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    kernels: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        if entry.is_kernel:
            kernels[entry.stable_name].append(entry)
    return kernels


def _targets(entries: Iterable[Entry]) -> set[Target]:
    return {(entry.level, entry.arch.rstrip("af")) for entry in entries}


def _lost(had: set[Target], has: set[Target]) -> set[Target]:
    """PTX serves every later GPU too."""
    oldest = min((archs.number(arch) for level, arch in has if level == "ptx"), default=None)
    return {(level, arch) for level, arch in had - has if level == "sass" or not oldest or oldest > archs.number(arch)}


def _named(targets: set[Target]) -> str:
    ordered = sorted(targets, key=lambda target: (target[0] == "ptx", archs.order(target[1])))
    return listed(arch if level == "sass" else f"{arch} (PTX)" for level, arch in ordered)
