"""Which values rest on which, through registers. Reads and writes come from the opcodes' own graphs."""

import copy
from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping
from functools import cache, cached_property
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from warpcount.code.model import Instruction, KernelCode
from warpcount.dataflow.flow import Block, FlowGraph, reachable
from warpcount.dataflow.spills import spill_registers
from warpcount.gpus.architectures import Architecture
from warpcount.ir.forms import Form
from warpcount.ir.operations import (
    Clobber,
    CrossLane,
    Fetch,
    Load,
    Mark,
    MatrixProduct,
    Permute,
    Register,
    Select,
    Service,
    SlotWord,
)
from warpcount.ir.spaces import Space
from warpcount.ir.values import BOOL, Value, in_order
from warpcount.isa.decoder import RegisterName, Step, decode, decode_all, decode_spill, guard_of

_STEP = attrgetter("step")


class Computed(Struct, frozen=True, gc=False):
    """A value of one step's form."""

    step: int
    value: Value


class Merged(Struct, frozen=True, gc=False):
    """What a register holds as a block begins."""

    block: Block
    register: RegisterName


class Inputs(NamedTuple):
    """What a value rests on, within its instruction."""

    registers: list[Value]
    slots: list[int]
    reads: list[Value]
    """Loads, fetches, and services that read a space."""
    marks: frozenset[Mark]


@cache
def inputs_of(value: Value) -> Inputs:
    registers, slots, reads, marks = [], [], [], set()
    for part in in_order([value]):
        match part.op:
            case Register():
                registers.append(part)
            case SlotWord(slot):
                slots.append(slot)
            case Load() | Fetch() | Service(reads=Space()):
                reads.append(part)
            case Mark():
                marks.add(part.op)
            case Clobber():
                marks.add(Mark.UNMODELLED)
    return Inputs(registers, slots, reads, frozenset(marks))


@cache
def _reads_only_guarded_lanes(form: Form) -> bool:
    return not any(
        v.op is CrossLane.SHUFFLE or isinstance(v.op, Permute | MatrixProduct | Service) for v in form.values
    )


def profiler_ignores_guard(one: Instruction) -> bool:
    """Under `@!P0`, Nsight Compute 2025.3 counts the addresses of lanes that skip a copy that bypasses L1."""
    return one.guard == "!P0" and "BYPASS" in one.modifiers and "ZFILL" not in one.modifiers


def _guarded_value(form: Form, written: Value) -> Value | None:
    """What a guarded write puts in the lanes where the guard holds, or None."""
    return written.args[1] if isinstance(written.op, Select) and written.args[0] is form.guard else None


class Dependences:
    """Guards are folded into these steps, so that a guarded write rests on the guard and the old value."""

    def __init__(self, code: KernelCode, arch: Architecture, keeps_spills: bool = False) -> None:
        """Unless it `keeps_spills` in memory, they become moves between registers."""
        self.code, self.arch = code, arch
        self.flow = FlowGraph(code)
        self.assumed: Mapping[int, bool] = {}
        """The branches that are taken to go one way whatever their conditions, with whether that is to the target."""
        self._unreached: set[Block] = set()
        self._predecessors: Mapping[Block, list[Block]] = self.flow.sources
        decoded = decode_all(code.instructions, arch)
        self.spills = {} if keeps_spills else spill_registers(code, arch, self.flow, decoded)
        self.steps: list[Step] = []
        self.sites: list[int] = []
        """The instruction of each step."""
        self._writers: dict[Block, dict[RegisterName, list[Computed]]] = {}
        self._clobbers: dict[tuple[Block, ...], set[RegisterName]] = {}
        self._origins: dict[tuple[int, Value], Computed | Merged] = {}
        self._sources: dict[Computed | Merged, list[Computed | Merged]] = {}
        for site, steps in enumerate(decoded):
            writers = self._writers.setdefault(self.flow.block_of[site], {})
            for step in self.decode(site, fold_guard=True) if site in self.spills else steps:
                for write in step.form.writes:
                    writers.setdefault(step.register(write.target), []).append(Computed(len(self.steps), write.value))
                self.steps.append(step)
                self.sites.append(site)

    def assuming(self, ways: Mapping[int, bool]) -> "Dependences":
        """Steps keep their numbers. These branches lose their conditions, and the code that they shun does nothing."""
        flow, other = self.flow, copy.copy(self)
        branches = {flow.block_of[site]: way for site, way in ways.items() if site == flow.block_of[site].sites[-1]}
        shunned = {(branch, branch.successors[is_taken]) for branch, is_taken in branches.items()}
        other._unreached = unreached = flow.reached(set()) - flow.reached(shunned)
        for call in (block for block in unreached if block.callees):
            shunned.update((back, after) for after in call.successors for back in flow.returns_from)
        other._predecessors = {
            block: [source for source in sources if source not in unreached and (source, block) not in shunned]
            for block, sources in flow.sources.items()
        }
        other.assumed = {site: way for site, way in ways.items() if flow.block_of[site] not in unreached}
        other._origins, other._sources = {}, {}
        (idle,) = decode(Instruction(0, "NOP"), self.arch)
        other.steps = [
            idle if flow.block_of[site] in unreached else step
            for site, step in zip(self.sites, self.steps, strict=True)
        ]
        for site in other.assumed:
            (other.steps[bisect_left(self.sites, site)],) = other.decode(site, fold_guard=True)
        return other

    def as_executed(self, site: int) -> Instruction:
        instruction = self.code.instructions[site]
        if site in self.assumed:
            return replace(instruction, guard="" if self.assumed[site] else "!PT", operands=instruction.operands[-1:])
        return instruction

    def decode(self, site: int, fold_guard: bool = False) -> list[Step]:
        instruction = self.as_executed(site)
        if site in self.spills:
            return [decode_spill(instruction, *self.spills[site], fold_guard)]
        return decode(instruction, self.arch, fold_guard)

    def unfolded(self, site: int, first_step: int) -> list[Step]:
        """An instruction's steps without its guard."""
        if self.code.instructions[site].guard and self.flow.block_of[site] not in self._unreached:
            return self.decode(site)
        return self.steps[first_step : bisect_right(self.sites, site, first_step)]

    def sources(self, node: Computed | Merged) -> list[Computed | Merged]:
        found = self._sources.get(node)
        if found is None:
            if isinstance(node, Merged):
                before = (block for block in self._predecessors[node.block] if self._can_bring(block, node))
                found = [self._holder(block, node.register, len(self.steps)) for block in before]
            else:
                found = [self.origin(node.step, read) for read in inputs_of(node.value).registers]
                if node.step in self._twins:
                    found += [Computed(twin, node.value) for twin in self._twins[node.step]]
            self._sources[node] = found
        return found

    def _can_bring(self, source: Block, node: Merged) -> bool:
        """After a call, what the callee writes comes from its return, and all else from this caller alone."""
        if callees := self.flow.returns_from.get(source):
            return node.register in self._written_by(callees)
        if node.block.sites and len(source.callees) == 1 and self.flow.always_calls(source):
            return node.register not in self._written_by(source.callees)
        return True

    def _written_by(self, callees: tuple[Block, ...]) -> set[RegisterName]:
        if callees not in self._clobbers:
            body = reachable(callees, lambda block: [*block.successors, *block.callees])
            self._clobbers[callees] = {register for block in body for register in self._writers[block]}
        return self._clobbers[callees]

    def writes_behind(self, node: Merged) -> list[Computed]:
        """Those whose values the register can hold."""
        start: list[Computed | Merged] = [node]
        earlier = reachable(start, lambda each: self.sources(each) if isinstance(each, Merged) else ())
        return [each for each in earlier if isinstance(each, Computed)]

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """Lanes that meet from several collectives all run one of the bodies, so each step rests on the next alike."""
        alike: dict[tuple[str, Form], list[int]] = {}
        is_inside = False
        for index, site in enumerate(self.sites):
            instruction = self.code.instructions[site]
            if instruction.opcode in ("WARPSYNC", "ENDCOLLECTIVE"):
                is_inside = ".COLLECTIVE" in instruction.text
            elif is_inside:
                alike.setdefault((instruction.text, self.steps[index].form), []).append(index)
        return {step: [ring[at - 1]] for ring in alike.values() if len(ring) > 1 for at, step in enumerate(ring)}

    def origin(self, step: int, register: Value) -> Computed | Merged:
        """What the step finds in a register that it reads."""
        found = self._origins.get((step, register))
        if found is None:
            found = self._holder(self.flow.block_of[self.sites[step]], self.steps[step].register(register), step)
            if register.type is not BOOL:
                found = self.under_guard(step, register, found)
            self._origins[step, register] = found
        return found

    def under_guard(self, step: int, register: Value, holder: Computed | Merged) -> Computed | Merged:
        """The holder's new value alone, if their guards hide the old one from the step."""
        form, instruction = self.steps[step].form, self.code.instructions[self.sites[step]]
        if not instruction.guard or isinstance(holder, Merged) or not _reads_only_guarded_lanes(form):
            return holder
        if profiler_ignores_guard(instruction):
            return holder
        new = _guarded_value(self.steps[holder.step].form, holder.value)
        mine, theirs = self.guard_origin(step), self.guard_origin(holder.step)
        if new is None or mine is None or theirs is None or len({mine[0], theirs[0]}) > 1:  # == would build a Value
            return holder
        # An operand matters where the guard holds, and the destination's old value where it does not.
        is_old_value = any(register is write.target for write in form.writes)
        return Computed(holder.step, new) if (mine[1] == theirs[1]) != is_old_value else holder

    def is_among(self, step: int, output: Value, nodes: Container[object]) -> bool:
        """Whether a write or effect is, in all lanes or in those where its guard holds."""
        new = _guarded_value(self.steps[step].form, output)
        return Computed(step, output) in nodes or (new is not None and Computed(step, new) in nodes)

    def guard_origin(self, step: int) -> tuple[Computed | Merged, bool] | None:
        """The predicate's value, and whether it is negated."""
        predicate, negated = guard_of(self.code.instructions[self.sites[step]])
        return (self._holder(self.flow.block_of[self.sites[step]], predicate, step), negated) if predicate else None

    def _holder(self, block: Block, register: RegisterName, before: int) -> Computed | Merged:
        writers = self._writers[block].get(register) if block.sites else None
        if writers is None or writers[0].step >= before:
            return Merged(block, register)
        return writers[bisect_left(writers, before, key=_STEP) - 1]
