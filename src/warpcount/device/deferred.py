"""`run --counts-only`: a large launch is counted at once, and executed only when something needs its results."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

from warpcount.certainty.footprints import Footprint, Part
from warpcount.certainty.ranges import BLANK, ByteTaints
from warpcount.device.memory import Memory
from warpcount.device.modules import Function
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.launch.outcome import Outcome, Prospect
from warpcount.engine.planning.options import Options
from warpcount.errors import InputError, KernelFault
from warpcount.results.launch import TOTAL
from warpcount.results.words import listed, plural

_LEAST_WARPS, _LEAST_INSTRUCTIONS = 1024, 5_000_000
_MOST_WAITING = 100_000
_MOST_NAMES, _MOST_UNDISTURBED = 5, 64

Run = Callable[[Function, Launch, Options], Outcome]


@dataclass
class _Waiting:
    function: Function
    launch: Launch
    options: Options
    prospect: Prospect
    serial: int
    launches: int = 1
    """The repeats that one execution stands for."""

    @property
    def reads(self) -> tuple[Part, ...]:
        return self.prospect.footprint.reads

    @property
    def writes(self) -> tuple[Part, ...]:
        return self.prospect.footprint.writes


class _Parts:
    def __init__(self, parts: Iterable[Part] = ()) -> None:
        self._by_allocation: defaultdict[ByteTaints, set[Part]] = defaultdict(set)
        self.add(parts)

    def add(self, parts: Iterable[Part]) -> None:
        for part in parts:
            self._by_allocation[part.taints].add(part)

    def meet(self, parts: Iterable[Part]) -> bool:
        return any(part.overlap(own) for part in parts for own in self._by_allocation.get(part.taints, ()))


class Deferred:
    """Results are *lost* once other work has overwritten or freed what it would take to compute them."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._lost: WeakKeyDictionary[ByteTaints, ByteTaints] = WeakKeyDictionary()
        """By byte, 1 more than the place of its kernel in `_unexecuted`."""
        self._unexecuted: Counter[str] = Counter()
        self._serials, self._last_lost = itertools.count(), -1
        self._waiting: list[_Waiting] = []
        self._read, self._written = _Parts(), _Parts()
        self._undisturbed: dict[tuple[Function, Launch], _Waiting] = {}
        """Those that a repeat would add nothing to."""
        self._is_long = lru_cache(_MOST_UNDISTURBED)(_is_long)

    def launch(self, function: Function, launch: Launch, options: Options, needs_addresses: bool, run: Run) -> Outcome:
        """`run` counts it, with or without executing it."""
        kernel = function.load()
        prospect = kernel.prospect(launch, options)
        reads, writes = prospect.footprint.reads, prospect.footprint.writes
        is_entangled = self._written.meet(reads + writes) or self._read.meet(writes)
        is_large = launch.blocks * launch.warps_per_block >= _LEAST_WARPS
        if not self._can_wait(function, launch, options, prospect):
            if is_entangled or not prospect.is_complete:
                self._execute_all()
        elif (is_bound := is_entangled or self._loser_of(reads)) or is_large:
            counting = options._replace(execute=False, keeps_memory=False)
            needs_all = needs_addresses and kernel.plan(launch, options).addresses_rest_on_data
            self.provide(reads if needs_all else kernel.prospect(launch, counting).footprint.reads, function.label)
            if is_bound or self._is_long(function, launch, counting):
                result = run(function, launch, counting).result
                self._defer(_Waiting(function, launch, options, prospect, next(self._serials)))
                return Outcome(result, list(writes), prospect.footprint)
        return self._execute_now(function, launch, options, prospect, run)

    def provide(self, parts: tuple[Part, ...], reader: str) -> None:
        """Before they are read."""
        if self._written.meet(parts):
            self._execute_all()
        self._require(parts, reader)

    def touched(self, footprint: Footprint) -> None:
        """After any work."""
        if footprint.reach is None and footprint.writes:
            if self._read.meet(footprint.writes) or self._written.meet(footprint.writes):
                overwritten = _Parts(footprint.writes)
                self._lose(lambda one: overwritten.meet(one.reads + one.writes))
            self._restore(footprint.writes)

    def note(self) -> str | None:
        if not (total := self._unexecuted.total()):
            return None
        return (
            f"--counts-only left {plural(total, 'launch', 'launches')} unexecuted, of "
            f"{listed(list(+self._unexecuted), _MOST_NAMES)}. Their faults and races may have gone unseen."
        )

    def _can_wait(self, function: Function, launch: Launch, options: Options, prospect: Prospect) -> bool:
        """Not if its effects could be seen, or its inputs changed, without a call that passes through here."""
        if not prospect.is_complete or function.code.changes_driver_state or launch.workspace or options.logs_bytes:
            return False
        return self._memory.sees_all_uses_of(prospect.footprint.named)

    def _execute_now(
        self, function: Function, launch: Launch, options: Options, prospect: Prospect, run: Run
    ) -> Outcome:
        if not self._lost:
            return run(function, launch, options)
        anywhere = tuple(map(Part, self._lost))
        self._require(anywhere if function.code.uses_device_runtime else prospect.footprint.reads, function.label)
        outcome = run(function, launch, options._replace(logs_bytes=True))
        self._require(outcome.footprint.reads, function.label)
        self._restore(outcome.footprint.writes)
        return outcome

    def _defer(self, one: _Waiting) -> None:
        self._unexecuted[one.function.label] += 1
        written = _Parts(one.writes)
        twin = self._undisturbed.get((one.function, one.launch))
        self._undisturbed = {
            key: other
            for key, other in list(self._undisturbed.items())[-_MOST_UNDISTURBED:]
            if other is twin or not written.meet(other.reads + other.writes)
        }
        if self._loser_of(one.reads):
            self._mark_lost(one)
        elif twin:
            twin.launches += 1
        else:
            if one.prospect.is_repeatable:
                self._undisturbed[one.function, one.launch] = one
            self._waiting.append(one)
            self._read.add(one.reads)
            self._written.add(one.writes)
        if len(self._waiting) > _MOST_WAITING:
            self._lose(lambda _: True)

    def _execute_all(self) -> None:
        find = self._memory.address_space.find
        self._lose(lambda one: any(find(held.address) is not held for held in one.prospect.allocations))
        waiting = self._waiting
        self._keep([])
        for one in waiting:
            # Doubt that the host or a race has put on its results since then stays there.
            doubts = [(part, _worst_doubt(part)) for part in one.writes]
            restores = bool(self._lost) and one.serial > self._last_lost
            try:
                outcome = one.function.load().launch(one.launch, one.options._replace(logs_bytes=restores))
            except KernelFault as fault:
                raise InputError(
                    f"An earlier launch of {one.function.label} faults. Run it without --counts-only to see where."
                ) from fault
            self._restore(outcome.footprint.writes if restores else ())
            for part, taint in doubts:
                part.worsen(taint)
            self._unexecuted[one.function.label] -= one.launches

    def _lose(self, is_lost: Callable[[_Waiting], bool]) -> None:
        """With all that rests on them."""
        kept, lost = [], _Parts()
        for one in self._waiting:
            if is_lost(one) or lost.meet(one.reads):
                lost.add(one.writes)
                self._mark_lost(one)
            else:
                kept.append(one)
        self._keep(kept)

    def _keep(self, waiting: list[_Waiting]) -> None:
        self._waiting = waiting
        self._undisturbed = {}
        self._read = _Parts(part for one in waiting for part in one.reads)
        self._written = _Parts(part for one in waiting for part in one.writes)

    def _restore(self, written: tuple[Part, ...]) -> None:
        self._mark([part for part in written if part.packed], 0)

    def _mark_lost(self, one: _Waiting) -> None:
        self._last_lost = max(self._last_lost, one.serial)
        self._mark(one.writes, 1 + list(self._unexecuted).index(one.function.label))

    def _mark(self, parts: Iterable[Part], mark: int) -> None:
        for part in parts:
            if mark or part.taints in self._lost:
                marks, (starts, ends) = self._lost.setdefault(part.taints, ByteTaints(part.taints.size)), part.runs.T
                marks.overwrite(starts, ends, starts * 0 + mark)
                if marks.is_clean:
                    del self._lost[part.taints]

    def _loser_of(self, parts: Iterable[Part]) -> str | None:
        """The kernel whose lost results lie there."""
        for part in parts:
            if (marks := self._lost.get(part.taints)) and (mark := marks.pieces(*part.runs.T)[3].max()):
                return list(self._unexecuted)[int(mark) - 1]
        return None

    def _require(self, parts: Iterable[Part], reader: str) -> None:
        if kernel := self._loser_of(parts):
            raise InputError(
                f"Under --counts-only, {reader} needs results of {kernel} that were skipped, and whose inputs are "
                "gone. Run it without that option."
            )


def _is_long(function: Function, launch: Launch, counting: Options) -> bool:
    return (function.load().launch(launch, counting).result.metrics[TOTAL] or 0) >= _LEAST_INSTRUCTIONS


def _worst_doubt(part: Part) -> int:
    return max({*part.taints.within(*part.bounds), 0} - {BLANK})
