"""Turns a plan into ops, and the tables that go with them."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.launches import writer_numbers
from warpcount.certainty.registers import tracked_recipe
from warpcount.dataflow.flow import Block
from warpcount.engine.link.events import accesses_recipe
from warpcount.engine.link.ops import OpList, RelocatableOps, number_registers
from warpcount.engine.planning.observers import Interest
from warpcount.engine.planning.plan import Plan
from warpcount.ir.forms import Control, Form
from warpcount.ir.recipes import Recipe, plain_recipe
from warpcount.ir.routines import Action
from warpcount.isa.decoder import RegisterName, Step, guard_of
from warpcount.isa.syntax import Constant
from warpcount.native.layout.code import ALL_LANES, INSTRUCTION_BYTES
from warpcount.native.layout.memory import Steering

_MAX_CODE_ADDRESS = 1 << 30
_HOST_ARGUMENTS: list[RegisterName] = [("R", number) for number in range(4, 16)]


@cache
def _recipe(make: Callable[..., Recipe], *args: Any) -> Recipe:
    return make(*args)


def _refusing_recipe(form: Form) -> Recipe:
    return Recipe(control=Control(Action.REFUSE, form.guard, form.guard))


class Linked(NamedTuple):
    """It holds no address of this process."""

    ops: RelocatableOps
    rows: dict[RegisterName, int]
    counters: NDArray[np.intp]
    """For each instruction, the op that counts its executions and their lanes."""
    guards: dict[int, int]
    """By instruction, the op that counts the lanes that were predicated on."""
    event_ops: dict[int, list[int]]
    """By instruction, the ops whose counters are the observer's."""
    wait_ends: list[int]
    """The ops that lanes come to as they leave a polling loop."""
    function_ops: dict[str, int]
    # As in the native record `Code`.
    steering: NDArray[np.uint8]
    addresses: NDArray[np.uint64]
    entries: NDArray[np.int32]
    writers: NDArray[np.uint8]
    initial_taints: NDArray[np.uint32]


class Linker:
    def __init__(self, plan: Plan, calls_host: bool) -> None:
        self.plan = plan
        self._dependences = dependences = plan.dependences
        self._instructions = instructions = dependences.code.instructions
        self.rows = number_registers(plan, _HOST_ARGUMENTS if calls_host else ())
        self.op_list = OpList(plan, self.rows)
        self._jumps: list[tuple[int, int]] = []
        self._op_at: dict[int, int] = {}
        self._uncounted = 0
        self.unguarded: dict[int, int] = {}
        """The step of each op that always runs in all the active lanes."""
        self.counters = np.zeros(len(instructions), np.intp)
        self.guards: dict[int, int] = {}
        self.event_ops: dict[int, list[int]] = defaultdict(list)
        self.wait_ends: list[int] = []
        self._link()

    def linked(self) -> Linked:
        plan = self.plan
        return Linked(
            self.op_list.relocatable(),
            self.rows,
            self.counters,
            self.guards,
            self.event_ops,
            self.wait_ends,
            {name: self._op_at.get(start, -1) for name, start in plan.code.functions.items()},
            self._steering_table(),
            np.array([instruction.address % 2**64 for instruction in self._instructions], np.uint64),
            self._entry_table(),
            writer_numbers(plan.slicer),
            np.array([plan.unset_registers.get(register, 0) for register in self.rows], np.uint32),
        )

    def before_all(self) -> None:
        """Lets a subclass put ops where each warp begins."""

    def before_block(self, block: Block) -> None:
        """The same at the start of a basic block."""

    def before_step(self, index: int, step: Step) -> None:
        """The same before a step."""

    def _link(self) -> None:
        flow, drafts, index = self._dependences.flow, self.op_list.drafts, 0
        self.before_all()
        for site, instruction in enumerate(self._instructions):
            if flow.block_of[site].sites.start == site:
                if self._uncounted < site:
                    self._end_run(self.op_list.add(Action.COUNT_BLOCK, site - 1), site - 1)
                self._op_at[instruction.address] = len(drafts)
                self.before_block(flow.block_of[site])
                self._add_wait_ops(flow.block_of[site])
            for step in self._dependences.unfolded(site, index):
                self._add_step(index, site, step)
                index += 1
        last = len(self._instructions) - 1
        self._end_run(self.op_list.add(Action.COUNT_BLOCK, last), last)
        self._add_wild_jump(last, self._instructions[last].address + INSTRUCTION_BYTES)
        for op, address in self._jumps:
            if address not in self._op_at:
                self._op_at[address] = self._add_wild_jump(drafts[op].site, address)
            drafts[op].target = self._op_at[address] - op

    def _add_wait_ops(self, block: Block) -> None:
        waits = self.plan.waits
        if block in waits.loop_ends:
            self.wait_ends.append(self.op_list.add(Action.END_WAIT, block.sites.start))
        if loop := waits.loop_at.get(block):
            follows_try = waits.follows_try(loop)
            yields_anyway = not follows_try and any(self._instructions[site].text == "YIELD" for site in block.sites)
            slots = [loop.may_time_out, follows_try, yields_anyway]
            self.op_list.add(Action.BEGIN_TRY, block.sites.start, slots)

    def _steering_table(self) -> NDArray[np.uint8]:
        table, sites = np.zeros(len(self._instructions), np.uint8), self.plan.waits.steering_work
        table[list(sites.by_memory)] = Steering.WORK_BY_MEMORY
        table[list(sites.direct)] = Steering.WORK
        return table

    def _add_wild_jump(self, site: int, address: int) -> int:
        return self.op_list.add(Action.WILD_JUMP, site, (address & 0xFFFFFFFF, address >> 32 & 0xFFFFFFFF))

    def _add_step(self, index: int, site: int, step: Step) -> None:
        plan, folded = self.plan, self._dependences.steps[index]
        self.before_step(index, step)
        if index in plan.interests:
            self._add_events(index, site, folded)
        if plan.signature.execute and plan.unknowns.refusal(index):
            self._end_run(self.op_list.add(_recipe(_refusing_recipe, folded.form), site, folded.fillings), site)
        elif folded.form.control:
            op = self.guards[site] = self._add_body(index, site, folded)
            self._end_run(op, site)
            if step.target is not None:
                self._jumps.append((op, step.target))
        elif index in plan.tracked:
            self._add_guard(index, site, has_body=False)
            self._add_body(index, site, folded)
        elif guard_of(self._instructions[site]) != (None, True):
            has_body = index in plan.running and bool(step.form.writes or step.form.effects)
            self._add_guard(index, site, has_body)
            if has_body:
                self._add_body(index, site, step)
        for write in folded.form.writes if plan.shows_values else ():
            self.op_list.add(Action.EMIT_WRITE, site, [folded.register(write.target)])

    def _add_body(self, index: int, site: int, step: Step) -> int:
        step = self.plan.part_that_runs(index, step)
        if index in self.plan.tracked:
            return self._add_tracked(tracked_recipe, site, step)
        op = self.op_list.add(_recipe(plain_recipe, step.form), site, step.fillings)
        if not self._instructions[site].guard:
            self.unguarded[op] = index
        return op

    def _add_tracked(self, make: Callable[[Form, tuple[int, ...]], Recipe], site: int, step: Step) -> int:
        """The taints of constants that are not known take slots of their own."""
        constants = {at: filling for at, filling in enumerate(step.fillings) if isinstance(filling, Constant)}
        taints = {at: taint for at, read in constants.items() if (taint := self.plan.unknowns.taint_of(read, site))}
        return self.op_list.add(_recipe(make, step.form, tuple(taints)), site, [*step.fillings, *taints.values()])

    def _add_guard(self, index: int, site: int, has_body: bool) -> None:
        predicate, negated = guard_of(self._instructions[site])
        if predicate and predicate in self.rows and (has_body or index not in self.plan.unknown_guards):
            op = self.op_list.add(Action.APPLY_GUARD, site, (predicate, ALL_LANES * negated), 1 + has_body)
            self.guards.setdefault(site, op)

    def _add_events(self, index: int, site: int, step: Step) -> None:
        ops, interest = self.event_ops[site], self.plan.interests[index]
        if Interest.INSTRUCTION in interest:
            is_taken_to_hold = index in self.plan.assumed_guards
            predicate, negated = (None, False) if is_taken_to_hold else guard_of(self._dependences.as_executed(site))
            slots = (predicate or 0, ALL_LANES * negated, int(predicate in self.rows))
            ops.append(self.op_list.add(Action.EMIT_INSTRUCTION, site, slots))
        if Interest.ACCESSES in interest and self.plan.shows_values:
            ops.append(self._add_tracked(accesses_recipe, site, step))
        elif Interest.ACCESSES in interest:
            ops.append(self.op_list.add(_recipe(accesses_recipe, step.form, None), site, step.fillings))

    def _end_run(self, op: int, site: int) -> None:
        """The op counts every instruction since the last that did."""
        self.op_list.drafts[op].length = site + 1 - self._uncounted
        self.counters[self._uncounted : site + 1] = op
        self._uncounted = site + 1

    def _entry_table(self) -> NDArray[np.int32]:
        starts = [a for a in self._op_at if a in self._dependences.flow.site_at and 0 <= a < _MAX_CODE_ADDRESS]
        entries = np.full(max(starts, default=0) // INSTRUCTION_BYTES + 1, -1, np.int32)
        entries[[address // INSTRUCTION_BYTES for address in starts]] = [self._op_at[address] for address in starts]
        return entries
