"""The timing model's entrance, for one kernel on one GPU."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.inputs.launch import Launch, occupancy_of
from warpcount.engine.launch.kernel import LoadedKernel
from warpcount.engine.planning.options import Options
from warpcount.engine.summary.gaps import assumptions_of, unknown_behind
from warpcount.errors import InputError
from warpcount.gpus.devices import Gpu
from warpcount.gpus.timing import timing_of
from warpcount.models.timing import sampling
from warpcount.models.timing.collector import Collector, Traces
from warpcount.models.timing.residence import Residence
from warpcount.models.timing.sharing import LINE
from warpcount.models.timing.simulation import Outcome, Replay
from warpcount.models.timing.sites import sites_of
from warpcount.native.layout.timing import Site, TraceRole, Unit

_PILOT_WORDS, _NEIGHBOUR_WORDS, _GLANCE_WORDS = 100_000, 20_000, 400_000
_GLOBAL_SWAP = re.compile(r"\bATOMG?\.\S*(CAS|EXCH)")


class Predictor:
    def __init__(self, kernel: LoadedKernel, gpu: Gpu) -> None:
        self._kernel, self._gpu, self.code = kernel, gpu, kernel.dependences.code
        self.timing, self.calibration = timing_of(gpu)
        self._collector = Collector(kernel.dependences, sites_of(kernel.dependences, self.timing, gpu.clock_mhz / 1000))
        self._retries = any(_GLOBAL_SWAP.search(one.text) for one in self.code.instructions)
        self._has_warpgroup_products = any(one.opcode.endswith("GMMA") for one in self.code.instructions)

    @contextmanager
    def simulating(
        self, launch: Launch, options: Options, residence: Residence, effort: int = sampling.EFFORT
    ) -> Iterator[tuple[Replay, Outcome]]:
        """The replay can be run again, changed or not, until the block ends."""
        collector, gpu = self._collector, self._gpu
        options = self._for_tracing(options)
        per_sm = occupancy_of(self.code, launch.block, launch.shared, gpu.name)[1].blocks_per_sm
        busy, words, touched = self._size_of_work(launch, options)
        sample = sampling.choose(busy, launch.warps_per_block, words, gpu.sms, per_sm, effort)
        nearness = self._nearness(launch, options, busy, max(gpu.sms * per_sm, gpu.l2_bytes // max(touched, 1)))
        roles = dict.fromkeys((0, launch.blocks - 1), 0) | dict.fromkeys(sample.blocks, TraceRole.SAMPLE)
        with self._tracing(launch, options, roles, sample.most_words) as traces:
            sites = np.frombuffer(bytearray(collector.sites), Site)
            replay = Replay(
                gpu, self.timing, sites, traces, sample, busy, self._l1_bytes(launch, per_sm), launch.blocks - busy
            )
            replay.share_lines(residence, nearness)
            if (sites["unit"] == Unit.TENSOR).any() or self._has_warpgroup_products:
                replay = replace(replay, clock=self._clock(replay.run(), launch))
            yield replay, replay.run()

    def glance(self, launch: Launch, options: Options) -> NDArray[Any]:
        """The reaches of the first block and one inside the grid, or of their starts if they are long."""
        blocks = dict.fromkeys((0, sampling.neighbours(launch.grid, 0)[0]), TraceRole.SAMPLE)
        words = _GLANCE_WORDS // len(blocks) // launch.warps_per_block
        with self._tracing(launch, self._for_tracing(options), blocks, words, briefly=True) as traces:
            return traces.reaches

    def notes(self, launch: Launch, options: Options) -> list[str]:
        if launch.blocks == 1 and all(argument.known for argument in launch.arguments or ()):
            return []
        plan = self._kernel.plan(launch, self._for_tracing(options)._replace(execute=False))
        notes = list(assumptions_of(plan))
        if launch.blocks > 1 and plan.blocks_interact and (plan.waits.loops or self._retries):
            notes.append("Its path can rest on other blocks. The time that they spend waiting or retrying is left out.")
        return notes

    def _for_tracing(self, options: Options) -> Options:
        executes = self._collector.needs_execution
        return options._replace(observer=self._collector, execute=executes, keeps_memory=False, threads=1)

    def _size_of_work(self, launch: Launch, options: Options) -> tuple[int, float, int]:
        """The blocks that work, and for a typical one the words of its traces and the bytes that it touches."""
        words, touched = self._sizes(launch, options, sampling.pilots(launch.blocks))
        busy = sampling.busy_blocks(launch.blocks, words, lambda blocks: self._sizes(launch, options, blocks)[0])
        if busy < launch.blocks:
            words, touched = self._sizes(launch, options, sampling.pilots(busy))
        return busy, sum(words) / len(words), touched

    def _sizes(self, launch: Launch, options: Options, blocks: list[int]) -> tuple[list[float], int]:
        pilots = dict.fromkeys(blocks, TraceRole.SAMPLE)
        with self._tracing(launch, options, pilots, _PILOT_WORDS // launch.warps_per_block) as (_, warps, reaches):
            stretch = 1 + warps["dropped"] / np.maximum(warps["instructions"], 1)
            touched = LINE * reaches["new_lines"].sum() * stretch.mean()
            return (warps["length"] * stretch).sum(axis=1).tolist(), int(touched) // len(pilots)

    def _nearness(self, launch: Launch, options: Options, busy: int, furthest: int) -> NDArray[Any]:
        """The reaches of one block, held against its neighbours up to so many blocks away."""
        subject, others = sampling.neighbours(sampling.first_blocks(launch.grid, busy), furthest)
        roles = {other: TraceRole.NEARBY | TraceRole.ADJACENT * (abs(other - subject) == 1) for other in others}
        roles[subject] = TraceRole.SUBJECT
        with self._tracing(launch, options, roles, _NEIGHBOUR_WORDS // launch.warps_per_block, briefly=True) as traces:
            return traces.reaches

    @contextmanager
    def _tracing(
        self, launch: Launch, options: Options, blocks: Mapping[int, int], most_words: int, briefly: bool = False
    ) -> Iterator[Traces]:
        """Runs the blocks in their order: to their ends, or `briefly` only to where their traces are cut."""
        plan = self._kernel.plan(launch, options)
        if plan.unobservable:
            first = self.code.instructions[plan.dependences.sites[min(plan.unobservable)]]
            raise InputError(
                f"The time depends on {first.place}, which rests on {unknown_behind(plan, plan.unobservable)}"
            )
        width, height, _ = launch.grid
        clusters = [
            *dict.fromkeys(launch.cluster_of((n % width, n // width % height, n // (width * height))) for n in blocks)
        ]
        waits_for_others = plan.blocks_interact and (plan.waits.loops or launch.workspace)
        runs = [None] if waits_for_others else [[cluster] for cluster in clusters] if briefly else [clusters]
        with self._collector.collecting(launch, blocks, most_words, briefly) as traces:
            for chosen in runs:
                self._kernel.observe(launch, options, chosen)
            yield traces

    def _l1_bytes(self, launch: Launch, per_sm: int) -> int:
        """What shared memory leaves of their common store."""
        arch = self._gpu.architecture
        shared = (self.code.shared or 0) + launch.shared
        needed = per_sm * (shared + arch.reserved_shared)
        return arch.l1_and_shared - arch.carveout(needed)

    def _clock(self, unthrottled: Outcome, launch: Launch) -> float:
        """Tensor cores draw so much that the clock drops at once, and further when they are busy over half the time."""
        timing, busy = self.timing, unthrottled.loads[Unit.TENSOR] / unthrottled.cycles
        if not busy:
            return 1
        kept = timing.tensor_clock
        kept += ((timing.busy_tensor_clock or kept) - kept) * min(max(2 * busy - 1, 0), 1)
        return 1 - (1 - kept) * min(launch.blocks / self._gpu.sms, 1)
