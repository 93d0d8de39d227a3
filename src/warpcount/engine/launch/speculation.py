"""Decides when a launch whose blocks could see each other is tried on several threads all the same.

It begins in order. If it turns out to be long, it is undone and run on all threads, with claims on the memory that it
writes. If two clusters then conflict, it is undone again and run in order after all.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from warpcount.dataflow.slicing import Place
from warpcount.engine.execute.dispatch import BlocksConflict
from warpcount.engine.execute.regions import Regions
from warpcount.engine.execute.runner import Runner
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import Allocation
from warpcount.engine.link.program import Program
from warpcount.engine.planning.options import Options
from warpcount.ir.spaces import Space
from warpcount.native.layout.code import Count
from warpcount.native.layout.speculation import MAX_CLAIMING_CLUSTERS, SiteUse

LEAST_INSTRUCTIONS = 500_000
"""A shorter launch would not make up for beginning twice."""
COST_OF_CLAIM = 8
"""About how many instructions take as long as a load that makes claims."""
_LEAST_GAIN = 1.25
_MOST_FAILURES = 2


class WorthSpeculating(Exception):
    def __init__(self, claimed: list[Allocation]) -> None:
        self.claimed = claimed


class Speculator:
    """For the launches of one program."""

    def __init__(self, program: Program) -> None:
        self._program, self._plan = program, program.plan
        self._failures = 0
        """In a row."""
        self.expects_turns = False
        """After a conflict, since it may have come from clusters that only follow earlier ones."""

    def may_try(self, launch: Launch, options: Options) -> bool:
        """Not if blocks wait, for then their counts rest on when they get their turns."""
        can_begin_again = not options.sample and (not options.observer or options.observer.only_counts)
        return (
            self._program.is_ordered
            and can_begin_again
            and 1 < math.prod(launch.clusters) < MAX_CLAIMING_CLUSTERS
            and not (self._plan.has_waits or launch.workspace)
            and self._failures < _MOST_FAILURES
            and options.thread_count > 1
        )

    def judge(self, runner: Runner, regions: Regions, clusters: int, threads: int) -> None:
        """Given a runner that has begun the launch. It may raise WorthSpeculating."""
        claimed, executed = self._to_claim(regions), runner.work.executed
        if executed * clusters < LEAST_INSTRUCTIONS * runner.work.next or any(a.is_seen_by_host for a in claimed):
            return
        slowdown = 1 + COST_OF_CLAIM * self._claiming_loads(runner, set(claimed)) / executed
        if min(threads, clusters) >= _LEAST_GAIN * slowdown:
            raise WorthSpeculating(claimed)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except BlocksConflict:
            self._failures, self.expects_turns = self._failures + 1, True
            raise
        self._failures = 0

    @cached_property
    def uses(self) -> NDArray[np.void]:
        """Each instruction's `SiteUse`."""
        table, rows = np.zeros(len(self._plan.code.instructions), SiteUse), self._program.rows
        for site, (of_loads, of_atomics, registers) in self._plan.uses.items():
            kept = [rows[register] for register in registers if register in rows]
            table[site] = of_loads, of_atomics, len(kept), 0
            table["rows"][site, : len(kept)] = kept
        return table

    def _to_claim(self, regions: Regions) -> list[Allocation]:
        """Where pointers cannot be followed, the first blocks show what is written. Tracked memory takes no chances."""
        is_unknown = Place(Space.GLOBAL) in self._plan.written and not self._plan.tracks_taints
        so_far = [allocation for allocation, _ in regions.written()] if is_unknown else []
        return [each for each in dict.fromkeys(so_far or regions.at(self._plan.written)) if each.host is not None]

    def _claiming_loads(self, runner: Runner, claimed: set[Allocation]) -> int:
        """Each op's window still starts where it last read."""
        memory = self._program.module.memory
        ops = runner.ops[self.uses["of_loads"][runner.ops["site"]] > 0]
        starts = zip(ops["site"].tolist(), ops["window"]["start"].tolist(), strict=True)
        sites = list({site for site, start in starts if memory.find(start) in claimed})
        return int(runner.counts[self._program.counters[sites], Count.EXECUTIONS].sum())
