"""Hands a launch's clusters to workers: on several threads if no block can see another, and else in one fixed order."""

import contextlib
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.execute.runner import Runner
from warpcount.engine.execute.standstill import Standstill
from warpcount.engine.inputs.launch import Dimensions, Launch
from warpcount.engine.planning.options import Options
from warpcount.native.layout.worker import Status

SLICE = 100_000
"""The instructions that a worker runs before Python first looks at progress and Ctrl-C."""
_LONGEST_SLICE = 64 * SLICE
_SLICE_SECONDS = 0.02
_MOST_SLICES = 100
"""A thread takes from one to so many first slices' worth of clusters at a time, and fewer towards the end."""
_SHARES = 8
"""It takes at most one in so many of its part of those left, since later clusters may be much longer than the first."""
_REPORT_SECONDS = 0.1


class Box(NamedTuple):
    """Part of a grid, measured in clusters."""

    origin: Dimensions
    extent: Dimensions

    @property
    def clusters(self) -> int:
        return math.prod(self.extent)


class Stopped(Exception):
    """A worker met something that ends the launch."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner


class BlocksConflict(Exception):
    """The order of blocks on several threads has mattered, so the launch must be run again on one to be repeatable."""


class Dispatcher:
    def __init__(
        self, new_runner: Callable[[int], Runner], serve: Callable[[Runner], None], options: Options, launch: Launch
    ) -> None:
        """`new_runner` is given how many came before, and `serve` answers one's call to the host."""
        self._new_runner, self._serve, self._options = new_runner, serve, options
        self.runners = [new_runner(0)]
        self.clusters, self.clusters_done = math.prod(launch.clusters), 0
        self._cluster_blocks = math.prod(launch.cluster_size)
        self._is_cooperative = bool(launch.workspace)
        self._reported, self._slice = time.monotonic(), SLICE
        self._standstills: dict[Runner | None, Standstill] = defaultdict(lambda: Standstill(options.host_grace))
        self.on_first_pause: Callable[[Runner], None] | None = None
        """Of blocks that run in order."""

    def assign(self, runner: Runner, box: Box, first: int, end: int) -> None:
        """A share of clusters that run on several threads. Shares are given out in order."""
        runner.assign(*box, first, end)

    def advance(self, runner: Runner, allowance: int | None = None, among: int = 0) -> bool:
        """Whether the runner has finished its clusters. Pauses change no count, so by default the clock sets them.

        If it is `among` so many that take turns, they may be waiting for each other.
        """
        began = time.monotonic()
        if runner.program.plan.has_waits:
            status = self._advance_waits(runner, allowance or self._slice, among)
        else:
            status = runner.advance(allowance or self._slice)
        if status == Status.PAUSED and not allowance:
            is_short = time.monotonic() - began < _SLICE_SECONDS
            self._slice = min(self._slice * 2, _LONGEST_SLICE) if is_short else max(self._slice // 2, SLICE)
        if status == Status.HOST_CALL:
            self._serve(runner)
        elif status > Status.WAITING:
            raise Stopped(runner)
        elif runner is self.runners[0] and runner.work.executed >= SLICE and not runner.worker.proof:
            self._fuse_hot_code(runner)
        return status == Status.RUNNING

    def _advance_waits(self, runner: Runner, allowance: int, among: int) -> int:
        standstill = self._standstills[None if among else runner]
        runner.worker.policy.defers_first_tries = among > 1 and self._is_cooperative
        while True:
            runner.worker.policy.patience = standstill.patience
            status = runner.advance(allowance)
            if stuck := standstill.stuck(runner, among or 1):
                raise Stopped(stuck)
            if among or status != Status.WAITING:
                return status
            allowance = runner.work.allowance

    def _fuse_hot_code(self, runner: Runner) -> None:
        started = self.clusters_done + max(runner.work.next, 1)
        runner.program.fuse_one(runner.counts, max(self.clusters / started - 1, 1))

    def finish(self, runner: Runner) -> None:
        while not self.advance(runner):
            self.report()

    def report(self, more_clusters: int = 0) -> None:
        if self._options.progress and time.monotonic() > self._reported + _REPORT_SECONDS:
            self._reported = time.monotonic()
            executed = sum(runner.work.executed for runner in self.runners)
            done, whole = (self._cluster_blocks * part for part in (self.clusters_done + more_clusters, self.clusters))
            self._options.progress(done, whole, executed)

    def in_order(self, box: Box, resident: int) -> None:
        """One after another. While one seems to wait for a later one, more start, up to as many as are `resident`."""
        waiting, started, epoch = deque(self.runners[:1]), 0, max(runner.tracking.epoch for runner in self.runners)
        turn = SLICE if self.runners[0].program.plan.has_waits else self._options.turn or SLICE
        while waiting:
            runner = waiting.popleft()
            runner.assign(*box, started, box.clusters)
            runner.tracking.epoch = max(epoch, runner.tracking.epoch)
            has_room = len(self.runners) < resident and started < box.clusters
            finished = self.advance(runner, turn if resident > 1 else None, len(waiting) + 1 + has_room)
            if self.on_first_pause and not finished:
                self.on_first_pause(runner)
                self.on_first_pause = None
            waits = runner.worker.status == Status.WAITING
            is_stuck = waits or (runner.work.next == started and runner.worker.status == Status.PAUSED)
            started, epoch = runner.work.next, runner.tracking.epoch
            if is_stuck and has_room and started < box.clusters:
                self.runners.append(self._new_runner(len(self.runners)))
                (waiting.appendleft if waits else waiting.append)(self.runners[-1])
            if not finished:
                waiting.append(runner)
            self.report(started)
        self.clusters_done += box.clusters

    def in_parallel(self, box: Box) -> None:
        """Short launches end before any thread starts."""
        first = self.runners[0]
        self.assign(first, box, 0, box.clusters)
        before = first.work.executed
        if self.advance(first, SLICE):
            self.clusters_done += box.clusters
            return
        started = first.work.end = first.work.next
        share = max(SLICE * started // max(first.work.executed - before, started), 1)
        threads = min(self._options.thread_count, box.clusters - started + 1)
        threads, first.tracking.checked_until = 1 if first.tracking.blocks_conflict else threads, 0
        self.share_out(box, started, threads, share)
        self.clusters_done += box.clusters

    def share_out(self, box: Box, started: int, threads: int, share: int) -> None:
        """Runs the rest of the box. The first runner is still in the last cluster that was started."""
        _Team(self, box, started, threads, share).work(self.first_runners(threads))

    def cancel(self) -> None:
        """Its threads are to stop."""

    def first_runners(self, count: int) -> list[Runner]:
        self.runners += [self._new_runner(number) for number in range(len(self.runners), count)]
        return self.runners[:count]

    def counts(self) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = self.runners[0].counts.copy()
        for runner in self.runners[1:]:
            counts += runner.counts
        return counts


class _Team:
    def __init__(self, dispatcher: Dispatcher, box: Box, started: int, threads: int, share: int) -> None:
        self._dispatcher, self._box, self._started = dispatcher, box, started
        self._threads, self._share = threads, share
        self._lock = threading.Lock()
        self._cancelled = False
        self._stops: dict[int, Stopped] = {}
        self._failure: Exception | None = None

    def work(self, runners: list[Runner]) -> None:
        helpers = [threading.Thread(target=self._work, args=(runner, False)) for runner in runners[1:]]
        try:
            with contextlib.suppress(RuntimeError):  # at the system's limit, fewer threads share the blocks
                for helper in helpers:
                    helper.start()
            self._work(runners[0], True)
            for helper in helpers:
                while helper.is_alive():
                    helper.join(_REPORT_SECONDS)
                    self._dispatcher.report(self._started)
        finally:
            self._cancel()
            for helper in helpers:
                if helper.ident:
                    helper.join()
        if self._failure:
            raise self._failure
        if helpers and any(runner.tracking.blocks_conflict for runner in runners):
            raise BlocksConflict
        if self._stops:  # the lowest block's, as with one thread
            raise self._stops[min(self._stops)]

    def _work(self, runner: Runner, reports: bool) -> None:
        try:
            while not self._cancelled and runner.work.next <= min(self._stops.copy(), default=math.inf):
                if self._dispatcher.advance(runner) and not self._take_more(runner):
                    return
                if self._threads > 1 and runner.tracking.blocks_conflict:
                    self._cancel()
                if reports:
                    self._dispatcher.report(self._started)
        except Stopped as stop:
            self._stops[runner.work.next] = stop
        except Exception as failure:  # a helper's would be lost, and its clusters with it
            self._failure = failure
            self._cancel()

    def _cancel(self) -> None:
        self._cancelled = True
        self._dispatcher.cancel()

    def _take_more(self, runner: Runner) -> bool:
        with self._lock:
            left = self._box.clusters - self._started
            taken = min(max(left // (_SHARES * self._threads), self._share), _MOST_SLICES * self._share, left)
            self._dispatcher.assign(runner, self._box, self._started, self._started + taken)
            self._started += taken
        return taken > 0
