"""Runs blocks on several threads that must seem to have run in order, and stops as soon as they might not."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.causes import Cause
from warpcount.engine.execute.dispatch import SLICE, BlocksConflict, Box, Dispatcher, Stopped
from warpcount.engine.execute.runner import Runner
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import lazy_zeros
from warpcount.engine.planning.options import Options
from warpcount.native import library
from warpcount.native.layout.speculation import MAX_QUEUE_SEATS, ClusterQueue, Speculation

_JOURNAL_BYTES = 1 << 30
"""For all threads together. Only what is used takes memory."""


@cache
def _replay_journal() -> Any:
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(library.address_of("replay_journal"))


@contextmanager
def in_order_if_out_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, OSError):
        raise BlocksConflict from None


def _refuse_call(runner: Runner) -> None:
    """What the host does for a kernel cannot be undone."""
    raise BlocksConflict


class SpeculativeDispatcher(Dispatcher):
    """Anything that rests on the order of blocks raises BlocksConflict. So does a fault, to be met again in order."""

    def __init__(
        self,
        new_runner: Callable[[int], Runner],
        options: Options,
        launch: Launch,
        uses: NDArray[np.void],
        expects_turns: bool,
    ) -> None:
        """`uses` holds each instruction's `SiteUse`. Clusters take turns if it expects that, or the first ones did."""
        self._expects_turns, self._queue = expects_turns, ClusterQueue()
        self._uses, self._plain_runner = uses, new_runner
        self._journal_room = _JOURNAL_BYTES // options.thread_count if uses["row_count"].any() else 0
        self._journals: list[NDArray[np.uint8]] = []
        self._shares: list[tuple[Runner, int]] = []
        """In the order of their clusters, who took each share of them, and where its journal then ended."""
        super().__init__(self._speculating_runner, _refuse_call, options, launch)

    def in_order(self, box: Box, resident: int) -> None:
        self.in_parallel(box)
        if self._journal_room:
            self._replay()

    def share_out(self, box: Box, started: int, threads: int, share: int) -> None:
        first = self.runners[0].worker.speculation
        first.is_alone = False
        if self._journal_room or not (self._expects_turns or first.has_taken_over):
            super().share_out(box, started, threads, share)
            return
        # Only one cluster at a time can be past its wait, so more threads than these would only wait.
        threads = min(threads, MAX_QUEUE_SEATS, first.ended // first.in_turn if first.in_turn else threads)
        if threads < 2:
            raise BlocksConflict
        queue = self._queue
        queue.next, queue.end, queue.seats = started, box.clusters, threads
        queue.taken[:threads] = [started - 1, *[box.clusters] * (threads - 1)]
        for seat, runner in enumerate(self.first_runners(threads)):
            runner.assign(*box, runner.work.next, runner.work.next)
            runner.worker.speculation.queue, runner.worker.speculation.seat = ctypes.addressof(queue), seat
        super().share_out(box, box.clusters, threads, share)

    def cancel(self) -> None:
        self._queue.is_cancelled = True

    def report(self, more_clusters: int = 0) -> None:
        super().report(min(more_clusters, self._queue.next or more_clusters))

    def assign(self, runner: Runner, box: Box, first: int, end: int) -> None:
        self._shares.append((runner, runner.worker.speculation.journal_used))
        super().assign(runner, box, first, end)

    def advance(self, runner: Runner, allowance: int | None = None, among: int = 0) -> bool:
        try:
            finished = super().advance(runner, allowance, among)
            # In order, the checks for races would not end at a pause either.
            while not finished and (unchecked := runner.tracking.checked_until - runner.work.executed) > 0:
                finished = super().advance(runner, unchecked, among)
        except Stopped:
            raise BlocksConflict from None
        self._check_order()
        return finished

    def _speculating_runner(self, number: int) -> Runner:
        with in_order_if_out_of_memory():
            runner, journal = self._plain_runner(number), lazy_zeros(self._journal_room)
        runner.worker.speculation = Speculation(
            self._uses.ctypes.data, journal.ctypes.data, 0, journal.size, is_alone=not number
        )
        self._journals.append(journal)
        return runner

    def _check_order(self) -> None:
        """Of blocks that may be polling, two things rest on more than their order."""
        if not self.runners[0].worker.policy.polls:
            return
        books, states = zip(*((runner.tracking, runner.worker.speculation) for runner in self.runners), strict=True)
        # A divergent warp gives way at the end of its turn only after a race, which an earlier block may have met.
        has_raced = any(one.findings[Cause.RACE] or one.findings[Cause.ATOMIC] for one in books)
        may_have_yielded = has_raced and any(one.could_have_yielded for one in books)
        # In order, a later cluster starts beside one that has taken a whole slice.
        may_overlap = any(state.longest_cluster >= SLICE // 2 for state in states)
        if may_have_yielded or (may_overlap and any(state.has_taken_over for state in states)):
            raise BlocksConflict

    def _replay(self) -> None:
        first, pieces = self.runners[0], []
        ends = {runner: runner.worker.speculation.journal_used for runner in self.runners}
        for runner, start in reversed(self._shares):
            journal = runner.worker.speculation.journal
            pieces.append((journal + start, journal + ends[runner]))
            ends[runner] = start
        for start, end in reversed(pieces):
            _replay_journal()(ctypes.addressof(first.worker), start, end)
            if first.worker.status or first.tracking.blocks_conflict:
                raise BlocksConflict
            self.report()
