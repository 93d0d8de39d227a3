"""Runs blocks on several threads that must seem to have run in order, and stops as soon as they might not."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.causes import Cause
from warpcount.engine.execute.dispatch import BlocksConflict, Box, Dispatcher, Stopped
from warpcount.engine.execute.runner import Runner
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import lazy_zeros
from warpcount.engine.planning.options import Options
from warpcount.native import library
from warpcount.native.layout.speculation import Speculation

_JOURNAL_BYTES = 1 << 30
"""For all threads together. Only what is used takes memory."""


@cache
def _replay_journal() -> Any:
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 3)(library.address_of("replay_journal"))


def _refuse_call(runner: Runner) -> None:
    """What the host does for a kernel cannot be undone."""
    raise BlocksConflict


class SpeculativeDispatcher(Dispatcher):
    """Anything that rests on the order of blocks raises BlocksConflict. So does a fault, to be met again in order."""

    def __init__(
        self, new_runner: Callable[[int], Runner], options: Options, launch: Launch, uses: NDArray[np.void]
    ) -> None:
        """`uses` holds each instruction's `SiteUse`."""
        self._uses, self._plain_runner = uses, new_runner
        self._journal_room = _JOURNAL_BYTES // options.thread_count if uses["row_count"].any() else 0
        self._journals: list[NDArray[np.uint8]] = []
        self._shares: list[tuple[Runner, int]] = []
        """In the order of their clusters, who took each share of them, and where its journal then ended."""
        super().__init__(self._speculating_runner, _refuse_call, options, launch)

    def in_order(self, box: Box, resident: int) -> None:
        self.in_parallel(box)
        if self._may_have_yielded():
            raise BlocksConflict
        if self._journal_room:
            self._replay()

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
        return finished

    def _speculating_runner(self, number: int) -> Runner:
        runner, journal = self._plain_runner(number), lazy_zeros(self._journal_room)
        runner.worker.speculation = Speculation(self._uses.ctypes.data, journal.ctypes.data, 0, journal.size)
        self._journals.append(journal)
        return runner

    def _may_have_yielded(self) -> bool:
        """A divergent warp gives way at the end of its turn only after a race, which an earlier block may have met."""
        books = [runner.tracking for runner in self.runners]
        has_raced = any(one.findings[Cause.RACE] or one.findings[Cause.ATOMIC] for one in books)
        return has_raced and any(one.could_have_yielded for one in books)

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
