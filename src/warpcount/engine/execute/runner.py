"""A native worker, with the memory that it owns."""

import ctypes
import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.execute.regions import Regions
from warpcount.engine.inputs.launch import Dimensions
from warpcount.engine.inputs.memory import lazy_zeros
from warpcount.engine.link.ops import OP
from warpcount.engine.link.program import Program
from warpcount.ir.spaces import LANES, Space
from warpcount.native import library
from warpcount.native.layout.code import MAX_ROWS, ROW, Op
from warpcount.native.layout.memory import Cell, Region
from warpcount.native.layout.tensor_memory import ALLOCATOR_END, TensorMemory
from warpcount.native.layout.warps import MAX_CLUSTER_BLOCKS, MAX_WARPS, Block, Warp
from warpcount.native.layout.worker import Worker

ALL_INSTRUCTIONS = 1 << 62
_LINE_PAIR = 128
"""CPUs fetch cache lines two at a time."""


class Shape(NamedTuple):
    """All that a runner's own memory rests on."""

    cluster: Dimensions
    threads: Dimensions
    shared: int
    reserved_shared: int
    """The part of it that comes before the kernel's own."""
    stack: int


class Setting(NamedTuple):
    """What all the runners of one launch share."""

    ops: NDArray[np.uint32]
    """The program's, with the launch's constants filled in."""
    banks: dict[int, Region]
    budget: int
    logs_writes: bool
    logs_reads: bool
    keeps_undo: bool
    forgives_stray_reads: bool
    clusters: Dimensions
    textures: NDArray[np.void]
    checked_instructions: int
    """For so many, the first runner checks every access for races. With ALL_INSTRUCTIONS, every runner does."""
    follows_taints: bool
    """Through memory. If not, only its path and what it writes are of interest."""


@cache
def _run_clusters() -> Any:
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(library.address_of("run_clusters"))


class Runner:
    def __init__(self, program: Program, shape: Shape) -> None:
        self.program, self.shape = program, shape
        self._owned: dict[int, NDArray[np.uint8]] = {}
        self._cells_of: list[tuple[Region, int]] = []
        self.worker = worker = Worker.from_buffer(self.zeros(ctypes.sizeof(Worker)).data)
        self.work, self.tracking = worker.work, worker.tracking
        self.ops = self.zeros(program.ops.nbytes).view(OP)
        self.counts = self.ops["counts"]
        self._op_words = self.ops.view(np.uint32)
        self.site_taints = self.zeros(4 * len(program.linked.addresses)).view(np.uint32)
        self.tracking.site_taints = self.site_taints.ctypes.data
        self._describe_code()
        self._describe_policy()
        self._make_cluster()
        if observer := program.plan.observer:
            worker.stream.observe, worker.stream.context = library.address_of(observer.symbol), observer.context
            worker.stream.follows_warps, worker.stream.follows_pieces = observer.wants_values, observer.follows_time
            worker.checker = observer.context * observer.checks_accesses

    def prepare(self, setting: Setting, number: int) -> None:
        """`number` tells it from the other runners that work at the same time."""
        worker, work, tracking = self.worker, self.work, self.tracking
        memory, policy = worker.memory, worker.policy
        self._op_words[:], self._revision = setting.ops, 0
        for bank, region in setting.banks.items():
            memory.banks[bank] = region
        memory.logs_writes, memory.keeps_undo = setting.logs_writes, setting.keeps_undo
        policy.budget, policy.forgives_stray_reads = setting.budget, setting.forgives_stray_reads
        policy.rehearses, policy.is_backwards, policy.quantum = False, False, 0
        policy.defers_first_tries, tracking.could_have_yielded = False, False
        worker.speculation.sites = work.queue = 0
        policy.patience, work.has_progressed, work.may_time_out = 0, False, False
        worker.geometry.clusters[:], worker.stray.size = setting.clusters, 0
        checks = not number or setting.checked_instructions == ALL_INSTRUCTIONS
        tracking.checked_until, tracking.blocks_conflict = setting.checked_instructions * checks, False
        memory.logs_reads = setting.logs_reads
        memory.textures, memory.texture_count = setting.textures.ctypes.data, len(setting.textures)
        memory.textures_are_unknown = not (len(setting.textures) or self.program.plan.signature.execute)
        for seat, block in enumerate(self._blocks, number * len(self._blocks)):
            block.seat = seat
        for region, cells in self._cells_of:
            region.cells, region.begins_blank = cells * setting.follows_taints, setting.follows_taints
        worker.status = worker.cluster.live_blocks = self.tracking.global_taint = 0
        tracking.work_finding, tracking.memory_finding, tracking.work_reads_writes = 0, 0, False
        work.next = work.end = work.executed = 0
        ctypes.memset(self.tracking.findings, 0, ctypes.sizeof(self.tracking.findings))
        if tracking.has_site_taints:
            self.site_taints.fill(0)
            tracking.has_site_taints = False

    def use_regions(self, regions: Regions) -> None:
        """The caller keeps them alive."""
        memory = self.worker.memory
        memory.regions, memory.region_count = regions.address, len(regions.table)

    def assign(self, origin: Dimensions, extent: Dimensions, first: int, end: int) -> None:
        work = self.work
        work.origin[:], work.extent[:], work.next, work.end = origin, extent, first, end

    def advance(self, allowance: int) -> int:
        """Runs for about so many instructions, without the GIL, and gives the status."""
        if self._revision != self.program.revision:
            self._take_handlers()
        self.work.allowance, before = allowance, self.work.executed
        _run_clusters()(ctypes.addressof(self.worker))
        self.warm_up(self.work.executed - before)
        return self.worker.status

    def warm_up(self, executed: int) -> None:
        """It has run so many more instructions, which may have earned it faster handlers."""
        if self.program.warmup.note(executed, self.counts):
            self.program.revision += 1
            self._take_handlers()

    def zeros(self, size: int) -> NDArray[np.uint8]:
        """They live as long as the runner, on cache lines that no other thread's stores keep taking away.

        At least a line follows them, which a handler's load from shared memory may reach into.
        """
        whole = lazy_zeros(size + 2 * _LINE_PAIR)
        aligned = whole[-whole.ctypes.data % _LINE_PAIR :][:size]
        self._owned[aligned.ctypes.data] = aligned
        return aligned

    # Where it stopped.

    @property
    def block(self) -> Block:
        return Block.from_address(self.worker.turn.block)

    @property
    def warp(self) -> Warp:
        return Warp.from_address(self.worker.turn.warp)

    @property
    def stopped_site(self) -> int:
        return Op.from_address(self.worker.stop.op).site

    @property
    def registers(self) -> NDArray[np.uint32]:
        return self._owned[self.warp.registers].view(np.uint32).reshape(-1, LANES)

    @property
    def shared(self) -> NDArray[np.uint8]:
        return self._owned[self.block.shared.host]

    def local(self, lane: int) -> NDArray[np.uint8]:
        start = (self.warp.number * LANES + lane) * self.shape.stack
        return self._owned[self.block.local.host][start : start + self.shape.stack]

    def thread_index(self, lane: int) -> list[int]:
        index: list[int] = self._thread_ids[self.warp.number, :, lane].tolist()
        return index

    def _take_handlers(self) -> None:
        self._revision = self.program.revision
        self.ops["handler"] = self.program.ops["handler"]

    def _describe_code(self) -> None:
        code, program = self.worker.code, self.program
        code.ops, code.op_count = self.ops.ctypes.data, len(self.ops)
        code.entries, code.entry_count = program.linked.entries.ctypes.data, len(program.linked.entries)
        code.functions, code.function_count = program.functions.ctypes.data, len(program.functions)
        code.addresses, code.writers = program.linked.addresses.ctypes.data, program.linked.writers.ctypes.data
        code.site_count = len(program.linked.addresses)
        code.steering = program.linked.steering.ctypes.data if program.plan.has_waits else 0
        code.initial_taints, code.breaks = program.linked.initial_taints.ctypes.data, program.breaks.ctypes.data
        code.register_rows, code.special_rows[:] = len(program.rows), program.special_rows

    def _describe_policy(self) -> None:
        policy, plan = self.worker.policy, self.program.plan
        policy.tracks_taints, policy.warps_interact, policy.polls = plan.tracks_taints, plan.warps_interact, plan.polls
        policy.executes = plan.signature.execute
        policy.convergence_is_recorded = plan.arch.convergence_is_recorded
        self.worker.memory.log_shift = plan.cell_shifts[Space.GLOBAL]
        read = {place.space for place in plan.read}
        policy.reads_shared, policy.reads_local = bool(read & {Space.SHARED, Space.MBARRIER}), Space.LOCAL in read

    def _make_cluster(self) -> None:
        geometry, shape = self.worker.geometry, self.shape
        warps, blocks = -(-math.prod(shape.threads) // LANES), math.prod(shape.cluster)
        assert warps <= MAX_WARPS and blocks <= MAX_CLUSTER_BLOCKS
        self._thread_ids = _thread_ids(shape.threads, warps)
        geometry.cluster_size[:], geometry.block_threads = shape.cluster, math.prod(shape.threads)
        geometry.block_warps, geometry.thread_ids = warps, self._thread_ids.ctypes.data
        geometry.reserved_shared = shape.reserved_shared
        self._blocks = list(self._records(Block, blocks))
        self.worker.cluster.blocks, self.worker.cluster.block_count = ctypes.addressof(self._blocks[0]), blocks
        rows = max(len(self.program.rows), 1) + MAX_ROWS * self.worker.policy.tracks_taints
        for rank, block in enumerate(self._blocks):
            block.rank = rank
            self._provide(block.shared, Space.SHARED, shape.shared, 1)
            self._provide(block.local, Space.LOCAL, shape.stack, warps * LANES)
            if self.program.plan.uses_tensor_memory:
                self._provide_tensor_memory(block)
            own = self._records(Warp, warps)
            block.warps = ctypes.addressof(own)
            # In one piece, so that the gaps before their taints take no memory when a whole grid is resident.
            registers = self.zeros(warps * rows * ROW).reshape(warps, -1)
            for number, warp in enumerate(own):
                warp.number, warp.registers = number, registers[number].ctypes.data
                self._owned[warp.registers] = registers[number]

    def _records(self, kind: Any, count: int) -> Any:
        return (kind * count).from_buffer(self.zeros(count * ctypes.sizeof(kind)).data)

    def _provide(self, region: Region, space: Space, size: int, copies: int) -> None:
        region.span, region.host = size, self.zeros(size * copies).ctypes.data
        region.is_writable = region.begins_blank = True
        if self.program.plan.tracks_taints or self.program.plan.runs_everything:
            region.cell_shift = self.program.plan.cell_shifts[space]
            self._cells_of.append((region, self._cells(size * copies, region.cell_shift)))

    def _provide_tensor_memory(self, block: Block) -> None:
        (memory,) = self._records(TensorMemory, 1)
        memory.allocator_mbarrier = self.program.plan.code.allocator_mbarrier
        block.tensor_memory, block.shared.preset = ctypes.addressof(memory), ALLOCATOR_END

    def _cells(self, size: int, shift: int) -> int:
        return self.zeros(-(-size >> shift) * ctypes.sizeof(Cell)).ctypes.data


def _thread_ids(threads: Dimensions, warps: int) -> NDArray[np.uint32]:
    x, y, _ = threads
    number = np.arange(warps * LANES, dtype=np.uint32).reshape(warps, LANES)
    return np.stack([number % x, number // x % y, number // (x * y)], axis=1)
