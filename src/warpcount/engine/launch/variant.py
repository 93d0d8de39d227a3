"""A kernel as planned and linked for one signature, with all else that its launches share."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import numpy as np

from warpcount.certainty import addresses
from warpcount.certainty.assessment import Assessor
from warpcount.certainty.footprints import Part, Reach, part_of
from warpcount.certainty.launches import Inheritance
from warpcount.certainty.orders import Orders
from warpcount.certainty.unknowns import driver_taints
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.memos import remembered
from warpcount.dataflow.slicing import Node, Place
from warpcount.engine.execute.reruns import CourseReader
from warpcount.engine.execute.runner import Runner, Shape
from warpcount.engine.inputs.bank0 import scratch_offset
from warpcount.engine.inputs.image import VARIABLE_BANK, ModuleImage
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.launch.race_checks import RaceChecks
from warpcount.engine.launch.speculation import Speculator
from warpcount.engine.link.program import Program
from warpcount.engine.planning.options import Options
from warpcount.engine.planning.plan import Plan
from warpcount.engine.summary.result import Summariser
from warpcount.gpus.driver_constants import Field
from warpcount.ir.spaces import Space

_LISTING_STACK = 1 << 14


class Variant:
    def __init__(self, plan: Plan, module: ModuleImage) -> None:
        self.plan, self.module, self.memo = plan, module, plan.memo
        self.code, self._arch = plan.code, plan.arch
        self.program = Program(plan, module)
        self.assessor = Assessor(plan)
        self.inheritance = Inheritance(plan.memo, self.assessor)
        self.summariser = Summariser(self.program, self.assessor)
        self.race_checks = RaceChecks(plan)
        self.speculator = Speculator(self.program)
        self.had_findings = False
        """In its last launch, something doubtful reached a branch."""
        self.may_need_undo = plan.signature.execute and plan.reads_what_it_writes and not plan.blocks_interact
        self.driver_taints = {0: driver_taints(plan.banks)} if plan.reads_driver(Field.GRID_ID) else {}
        self.touched = plan.read | plan.written
        self.awaits_mbarriers = Place(Space.MBARRIER) in plan.deciding
        self.indexes_constants = Place(Space.CONSTANT) in plan.read
        self.points_to_parameters = plan.reads_driver(Field.BANK_0, Field.PARAMETERS)
        self._reserved_shared = self._arch.reserved_shared * self._arch.reserved_shared_comes_first
        self._has_scratch_at_end = not self._reserved_shared and plan.reads_driver(Field.RESERVED_SCRATCH)
        self._has_stack = Place(Space.LOCAL) in self.touched
        self.idle_runners: Callable[[Program, Shape], list[Runner]] = lru_cache(maxsize=4)(lambda program, shape: [])

    @remembered
    def addresses_may_steer(self) -> bool:
        return addresses.may_steer(self.plan.slicer, {word for word, _ in self.plan.signature.arguments.pointers})

    @cached_property
    def can_repeat(self) -> bool:
        """Whether one call of the native runtime is all that a brief launch takes."""
        needs_python = self.program.calls_host or self.plan.has_waits
        return not (needs_python or self.points_to_parameters or self.addresses_may_steer)

    @cached_property
    def course_reader(self) -> CourseReader:
        return CourseReader(self.program)

    def watched(self, checks_races: bool) -> set[Place]:
        """The global memory whose accesses are tracked."""
        plan = self.plan
        written = {place for place in plan.written if place.buffer is not None} if checks_races else set()
        return plan.watched | written if plan.tracks_taints else written

    @cached_property
    def orders(self) -> Orders:
        return Orders(self.memo)

    @cached_property
    def reach(self) -> Reach:
        plan = self.plan
        deciding, written = (
            frozenset(place.buffer for place in places if place.space == Space.GLOBAL)
            for places in (plan.deciding, plan.written)
        )
        used, steering = map(self._constant_parts, self._variable_offsets)
        return Reach(deciding, written, used, steering, Place(Space.GLOBAL) in self.touched)

    @remembered
    def _variable_offsets(self) -> list[set[int] | None]:
        """Those of `__constant__` variables that matter at all, and that reach a branch. None stands for any."""
        if VARIABLE_BANK not in self.module.bank_allocations:
            return [set(), set()]
        slicer = self.plan.slicer
        return list(map(self._offsets_in, (slicer.closure(slicer.accesses) | slicer.branch_slice, slicer.branch_slice)))

    def _offsets_in(self, nodes: Iterable[Node]) -> set[int] | None:
        slicer, values = self.plan.slicer, [node for node in nodes if isinstance(node, Computed)]
        if any(VARIABLE_BANK in slicer.indexed_banks(node) for node in values):
            return None
        return {read.offset for node in values for read in slicer.constants(node) if read.bank == VARIABLE_BANK}

    def _constant_parts(self, offsets: set[int] | None) -> tuple[Part, ...]:
        if offsets == set():
            return ()
        bank = self.module.bank_allocations[VARIABLE_BANK]
        if offsets is None:
            return (bank.whole,)
        return (part_of(bank.taints, np.array([(offset, offset + 4) for offset in offsets]).clip(0, bank.size)),)

    def shape(self, launch: Launch, options: Options) -> Shape:
        code, arch = self.code, self._arch
        static = arch.shared_per_block if code.shared is None else code.shared  # a listing does not say
        stack = _LISTING_STACK if code.local is None else code.local + options.stack
        shared = self._reserved_shared + (-(-static // 16) * 16 + launch.shared if launch.shared else static)
        if self._has_scratch_at_end:
            shared = scratch_offset(arch, shared) + arch.reserved_shared
        return Shape(
            launch.cluster_size, launch.block, shared, self._reserved_shared, -(-stack // 16) * 16 * self._has_stack
        )
