"""Finds the runs of ops that are worth compiling into one function, and swaps that in while the launch runs."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from warpcount.dataflow.dependence import Computed, Dependences
from warpcount.dataflow.liveness import Liveness
from warpcount.dataflow.uniformity import likely_uniform
from warpcount.engine.compile.composition import Member, Stride
from warpcount.engine.compile.fusion import can_fuse
from warpcount.engine.compile.jit import jit
from warpcount.ir.operations import Register, TableSlot
from warpcount.ir.recipes import plain_recipe
from warpcount.ir.spaces import LANES
from warpcount.isa.syntax import Constant, Symbol
from warpcount.native.layout.code import Count

WORTHWHILE = 150_000
"""The executions of a run that pay for compiling it."""
_LONGEST = 96
_SHORTEST = 2


class Hotspots:
    def __init__(
        self,
        ops: NDArray[np.void],
        dependences: Dependences,
        steps: Mapping[int, int],
        counters: NDArray[np.intp],
        breaks: NDArray[np.void],
    ) -> None:
        """`steps` holds those of the ops that always run in all the active lanes."""
        self._ops, self._dependences, self._steps = ops, dependences, steps
        self._breaks, self._known_breaks = breaks, breaks.copy()
        self._strides: dict[int, list[Stride]] = {}
        """What each run was compiled for."""
        self._liveness = Liveness(dependences)
        runs: list[list[int]] = []
        for op in (op for op, at in steps.items() if can_fuse(plain_recipe(dependences.steps[at].form), jit().width)):
            if not runs or runs[-1][-1] != op - 1 or len(runs[-1]) == _LONGEST:
                runs.append([])
            runs[-1].append(op)
        self._runs = [run for run in runs if len(run) >= _SHORTEST]
        self._counters = counters[ops["site"][[run[0] for run in self._runs]]]
        self._cold = np.ones(len(self._runs), bool)

    def fuse_one(self, counts: NDArray[np.int64], remaining: float) -> bool:
        """Whether it changed a handler. `remaining` is how many times the counted work the launch has yet to do.

        It compiles one run at a time, since more would hold up progress and Ctrl-C.
        """
        self._forget_outdated_runs()
        hot = np.flatnonzero(self._cold & (counts[self._counters, Count.EXECUTIONS] >= WORTHWHILE / remaining))
        if len(hot):
            self._cold[hot[0]] = False
            run = self._runs[hot[0]]
            members = self._members(run)
            self._strides[hot[0]] = [member.stride for member in members]
            self._ops["handler"][run[0]] = jit().fused(members)
        return bool(len(hot))

    def _forget_outdated_runs(self) -> None:
        if self._breaks.tobytes() != self._known_breaks.tobytes():
            self._known_breaks = self._breaks.copy()
            for number, strides in self._strides.items():
                self._cold[number] = strides != [*map(self._stride, self._runs[number])]

    def _stride(self, op: int) -> Stride:
        """The one that its load has always had."""
        chunk_starts = sum(1 << lane for lane in range(0, LANES, jit().width))
        seen = zip((Stride.ZERO, Stride.SIZE), self._breaks[self._ops["site"][op]].tolist(), strict=True)
        return next((stride for stride, lanes in seen if lanes and not lanes & ~chunk_starts), Stride.ANY)

    def _members(self, run: list[int]) -> tuple[Member, ...]:
        dependences, indices = self._dependences, [self._steps[op] for op in run]
        loads = [(index, load) for index in indices for load in dependences.steps[index].form.accesses]
        uniform = likely_uniform(dependences, (Computed(at, word) for at, load in loads for word in load.args[1:3]))
        members = []
        for op, index in zip(run, indices, strict=True):
            step = dependences.steps[index]
            slots = zip(step.fillings, self._ops["slots"][op].tolist(), strict=False)
            fixed = tuple(None if isinstance(given, Constant | Symbol | TableSlot) else word for given, word in slots)
            reads = (value for value in step.form.values if isinstance(value.op, Register))
            likely = tuple(read.register for read in reads if dependences.origin(index, read) in uniform)
            targets = (write.target for write in step.form.writes)
            unread = tuple(
                t.register for t in targets if not self._liveness.is_live_after(indices[-1], step.register(t))
            )
            members.append(Member(plain_recipe(step.form), fixed, likely, self._stride(op), unread))
        return tuple(members)
