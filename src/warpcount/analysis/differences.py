"""What differs between two builds of one kernel, and what the inputs leave open."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from warpcount.analysis.entries import Entry, Side
from warpcount.code import arch as archs
from warpcount.code.opcodes import UNKNOWN
from warpcount.gpus.architectures import find_architecture
from warpcount.gpus.devices import default_gpu
from warpcount.gpus.occupancy import occupancy
from warpcount.results.diff import KernelChange, LostOccupancy, Status

_BLOCK_SIZES = (256, 128, 512, 1024, 64, 32)
"""The most usual first: code does not say how it will be launched."""


class Comparison(NamedTuple):
    change: KernelChange
    old: Entry | None
    new: Entry | None
    unseen: str = ""
    """What could have changed without showing, in words."""


class TestComparison(NamedTuple):
    """Sides with no tests are compared as one test with an empty name."""

    name: str
    old: Side | None
    new: Side | None
    kernels: list[Comparison]


def compare_kernels(old: Entry | None, new: Entry | None, test: str) -> Comparison:
    named = new or old
    assert named is not None
    counts = [entry.figures.instructions if entry else 0 for entry in (old, new)]
    delta = None if counts[0] is None or counts[1] is None else counts[1] - counts[0]
    opcodes = {} if delta is None else _opcode_changes(old, new)
    status: Status = "added" if not old else "removed" if not new else "unchanged"
    differences: tuple[str, ...] = ()
    unseen, lost = "", None
    if old and new:
        is_same_code = False if opcodes and not new.launches else _is_same_code(old, new)
        differences = (*("code",) * (is_same_code is False), *_other_differences(old, new))
        lost = _lost_occupancy(old, new)
        if differences or lost or changed_figures(old, new):
            status = "changed"
        else:
            unseen = "the code" if is_same_code is None else "constant data" if _lacks_data(old, new) else ""
    change = KernelChange(
        name=named.name,
        demangled=named.demangled,
        arch=named.arch,
        level=named.level,
        status=status,
        old=old.figures if old else None,
        new=new.figures if new else None,
        delta=delta,
        opcodes=opcodes,
        differences=differences,
        lost_occupancy=lost,
        test=test,
    )
    return Comparison(change, old, new, unseen)


def changed_figures(old: Entry, new: Entry) -> list[str]:
    """Of those that both sides give."""
    values = ((name, getattr(old.figures, name), getattr(new.figures, name)) for name in old.figures.__struct_fields__)
    return [name for name, before, after in values if before != after and None not in (before, after)]


def _opcode_changes(old: Entry | None, new: Entry | None) -> dict[str, int]:
    before, after = (entry.opcodes if entry else {} for entry in (old, new))
    deltas = {opcode: after.get(opcode, 0) - before.get(opcode, 0) for opcode in before | after}
    if old and new and (set(before) == {UNKNOWN}) != (set(after) == {UNKNOWN}):
        deltas = {UNKNOWN: sum(deltas.values())}
    return dict(sorted((item for item in deltas.items() if item[1]), key=lambda item: (-abs(item[1]), item[0])))


def _is_same_code(old: Entry, new: Entry) -> bool | None:
    """By its bytes and by its text, whichever both sides have. None if they have neither."""
    pairs = ((old.checksum, new.checksum), (old.digests.get("text"), new.digests.get("text")))
    if verdicts := [before == after for before, after in pairs if before and after]:
        return all(verdicts)
    # A listing with no hex beside a binary, which has to be disassembled. The listing is the cheaper to read.
    listed, binary = (old, new) if "text" in old.digests else (new, old)
    lines = listed.listing() if "text" in listed.digests else []
    others = binary.listing() if lines else []
    return [line.text for line in lines] == [line.text for line in others] if others else None


def _other_differences(old: Entry, new: Entry) -> Iterator[str]:
    for aspect, digest in sorted(new.digests.items()):
        if aspect != "text" and old.digests.get(aspect, digest) != digest:
            yield aspect
    if old.launches != new.launches:
        yield "launches"
    if old.arch != new.arch and archs.UNKNOWN not in (old.arch, new.arch):
        yield "architecture"


def _lacks_data(old: Entry, new: Entry) -> bool:
    """The same code reads data on both sides or on neither, so one side that shows none settles it."""
    known = [entry.digests["data"] for entry in (old, new) if "data" in entry.digests]
    if known:
        return len(known) == 1 and bool(known[0])
    return not old.digests or not new.digests  # saved before results kept it


def _lost_occupancy(old: Entry, new: Entry) -> LostOccupancy | None:
    if old.launches:
        shared = [threads for threads in new.occupancies if threads in old.occupancies]
        launched = (LostOccupancy(size, old.occupancies[size], new.occupancies[size]) for size in shared)
        return next((each for each in launched if each.new < each.old), None)
    before, after = old.figures, new.figures
    if (before.registers, before.shared) == (after.registers, after.shared):
        return None
    registers = (None, None) if None in (before.registers, after.registers) else (before.registers, after.registers)
    memory = (None, None) if None in (before.shared, after.shared) else (before.shared, after.shared)
    if old.arch.rstrip("af") != new.arch.rstrip("af") or new.level != "sass" or not find_architecture(new.arch):
        return None
    bound = min(filter(None, (old.max_threads, new.max_threads)), default=None)
    for threads in (bound,) if bound else _BLOCK_SIZES:
        then, now = (_percent(new.arch, threads, *resources) for resources in zip(registers, memory, strict=True))
        if now < then:
            return LostOccupancy(threads, then, now)
    return None


@lru_cache(maxsize=4096)
def _percent(arch: str, threads: int, registers: int | None, shared: int | None) -> float:
    return occupancy(default_gpu(arch), threads, registers, shared).percent
