"""Doubt among a launch from the host and all the work that descends from it, which together are a *family*.

A parent runs to its end before its children start. A GPU starts them sooner, so what they share with it races unless
its access came before their launch. Work that nothing orders races as that of two streams does.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from warpcount.certainty import verdict
from warpcount.certainty.footprints import Footprint, Part, Reach, joined
from warpcount.certainty.host import HostDoubt
from warpcount.certainty.moments import Accesses, Moment
from warpcount.certainty.pending import Pending
from warpcount.certainty.races import Races, shared
from warpcount.certainty.ranges import ByteTaints, doubt_behind, taint_for
from warpcount.certainty.streams import Clock, advance
from warpcount.results.launch import Doubt

MOST_CHAINS = 2500
"""Comparing them takes time that grows with their square."""
_TOO_MANY = verdict.doubt(True, f"Over {MOST_CHAINS:,} child launches run side by side, too many to check for races.")


class _Chain:
    """Work that runs in one order. `Order` takes it for a stream."""

    is_legacy = is_blocking = False


@dataclass(eq=False)
class Member:
    """A launch, copy, set or event."""

    parent: "Member | None" = None
    beside: tuple["Beside", ...] = ()
    """The ancestors that may still be running."""
    begun: Clock = field(default_factory=dict)
    """Itself, and all before it."""
    done: Clock = field(default_factory=dict)
    """The same with all that descends from it, as far as that has run."""
    chain: _Chain | None = None
    """Its own, until later work takes that over."""
    serial: int = 0
    work: Pending | None = None
    calls: ByteTaints = field(default_factory=lambda: ByteTaints(1))
    """A byte that stands for all that it asked of the device runtime. It writes that byte, and its children read it."""

    @property
    def taint(self) -> int:
        return self.calls.within(0, 1)[0]


class Beside(NamedTuple):
    ancestor: Member
    accesses: Accesses
    moment: Moment
    """When it launched the child that the work in hand is, or descends from."""


class FamilyDoubt:
    def __init__(self, host: HostDoubt) -> None:
        self._host, self._races = host, Races(host)
        self._found: dict[int, Doubt] = {}
        self._races.on_doubt = self._found.__setitem__
        self._footprints: list[Footprint] = []
        self._chains = 0

    def start(self, member: Member, after: list[Member]) -> None:
        """It follows its parent's start, and the end of the work that it comes `after`."""
        order = self._races.order
        if ahead := next((each for each in after if each.chain), None):
            member.chain, ahead.chain = ahead.chain, None
        if member.chain is None:
            member.chain, self._chains = _Chain(), self._chains + 1
        for earlier in after:
            advance(member.done, earlier.done)
        if member.parent:
            advance(member.done, member.parent.begun)
        order.hold(member.chain, 0, member.done)
        order.give(member.chain, 0)
        member.serial, member.begun = order.serial, dict(order.clock)
        advance(member.done, member.begun)

    def touched(self, member: Member, label: str, footprint: Footprint, number: int, taint: int | None = None) -> None:
        """The work that was started last has been done. A kernel that can launch has the `taint` of its calls."""
        self._footprints.append(footprint)
        if taint is not None:  # with other data it could launch anything, on any of its buffers
            footprint = footprint._replace(reach=_unbounded(footprint.named))
        reads = (*footprint.reads, Part(member.parent.calls)) if member.parent else footprint.reads
        writes = (*footprint.writes, Part(member.calls)) if taint is not None else footprint.writes
        footprint = footprint._replace(reads=reads, writes=writes)
        taint = max(taint or 0, member.parent.taint if member.parent else 0)
        if self._chains > MOST_CHAINS:
            self._found[number], taint = _TOO_MANY, max(taint, taint_for(_TOO_MANY))
        else:
            self._races.touch(label, footprint, number)
            member.work = self._races.latest()
            for beside in member.beside:
                self._compare(member.work, beside)
        for part in footprint.writes_with_other_data() if taint else ():
            part.worsen(taint)
            self._host.spoiled(part.taints, doubt_behind(taint))

    def finished(self, member: Member, child: Member) -> None:
        advance(member.done, child.done)

    def doubts(self, member: Member, number: int) -> list[Doubt]:
        """On a launch's count, once the whole family has run."""
        found = [self._found[number]] if number in self._found else []
        if member.parent and member.parent.taint:
            cause = doubt_behind(member.parent.taint)
            found.append(Doubt(cause.certainty, f"Its parent may launch it otherwise on a GPU. {cause.reason}"))
        return found

    def footprint(self) -> Footprint:
        """As the host's streams see the family."""
        reads = joined(tuple(part for each in self._footprints for part in each.reads))
        writes = joined(tuple(part for each in self._footprints for part in each.writes))
        named = tuple(dict.fromkeys(taints for each in self._footprints for taints in each.named))
        return Footprint(reads, writes, named, _unbounded(named))

    def _compare(self, work: Pending, beside: Beside) -> None:
        ancestor, accesses, moment = beside
        if ancestor.work is None:
            return
        (reads, writes), (their_reads, their_writes) = work.footprint[:2], ancestor.work.footprint[:2]
        reads = tuple(part for part in reads if part.taints is not ancestor.calls)
        stale = accesses.not_before(moment, "writer", shared(reads, their_writes))
        early = accesses.not_before(moment, "reader", shared(their_reads, writes))
        both = accesses.not_before(moment, "writer", shared(writes, their_writes))
        if stale or early or both:
            reason = (
                f"A parent races with its child: {ancestor.work.label} may still use memory that it shares with "
                f"{work.label}. Finish with it before the launch, or launch into cudaStreamTailLaunch."
            )
            self._races.clash(work, ancestor.work, ancestor.serial - 1, stale, early, both, verdict.doubt(True, reason))


def too_many_pending(limit: int) -> Doubt:
    return verdict.doubt(
        True,
        f"Over {limit:,} child launches are pending at once, so some may fail on a GPU. "
        "Raise cudaLimitDevRuntimePendingLaunchCount.",
    )


def _unbounded(named: tuple[ByteTaints, ...]) -> Reach:
    return Reach(frozenset([None]), frozenset(range(len(named))), (), (), follows_pointers=True)
