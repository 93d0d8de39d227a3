"""A program that also proves how far its path holds: over a box of clusters, and through the iterations of loops."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.dataflow.dependence import Merged
from warpcount.dataflow.flow import Block
from warpcount.engine.affine.terms import one_lane_decides, terms_of
from warpcount.engine.inputs.image import ModuleImage
from warpcount.engine.link.linker import Linked, Linker
from warpcount.engine.link.program import Program
from warpcount.engine.planning.observers import Interest
from warpcount.engine.planning.plan import Plan
from warpcount.ir.routines import Action
from warpcount.isa.decoder import Filling, RegisterName, Step, guard_of
from warpcount.native.layout.code import ALL_LANES, ROW
from warpcount.native.layout.proofs import LOOP_LEVELS, LoopHeader, StepTerms


class ProvingProgram(Program):
    def __init__(self, plan: Plan, module: ModuleImage) -> None:
        super().__init__(plan, module)
        notes = self._linker.notes
        self.plain_ops = np.delete(np.arange(len(self.ops)), [0, *notes])
        """The ops that the plain program has too, in its order."""
        self.notes = np.zeros(len(self.ops), np.uintp)
        self.notes[list(notes)] = [ctypes.addressof(note) for note in notes.values()]

    @cached_property
    def _linker(self) -> "_ProvingLinker":
        return _ProvingLinker(self.plan, self.calls_host)

    def _link(self) -> Linked:
        """Its notes point to each other, so no memo can keep it."""
        return self._linker.linked()


class _ProvingLinker(Linker):
    def __init__(self, plan: Plan, calls_host: bool) -> None:
        self.notes: dict[int, ctypes.Structure] = {}
        self._tables: list[NDArray[Any]] = []
        self._levels = {loop.header: LOOP_LEVELS - 1 - loop.height for loop in plan.dependences.flow.loops}
        self._live: dict[Block, list[RegisterName]] = defaultdict(list)
        for node in plan.needed:
            if isinstance(node, Merged):
                self._live[node.block].append(node.register)
        super().__init__(plan, calls_host)

    def before_all(self) -> None:
        self.op_list.add(Action.BEGIN_SLOPES, 0)

    def before_block(self, block: Block) -> None:
        if self._levels.get(block, -1) >= 0:
            live = [register for register in self._live[block] if register in self.rows]
            rows = np.array([~self.rows[r] if r[0] in ("P", "UP") else self.rows[r] for r in live], np.int32)
            header = LoopHeader(self._keep(rows), len(rows), self._levels[block])
            self._add_noted(Action.SKIP_ITERATIONS, block.sites.start, (), header)

    def before_step(self, index: int, step: Step) -> None:
        plan, site = self.plan, self.plan.dependences.sites[index]
        folded = plan.dependences.steps[index].form
        writes = tuple(plan.dependences.is_among(index, write.value, plan.needed) for write in folded.writes)
        periods: tuple[int, ...] = ()
        if plan.observer and Interest.ACCESSES in plan.interests.get(index, Interest.NONE):
            periods = tuple(plan.observer.period(index, access.access) for access in folded.accesses)
        terms = terms_of(step.form, writes if index in plan.running else None, periods)
        predicate, negated = guard_of(plan.dependences.code.instructions[site])
        if len(terms) and (predicate or not negated):
            note = StepTerms(self._keep(terms), len(terms), one_lane_decides(step.form))
            if predicate and predicate in self.rows:  # a branch that is assumed to go one way reads none
                note.is_guarded, note.predicate, note.negation = True, ROW * self.rows[predicate], ALL_LANES * negated
            self._add_noted(Action.FOLLOW_SLOPES, site, step.fillings, note)

    def _keep(self, table: NDArray[Any]) -> int:
        self._tables.append(table)
        return table.ctypes.data

    def _add_noted(self, kind: Action, site: int, fillings: Iterable[Filling], note: ctypes.Structure) -> None:
        self.notes[self.op_list.add(kind, site, fillings)] = note
