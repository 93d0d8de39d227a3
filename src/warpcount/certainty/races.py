"""Finds work that touches the same bytes with nothing to order it, and doubts all that rests on those bytes.

Work is done as it is given, so the earlier of the two has its result already. That result, and those of the work that
used it, are doubted afterwards.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from weakref import WeakSet

from warpcount.certainty import verdict
from warpcount.certainty.footprints import Footprint, Part
from warpcount.certainty.host import HostDoubt
from warpcount.certainty.pending import Earlier, Pending
from warpcount.certainty.ranges import ByteTaints, taint_for
from warpcount.certainty.streams import Clock, Lane, Order, advance
from warpcount.results.launch import Doubt

_MOST_KEPT = 256
"""Different footprints in one lane. Past that the older half become one, which errs towards doubt."""
_LOGGED_AT_FIRST = 4
_NO_LAUNCH = -1

Parts = list[Part]


class Races:
    def __init__(self, host: HostDoubt) -> None:
        self.order, self._host = Order(), host
        self.followers: list[Callable[[Footprint], None]] = []
        self.on_doubt: Callable[[int, Doubt], None] = lambda launch, doubt: None
        """Told of each launch whose count a race decides, once that launch has its result."""
        self.on_race: Callable[[Pending, Pending | bool, Parts, str], None] = lambda *race: None
        """Told of the earlier work; the later, or whether the host writes; what they share; and who they are."""
        self.logged_at_first: float = _LOGGED_AT_FIRST
        """Launches in each lane, where work might come to overlap them."""
        self.revision = 0
        """It moves when `in_flight` may."""
        self._pending: dict[Lane, dict[Footprint, Pending]] = {}
        """In each lane, the latest last."""
        self._called_back: Clock = {}
        self._clashes: set[Part] = set()
        """Where the work in hand has been found to write what other work writes."""
        self._closed: set[Lane] = set()
        self._freed: WeakSet[ByteTaints] = WeakSet()

    def needs_bytes(self, may_overlap: bool, may_come_to: bool) -> bool:
        """Whether the launch in hand should log its bytes. A program may make its next stream after this launch."""
        lane = self.order.lane
        lane.launches += 1
        if may_overlap or (may_come_to and lane.launches <= self.logged_at_first):
            return True
        return len(self._pending) > (lane in self._pending) and any(self._unordered())

    def touch(self, label: str, footprint: Footprint, launch: int = _NO_LAUNCH) -> None:
        """The work in hand has been done."""
        for follower in self.followers:
            follower(footprint)
        order = self.order
        own = self._pending.get(order.lane) or self._pending.setdefault(order.lane, {})
        work = own.pop(footprint, None) or Pending(label, footprint)
        if work.last <= order.awaited.get(order.lane, 0) or not work.is_watched or self._called_back:
            work.is_watched, self.revision = True, self.revision + 1
        own[footprint], work.last = work, order.serial
        if launch != _NO_LAUNCH:
            work.serials.append(order.serial)
            work.launches.append(launch)
        self._clashes.clear()
        if len(self._pending) > 1:
            for lane, earlier, known in list(self._unordered()):
                if work.may_meet(earlier):
                    self._compare(
                        work, earlier, known, "streams" if lane.thread == order.lane.thread else "host threads"
                    )
        if len(own) > _MOST_KEPT:
            self._pending[order.lane] = self._shortened(own)

    def touch_in_turn(self, works: Mapping[tuple[str, Footprint], list[int]], first: int) -> None:
        """Launches from `first` on have followed the work in hand, with nothing beside them. Each is in one list."""
        offset = self.order.serial + 1 - first
        for (label, footprint), launches in sorted(works.items(), key=lambda work: max(work[1])):
            launches.sort()
            self.order.give_more(launches[-1] + offset - self.order.serial)
            self.touch(label, footprint)
            work = self.latest()
            work.serials.extend([launch + offset for launch in launches])
            work.launches.extend(launches)

    def latest(self) -> Pending:
        """The work in hand, once it has been done."""
        return next(reversed(self._pending[self.order.lane].values()))

    def overlap_previous(self, label: str, footprint: Footprint, launch: int) -> None:
        """As `touch`, for a launch that may start before the one ahead of it in its stream has ended."""
        own = self._pending.get(self.order.lane, {})
        ahead = next(reversed(own.values()), None)
        serial = ahead.last if ahead else 0
        self.touch(label, footprint, launch)
        if ahead and ahead.footprint.reach:
            self._compare(own[footprint], ahead, serial - 1, "overlapping launches")

    def clash(
        self, work: Pending, earlier: Pending, known: int, stale: Parts, early: Parts, both: Parts, doubt: Doubt
    ) -> None:
        """The work in hand may read `stale` too soon, the earlier may read `early` too late, and `both` write."""
        self._spoil_bytes(set(both) - self._clashes, doubt)
        self._clashes.update(both)
        self._spoil(work, self.order.serial - 1, stale, doubt)
        self._spoil(earlier, known, early, doubt)

    def waited(self, thread: int, mark: Clock) -> None:
        over = self.order.wait(thread, mark)
        self.revision += 1
        for lane, own in list(self._pending.items()):
            for footprint in [footprint for footprint, work in own.items() if work.last <= over.get(lane, 0)]:
                del own[footprint]
            if not own:
                del self._pending[lane]
        for lane in self._closed - self._pending.keys():
            self._closed.remove(lane)
            self._called_back.pop(lane, None)
            self.order.drop(lane)

    def called_back(self) -> None:
        """The work in hand is a host function, which may touch what its stream has finished with."""
        advance(self._called_back, self.order.clock)
        self.revision += 1

    def closed(self, lane: Lane | None) -> None:
        if lane:
            self._closed.add(lane)

    def freed(self, taints: ByteTaints) -> None:
        self._freed.add(taints)

    def moved(self, old: ByteTaints, heirs: list[ByteTaints]) -> None:
        """An allocation's bytes now lie in others. Unfinished work on it may touch any part of those."""

        def carried(parts: tuple[Part, ...]) -> tuple[Part, ...]:
            kept = tuple(part for part in parts if part.taints is not old)
            return parts if len(kept) == len(parts) else (*kept, *map(Part, heirs))

        for own in self._pending.values():
            for work in own.values():
                work.deciding, work.may_write = carried(work.deciding), carried(work.may_write)
                reads, writes = map(carried, work.footprint[:2])
                work.footprint = work.footprint._replace(reads=reads, writes=writes)
                vars(work).pop("_bounds", None)

    def left_unordered(self, doubt: Doubt) -> None:
        """On a GPU, the work that nobody has waited for could overlap later work that follows it here."""
        for work, known in list(self.in_flight()):
            self._spoil_bytes(work.may_write, doubt)
            self._spoil(work, known, list(work.footprint.reads), doubt)

    def in_flight(self) -> Iterator[tuple[Pending, int]]:
        """What a GPU could still be doing as the host goes on, each with the serial number that its lane has passed."""
        for lane, own in self._pending.items():
            known = max(self.order.awaited.get(lane, 0), self._called_back.get(lane, 0))
            yield from ((work, known) for work in own.values() if work.last > known and work.is_watched)

    def host_touched(self, part: Part, is_write: bool, contents: bytes) -> None:
        """Somewhere in these bytes. `contents` lie where it did."""
        for work, known in list(self.in_flight()):
            read, written = (shared([part], parts) for parts in work.footprint[:2])
            if not written and not (is_write and read):
                continue
            self.revision += 1
            self.on_race(work, is_write, written or read, "")
            if is_write:
                doubt = verdict.doubt(True, f"The host races with {work.label}: it writes to its memory too early.")
                work.is_watched = False
                self._spoil_bytes(written, doubt)
                self._spoil(work, known, read, doubt)
            else:
                reason = f"The host races with {work.label}: it reads what that writes without waiting for it."
                self._host.read_too_early(verdict.doubt(True, reason), contents)

    def _unordered(self) -> Iterator[tuple[Lane, Pending, int]]:
        for lane, own in self._pending.items():
            known = self.order.clock.get(lane, 0)
            for work in reversed(own.values()):
                if work.last <= known:
                    break
                yield lane, work, known

    def _compare(self, work: Pending, earlier: Pending, known: int, rivals: str) -> None:
        (reads, writes), (their_reads, their_writes) = work.footprint[:2], earlier.footprint[:2]
        stale, early, both = shared(reads, their_writes), shared(their_reads, writes), shared(writes, their_writes)
        if stale or early or both:
            self.on_race(earlier, work, stale + early + both, rivals)
            reason = f"Two {rivals} race: nothing orders {earlier.label} and {work.label}, which share memory."
            self.clash(work, earlier, known, stale, early, both, verdict.doubt(True, reason))

    def _spoil(self, first: Pending, known: int, read: list[Part], doubt: Doubt) -> None:
        """After `known`, that work may have read other values in these parts. So may whatever read its results."""
        waiting = [(first, read)] if read else []
        while waiting:
            work, read = waiting.pop()
            if shared(read, work.deciding):
                start = bisect_right(work.serials, known)
                for launch in work.launches[start:]:
                    self.on_doubt(launch, doubt)
                del work.serials[start:], work.launches[start:]
            if known + 1 not in work.spoiled or work.last not in work.spoiled:
                work.spoiled = range(known + 1, work.last + 1)
                self._spoil_bytes(work.may_write, doubt)
                if work.footprint.reaches_host:
                    self._host.read_too_early(doubt, b"", is_certain=False)
                later = (each for own in self._pending.values() for each in own.values() if each.last > known)
                found = ((each, shared(each.footprint.reads, work.may_write)) for each in later)
                waiting += [(each, parts) for each, parts in found if parts]

    def _spoil_bytes(self, parts: Iterable[Part], doubt: Doubt) -> None:
        for part in parts:
            if part.taints not in self._freed:
                part.worsen(taint_for(doubt))
                self._host.spoiled(part.taints, doubt)

    def _shortened(self, own: dict[Footprint, Pending]) -> dict[Footprint, Pending]:
        older = list(islice(own.values(), _MOST_KEPT // 2))
        merged = older[0] if isinstance(older[0], Earlier) else Earlier()
        merged.take_in([work for work in older if work is not merged], set(self._freed))
        # A key that no real footprint equals, since `named` comes only with a reach.
        return {Footprint(named=(ByteTaints(0),)): merged, **dict(islice(own.items(), len(older), None))}


def shared(ours: Iterable[Part], theirs: tuple[Part, ...]) -> list[Part]:
    by_allocation: dict[ByteTaints, list[Part]] = {}
    for part in theirs:
        by_allocation.setdefault(part.taints, []).append(part)
    return [both for part in ours for other in by_allocation.get(part.taints, ()) if (both := part.overlap(other))]
