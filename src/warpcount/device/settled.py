"""Launches that would change nothing if they ran again, so that a benchmark's thousands of repeats need not run."""

from typing import NamedTuple

from warpcount.certainty.footprints import Footprint
from warpcount.certainty.ranges import ByteTaints
from warpcount.device.memory import Memory
from warpcount.device.modules import Function
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.launch.repeats import state_of
from warpcount.engine.planning.options import Options
from warpcount.results.launch import TOTAL

_MOST_KEPT = 64
_WORTH_KEEPING = 100_000
"""Fewer warp instructions take hardly longer than the books on them."""


class _Kept(NamedTuple):
    outcome: Outcome
    allocations: frozenset[ByteTaints]
    state: tuple[int, int]


class Settled:
    """One that reads nothing that it writes is settled, until other work writes to an allocation that it touches."""

    def __init__(self, memory: Memory, keeps_brief_ones: bool) -> None:
        self._memory, self._least = memory, 0 if keeps_brief_ones else _WORTH_KEEPING
        self._kept: dict[tuple[Function, Launch, Options], _Kept] = {}

    def outcome_of(self, function: Function, launch: Launch, options: Options) -> Outcome | None:
        kept = self._kept.get((function, launch, options)) if self._kept else None
        return kept.outcome if kept and kept.state == state_of(self._memory.address_space) else None

    def ran(self, function: Function, launch: Launch, options: Options, outcome: Outcome) -> None:
        memory, (result, _, footprint) = self._memory, outcome
        if (result.metrics[TOTAL] or 0) < self._least or result.doubts or function.code.changes_driver_state:
            return
        if not options.keeps_memory:  # it was only counted, and left no footprint
            footprint = function.load().prospect(launch, options).footprint
            footprint = footprint._replace(named=(), writes=())
        touched = frozenset({*footprint.named, *(part.taints for part in footprint.reads + footprint.writes)})
        if memory.sees_all_uses_of(touched) and not function.load().plan(launch, options).reads_what_it_writes:
            if len(self._kept) == _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
            self._kept[function, launch, options] = _Kept(outcome, touched, state_of(memory.address_space))

    def touched(self, footprint: Footprint) -> None:
        """By any work."""
        if not self._kept:
            return
        written = {part.taints for part in footprint.writes}
        for key, kept in list(self._kept.items()):
            if kept.outcome.footprint is not footprint and not kept.allocations.isdisjoint(written):
                del self._kept[key]
