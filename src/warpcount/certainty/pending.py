"""Work that nobody has waited for yet."""

from array import array
from bisect import bisect_left
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain

from warpcount.certainty.footprints import Footprint, Part, joined
from warpcount.certainty.ranges import ByteTaints

_FEW_PARTS = 16


class Pending:
    """All the work of one lane with one footprint, until every thread has waited for it."""

    def __init__(self, label: str, footprint: Footprint) -> None:
        self.label, self.footprint = label, footprint
        self.last = 0
        """The serial number of the latest."""
        self.serials, self.launches = array("q"), array("q")
        """Of the launches among it that have not been doubted."""
        self.spoiled = range(0)
        """The serial numbers whose results have been doubted."""
        self.is_watched = True
        """Whether the host's own accesses are held against it."""

    @cached_property
    def deciding(self) -> tuple[Part, ...]:
        return self.footprint.deciding()

    @cached_property
    def may_write(self) -> tuple[Part, ...]:
        return self.footprint.writes_with_other_data()

    @cached_property
    def _bounds(self) -> list[tuple[ByteTaints, int, int, bool]]:
        parts = enumerate(self.footprint[:2])
        return [(part.taints, *part.bounds, bool(is_write)) for is_write, some in parts for part in some]

    def may_meet(self, other: "Pending") -> bool:
        """A quick look, which rules out most pairs."""
        if len(self._bounds) > _FEW_PARTS:
            return True
        for taints, start, end, is_write in self._bounds:
            for theirs, low, high, writes in other._bounds:
                if low < end and start < high and taints is theirs and (is_write or writes):
                    return True
        return False


class Earlier(Pending):
    """A lane's oldest work as one. It takes in more in a time that does not grow with what it holds."""

    def __init__(self) -> None:
        super().__init__("earlier work", Footprint())
        self._held: list[dict[ByteTaints, Part]] = [{}, {}, {}, {}]
        """As in `_parts_of`, with one part for each allocation."""
        self._reaches_host = False

    @cached_property
    def footprint(self) -> Footprint:  # type: ignore[override]
        reads, writes = (tuple(held.values()) for held in self._held[:2])
        return Footprint(reads, writes, reaches_host=self._reaches_host)

    @cached_property
    def deciding(self) -> tuple[Part, ...]:
        return tuple(self._held[2].values())

    @cached_property
    def may_write(self) -> tuple[Part, ...]:
        return tuple(self._held[3].values())

    def take_in(self, later: Sequence[Pending], freed: Collection[ByteTaints]) -> None:
        if "footprint" in vars(self):  # it has been looked at, and its allocations may have been moved since
            self._held = [{part.taints: part for part in joined(parts)} for parts in _parts_of(self)]
        if not self._held[2]:
            del self.serials[:], self.launches[:]
        for held, *added in zip(self._held, *map(_parts_of, later), strict=True):
            new = [part for parts in added for part in parts if part.taints not in freed]
            old = {part.taints: held[part.taints] for part in new if part.taints in held}
            held.update((part.taints, part) for part in joined((*old.values(), *new)))
            for taints in freed:
                held.pop(taints, None)
        decided = (zip(work.serials, work.launches, strict=True) for work in later if work.deciding)
        self._add_launches(list(chain(*decided)))
        self._reaches_host |= any(work.footprint.reaches_host for work in later)
        self.last, self.spoiled, self.is_watched = later[-1].last, range(0), False
        for name in ("footprint", "deciding", "may_write", "_bounds"):
            vars(self).pop(name, None)

    def _add_launches(self, pairs: list[tuple[int, int]]) -> None:
        start = bisect_left(self.serials, min(pairs)[0]) if pairs else len(self.serials)
        pairs = sorted([*zip(self.serials[start:], self.launches[start:], strict=True), *pairs])
        self.serials[start:] = array("q", [serial for serial, _ in pairs])
        self.launches[start:] = array("q", [launch for _, launch in pairs])


def _parts_of(work: Pending) -> tuple[tuple[Part, ...], ...]:
    return work.footprint.reads, work.footprint.writes, work.deciding, work.may_write
