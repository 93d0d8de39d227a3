"""A plan as threaded code: an array of ops, each with its handler and the numbers in its slots."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from warpcount.dataflow.memos import remembered
from warpcount.engine.compile.jit import action, jit
from warpcount.engine.inputs.image import ModuleImage
from warpcount.engine.link.hotspots import WORTHWHILE, Hotspots
from warpcount.engine.link.linker import Linked, Linker
from warpcount.engine.link.ops import relocated_ops
from warpcount.engine.link.warmup import Warmup
from warpcount.engine.planning.plan import Plan
from warpcount.ir.recipes import Recipe
from warpcount.ir.routines import Action
from warpcount.isa.syntax import Symbol
from warpcount.native.layout.code import Breaks, Count, Special


class Program:
    def __init__(self, plan: Plan, module: ModuleImage) -> None:
        self.plan, self.module, self.memo = plan, module, plan.memo
        called = self._called_symbols
        self.calls_host = called is not None and bool({*called, *module.functions} - plan.code.functions.keys())
        self.linked = linked = self._link()
        self.rows, self.counters, self.constants = linked.rows, linked.counters, linked.ops.constants
        self.ops = relocated_ops(linked.ops, list(map(self._address_of, linked.ops.handlers)), module)
        self.revision = 0
        """Rises when an op gets a faster handler."""
        self.breaks = np.zeros(len(linked.addresses), Breaks)
        self.warmup = Warmup(self.ops, self.counters, self._recipe_of)
        self.functions = np.array([linked.function_ops.get(name, -1) for name in module.functions], np.int32)
        self.special_rows = [self.rows.get(("SR", f"SR_{special.name.replace('_', '.')}"), -1) for special in Special]
        if plan.observer:
            plan.observer.begin(self.rows)

    @cached_property
    def is_ordered(self) -> bool:
        """Whether a launch must seem to run its blocks in one order."""
        return self.plan.blocks_interact or (self.calls_host and self.plan.signature.execute)

    def fuse_one(self, counts: NDArray[np.int64], remaining: float) -> None:
        """As in `Hotspots`, which a long program that repeats nothing never needs."""
        if counts[:, Count.EXECUTIONS].max() >= WORTHWHILE / remaining:
            self.revision += self._hotspots.fuse_one(counts, remaining)

    @cached_property
    def _hotspots(self) -> Hotspots:
        return Hotspots(self.ops, self.plan.dependences, self._linker.unguarded, self.counters, self.breaks)

    @cached_property
    def _linker(self) -> Linker:
        """A program that was linked in an earlier run needs one only to compile something."""
        return Linker(self.plan, self.calls_host)

    def _link(self) -> Linked:
        return self.memo.answer(("linked", self.calls_host), lambda: self._linker.linked())

    @remembered
    def _called_symbols(self) -> set[str] | None:
        """All that it names, or None if it calls nothing through a pointer."""
        steps = self.plan.dependences.steps
        if not any(step.form.control and step.form.control.action is Action.CALL_INDIRECT for step in steps):
            return None
        return {filling.name for step in steps for filling in step.fillings if isinstance(filling, Symbol)}

    def _address_of(self, handler: Action | str) -> int:
        return action(handler) if isinstance(handler, Action) else jit().handler(handler, self._recipe_of)

    def _recipe_of(self, symbol: str) -> Recipe:
        return self._linker.op_list.recipes[symbol]
