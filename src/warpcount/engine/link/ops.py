"""Collects ops, and fills their slots with registers' offsets, immediates, addresses and constants."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.engine.compile.handlers import handler_symbol
from warpcount.engine.inputs.image import ModuleImage
from warpcount.engine.planning.plan import Plan
from warpcount.errors import InputError
from warpcount.ir.operations import TableSlot
from warpcount.ir.recipes import Recipe
from warpcount.ir.routines import Action
from warpcount.isa import machine
from warpcount.isa.decoder import Filling, RegisterName
from warpcount.isa.registry import definitions
from warpcount.isa.syntax import Constant, Symbol
from warpcount.native.layout.code import MAX_ROWS, ROW, SLOTS, Op
from warpcount.native.layout.declare import offset_of

OP: np.dtype[Any] = np.dtype(Op)
_SLOTS_OFFSET = offset_of(Op, "slots")
_FILLED_LATER = (Constant, Symbol, TableSlot)


@dataclass(slots=True)
class Draft:
    """An op's fields that the linker sets."""

    handler: int
    """An index in the list of handlers."""
    site: int
    slots: list[int]
    target: int = 0
    length: int = 0


class RelocatableOps(NamedTuple):
    fields: dict[str, NDArray[Any]]
    """Those of the drafts."""
    handlers: list[Action | str]
    """A string is a compiled handler's symbol."""
    addresses: list[tuple[int, Symbol | TableSlot]]
    """Which words of the array hold part of an address, and of what."""
    constants: dict[int, NDArray[np.intp]]
    """By bank, two rows: which words of the array each launch must fill, and from which offsets."""


def relocated_ops(ops: RelocatableOps, handlers: list[int], module: ModuleImage) -> NDArray[np.void]:
    array = np.zeros(len(ops.fields["site"]), OP)
    for name, column in ops.fields.items():
        array[name] = column
    array["handler"] = np.array(handlers, np.uint64)[array["handler"]]
    words = array.view(np.uint32)
    for word, target in ops.addresses:
        if isinstance(target, Symbol):
            words[word] = module.address_of(target.name) + target.addend >> target.shift & 0xFFFFFFFF
        else:
            words[word] = _table(target.table)[1][target.word]
    return array


@cache
def _table(name: str) -> tuple[NDArray[np.uint64], tuple[int, int, int]]:
    definitions()  # the opcodes declare their tables
    contents = np.frombuffer(machine.TABLES[name](), np.uint64)
    return contents, (contents.ctypes.data & 0xFFFFFFFF, contents.ctypes.data >> 32, contents.size - 1)


def number_registers(plan: Plan, also: Iterable[RegisterName]) -> dict[RegisterName, int]:
    """Each that is used gets a row. Neighbours stay neighbours, so a run of them needs one slot."""
    used = set(also)
    computed = plan.running | plan.interests.keys()
    for step, is_computed in {(step, index in computed) for index, step in enumerate(plan.dependences.steps)}:
        for value in step.form.registers if is_computed else step.form.guard_registers:
            file, name = step.register(value)
            used.add((file, name))
            if isinstance(name, int):
                used.update((file, name - back - 1) for back in range(value.register.word))
    if len(used) > MAX_ROWS:
        raise InputError("The code is damaged: it names more registers than a GPU has. Build or copy it again.")
    return {register: row for row, register in enumerate(sorted(used))}


class OpList:
    def __init__(self, plan: Plan, rows: dict[RegisterName, int]) -> None:
        self._plan, self._rows = plan, rows
        self.drafts: list[Draft] = []
        self.recipes: dict[str, Recipe] = {}
        """By symbol."""
        self._handlers: dict[Action | Recipe, int] = {}
        self._addresses: list[tuple[int, Symbol | TableSlot]] = []
        self._constants: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def add(self, handler: Action | Recipe, site: int, fillings: Iterable[Filling] = (), target: int = 0) -> int:
        """Gives the op's index."""
        slots = [self._word(position, filling) for position, filling in enumerate(fillings)]
        if len(slots) > SLOTS:
            raise InputError(f"{self._plan.code.instructions[site].place} has too many operands. Copy the code again.")
        if handler not in self._handlers:
            self._handlers[handler] = len(self._handlers)
            if isinstance(handler, Recipe):
                self.recipes[handler_symbol(handler)] = handler
        self.drafts.append(Draft(self._handlers[handler], site, slots + [0] * (SLOTS - len(slots)), target))
        return len(self.drafts) - 1

    def relocatable(self) -> RelocatableOps:
        return RelocatableOps(
            {name: np.array(list(map(attrgetter(name), self.drafts)), OP[name].base) for name in Draft.__slots__},
            [handler if isinstance(handler, Action) else handler_symbol(handler) for handler in self._handlers],
            self._addresses,
            {bank: np.array(pairs, np.intp).T for bank, pairs in self._constants.items()},
        )

    def _word(self, position: int, filling: Filling) -> int:
        if isinstance(filling, int):
            return filling
        if not isinstance(filling, _FILLED_LATER):
            return ROW * self._rows.get(filling, 0)
        word = (len(self.drafts) * OP.itemsize + _SLOTS_OFFSET) // 4 + position
        if not isinstance(filling, Constant):
            self._addresses.append((word, filling))
        elif not self._plan.unknowns.is_missing(filling):
            self._constants[filling.bank].append((word, filling.offset))
        return 0
