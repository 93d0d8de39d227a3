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
from warpcount.native.layout.speculation import Speculation
from warpcount.native.layout.worker import ClusterQueue

_JOURNAL_BYTES = 1 << 30
"""For all threads together. Only what is used takes memory."""


@cache
def _replay_journals() -> Any:
    signature = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_uint64)
    return signature(library.address_of("replay_journals"))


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
        self._uses, self._plain_runner, self._expects_turns = uses, new_runner, expects_turns
        self._journal_room = _JOURNAL_BYTES // options.thread_count if uses["row_count"].any() else 0
        self._journals: list[NDArray[np.uint8]] = []
        super().__init__(self._speculating_runner, _refuse_call, options, launch)

    def in_order(self, box: Box, resident: int) -> None:
        self.in_parallel(box)
        if self._journal_room:
            self._replay()

    def queue_for(self, usual: ClusterQueue) -> ClusterQueue:
        first = self.runners[0].worker.speculation
        if not (self._expects_turns or first.has_taken_over):
            return usual
        # Only one cluster at a time can be past its wait, so more threads than these would only wait.
        threads = min(usual.seats, first.ended // first.in_turn) if first.in_turn else usual.seats
        if threads < 2:
            raise BlocksConflict
        return ClusterQueue(usual.next, usual.end, 1, 1, threads, takes_turns=True)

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
        runner.worker.speculation = Speculation(self._uses.ctypes.data, journal.ctypes.data, 0, journal.size)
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
        first, goes_on = self.runners[0], True
        keepers = np.array([ctypes.addressof(runner.worker.speculation) for runner in self.runners], np.uintp)
        while goes_on:
            goes_on = _replay_journals()(ctypes.addressof(first.worker), keepers.ctypes.data, len(keepers))
            if first.worker.status or first.tracking.blocks_conflict:
                raise BlocksConflict
            self.report()
