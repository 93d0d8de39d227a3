"""Hands a launch's clusters to workers: on several threads if no block can see another, and else in one fixed order."""

import contextlib
import ctypes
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
from warpcount.native.layout.worker import MAX_SEATS, ClusterQueue, Status

SLICE = 100_000
"""The instructions that a worker runs before Python first looks at progress and Ctrl-C."""
_LONGEST_SLICE = 64 * SLICE
_SLICE_SECONDS = 0.02
_MOST_SLICES = 100
"""A thread takes up to so many first slices' worth of clusters at a time, and fewer towards the end."""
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
        first.assign(*box, 0, box.clusters)
        before = first.work.executed
        if self.advance(first, SLICE):
            self.clusters_done += box.clusters
            return
        started = first.work.end = first.work.next
        share = max(SLICE * started // max(first.work.executed - before, started), 1)
        threads = min(self._options.thread_count, box.clusters - started + 1, MAX_SEATS)
        threads, first.tracking.checked_until = 1 if first.tracking.blocks_conflict else threads, 0
        queue = self.queue_for(ClusterQueue(started, box.clusters, max(share // 8, 1), _MOST_SLICES * share, threads))
        _Team(self, box, queue).work(self.first_runners(queue.seats))
        self.clusters_done += box.clusters

    def queue_for(self, usual: ClusterQueue) -> ClusterQueue:
        """Lets a subclass share the clusters out in another way."""
        return usual

    def first_runners(self, count: int) -> list[Runner]:
        self.runners += [self._new_runner(number) for number in range(len(self.runners), count)]
        return self.runners[:count]

    def counts(self) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = self.runners[0].counts.copy()
        for runner in self.runners[1:]:
            counts += runner.counts
        return counts


class _Team:
    def __init__(self, dispatcher: Dispatcher, box: Box, queue: ClusterQueue) -> None:
        self._dispatcher, self._box, self._queue = dispatcher, box, queue
        self._stops: dict[int, Stopped] = {}
        self._failure: Exception | None = None

    def work(self, runners: list[Runner]) -> None:
        """The first is still in the last cluster that was started."""
        queue = self._queue
        for seat, runner in enumerate(runners):
            runner.assign(*self._box, queue.next, queue.next)
            runner.work.queue, runner.work.seat = ctypes.addressof(queue), seat
            queue.taken[seat] = queue.end if seat else queue.next - 1
        helpers = [threading.Thread(target=self._work, args=(runner, False)) for runner in runners[1:]]
        try:
            with contextlib.suppress(RuntimeError):  # at the system's limit, fewer threads share the blocks
                for helper in helpers:
                    helper.start()
            self._work(runners[0], True)
            for helper in helpers:
                while helper.is_alive():
                    helper.join(_REPORT_SECONDS)
                    self._report()
        finally:
            queue.is_cancelled = True
            for helper in helpers:
                if helper.ident:
                    helper.join()
            for runner in runners:
                runner.work.queue = 0
        if self._failure:
            raise self._failure
        if helpers and any(runner.tracking.blocks_conflict for runner in runners):
            raise BlocksConflict
        if self._stops:  # the lowest block's, as with one thread
            raise self._stops[min(self._stops)]

    def _work(self, runner: Runner, reports: bool) -> None:
        queue, finished = self._queue, False
        try:
            while not (finished or queue.is_cancelled or runner.work.next > min(self._stops.copy(), default=math.inf)):
                finished = self._dispatcher.advance(runner)
                if queue.seats > 1 and runner.tracking.blocks_conflict:
                    queue.is_cancelled = True
                if reports:
                    self._report()
        except Stopped as stop:
            self._stops[runner.work.next] = stop
        except Exception as failure:  # a helper's would be lost, and its clusters with it
            self._failure, queue.is_cancelled = failure, True

    def _report(self) -> None:
        self._dispatcher.report(min(self._queue.next, self._queue.end))
