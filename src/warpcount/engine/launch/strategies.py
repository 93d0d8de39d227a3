"""The ways to get a launch's counters: every block, boxes of blocks, or a sample."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.affine.program import ProvingProgram
from warpcount.engine.affine.prover import Prover
from warpcount.engine.execute.dispatch import Box, Dispatcher, Stopped
from warpcount.engine.inputs.launch import Launch, occupancy_of
from warpcount.engine.inputs.limits import MAX_SAMPLE
from warpcount.engine.link.program import Program
from warpcount.engine.planning.options import Options
from warpcount.engine.summary.result import Tally
from warpcount.errors import InputError
from warpcount.ir.spaces import Space
from warpcount.native.layout.code import Count
from warpcount.native.layout.worker import Status
from warpcount.results.launch import Estimate

SMALL_LAUNCH = 500_000
"""Up to so many instructions, running every block is quicker than proving that they are alike."""
WORTH_OF_EFFORT = 8
"""About how many instructions the plain program gets through for each unit of a proof's effort."""
_PATIENCE = 0.05
"""The share of the plain program's time that a proof may waste."""
_GRACE = 300_000
_BOX_EFFORT = 2000
_PROVING_SLICE = 50_000

Dispatch = Callable[[Program], Dispatcher]


def count(program: Program, dispatch: Dispatch, launch: Launch, options: Options) -> Tally:
    whole, dispatcher = Box((0, 0, 0), launch.clusters), dispatch(program)
    if options.sample is not None and options.sample < whole.clusters:
        return _sample(program, dispatcher, launch, options.sample)
    if options.execute or any(place.space == Space.GLOBAL for place in program.plan.written):
        _run_all(program, dispatcher, whole, launch, options)
        return Tally(dispatcher.counts())
    dispatcher.runners[0].assign(*whole, 0, whole.clusters)
    if dispatcher.advance(dispatcher.runners[0], SMALL_LAUNCH):
        return Tally(dispatcher.counts())

    proving = _proving_program(program)
    prover = dispatch(proving)
    proved, unproved = _prove(proving, program, prover, whole)
    dispatcher = dispatch(program)
    dispatcher.clusters_done = prover.clusters_done
    for box in unproved:
        _run_all(program, dispatcher, box, launch, options)
    return Tally(proved + dispatcher.counts().astype(object))


def reach(program: Program, dispatch: Dispatch, launch: Launch, options: Options, chosen: Sequence[int] | None) -> None:
    """Runs these clusters, by their numbers in the grid, or else all in order."""
    dispatcher = dispatch(program)
    if chosen is None:
        _run_in_order(program, dispatcher, Box((0, 0, 0), launch.clusters), launch, options)
    for number in chosen or ():
        dispatcher.runners[0].assign((0, 0, 0), launch.clusters, number, number + 1)
        dispatcher.finish(dispatcher.runners[0])


def _run_all(program: Program, dispatcher: Dispatcher, box: Box, launch: Launch, options: Options) -> None:
    if program.is_ordered:
        _run_in_order(program, dispatcher, box, launch, options)
    else:
        dispatcher.in_parallel(box)


def _run_in_order(program: Program, dispatcher: Dispatcher, box: Box, launch: Launch, options: Options) -> None:
    gpu, occupancy = occupancy_of(program.plan.code, launch.block, launch.shared, options.gpu)
    resident = gpu.sms * occupancy.blocks_per_sm // math.prod(launch.cluster_size)
    dispatcher.in_order(box, resident if program.plan.polls else 1)


@lru_cache(maxsize=16)
def _proving_program(program: Program) -> ProvingProgram:
    return ProvingProgram(program.plan, program.module)


def _instructions(program: Program, counts: NDArray[Any]) -> float:
    return float(counts[:, Count.EXECUTIONS] @ program.ops["length"].astype(float) + counts[:, Count.REPLAYS].sum())


def _prove(
    proving: ProvingProgram, plain: Program, dispatcher: Dispatcher, whole: Box
) -> tuple[NDArray[Any], list[Box]]:
    """The counters of the boxes that were proved, and the boxes left when proving stopped paying."""
    (runner,) = dispatcher.runners
    assert isinstance(runner, Prover)
    runner.proof.effort = 0
    clusters_with: Counter[bytes] = Counter()
    pending, gained = [whole], 0.0
    while pending:
        runner.begin_box(*pending[-1])
        finished = False
        while not finished:
            finished = dispatcher.advance(runner, _PROVING_SLICE)
            dispatcher.report()
            counts, box = runner.counts[proving.plain_ops], Box(pending[-1].origin, runner.proved_extent)
            gain = gained + _instructions(plain, counts) * box.clusters
            expected = gain / (dispatcher.clusters_done + box.clusters) * whole.clusters
            if WORTH_OF_EFFORT * (runner.proof.effort - _GRACE) > gain + _PATIENCE * expected:
                return _weighted_sum(plain, clusters_with), pending
        clusters_with[counts.tobytes()] += box.clusters
        dispatcher.clusters_done += box.clusters
        runner.proof.effort += _BOX_EFFORT
        gained = gain
        pending += _without(pending.pop(), box)
    return _weighted_sum(plain, clusters_with), []


def _without(box: Box, corner: Box) -> list[Box]:
    (x, y, z), (width, height, depth), (across, down, deep) = *box, corner.extent
    parts = (
        Box((x, y, z + deep), (width, height, depth - deep)),
        Box((x, y + down, z), (width, height - down, deep)),
        Box((x + across, y, z), (width - across, down, deep)),
    )
    return [part for part in parts if part.clusters]


def _weighted_sum(program: Program, clusters_with: Counter[bytes]) -> NDArray[Any]:
    """In Python's integers, which cannot overflow."""
    total = np.zeros(program.ops["counts"].shape, object)
    for counts, clusters in clusters_with.items():
        total += np.frombuffer(counts, np.int64).reshape(total.shape).astype(object) * clusters
    return total


def _sample(program: Program, dispatcher: Dispatcher, launch: Launch, size: int) -> Tally:
    if size < 2:
        raise InputError(f"A sample of {size} gives no error bar. Sample at least 2 blocks.")
    if size > MAX_SAMPLE:
        raise InputError(f"A sample of {size:,} blocks is over the limit. Sample at most {MAX_SAMPLE:,}.")
    (runner,) = dispatcher.runners
    clusters, dispatcher.clusters = dispatcher.clusters, size
    running_totals = [0.0]
    for number in sorted(random.Random(0).sample(range(clusters), size)):  # seeded, so that a gate never flickers
        runner.assign((0, 0, 0), launch.clusters, number, number + 1)
        try:
            dispatcher.finish(runner)
        except Stopped:
            if runner.worker.status == Status.WAITING and program.plan.blocks_interact:
                raise InputError("A sampled block waits for one that has not run. Count without --sample.") from None
            raise
        dispatcher.clusters_done += 1
        dispatcher.report()
        running_totals.append(_instructions(program, runner.counts))
    error = statistics.stdev(np.diff(running_totals).tolist()) * math.sqrt((1 - size / clusters) / size)
    margin = math.ceil(_student_95(size - 1) * error * clusters)
    estimate = Estimate(size * math.prod(launch.cluster_size), launch.blocks, margin)
    return Tally((runner.counts.astype(object) * clusters + size // 2) // size, estimate)


def _student_95(freedom: int) -> float:
    """The two-sided 95% point of Student's t, by its series in 1/n, which is poor below 3."""
    return {1: 12.71, 2: 4.31}.get(freedom, 1.96 + 2.373 / freedom + 2.823 / freedom**2 + 3.2 / freedom**3)
