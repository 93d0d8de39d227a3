"""One graph for a run of ops, in which each reads the values that the earlier ones wrote, and not their registers."""

import ctypes
from enum import Enum, auto
from operator import is_
from typing import NamedTuple

from warpcount.ir.forms import Write
from warpcount.ir.operations import (
    Bits,
    Compare,
    Ieee,
    Integer,
    Load,
    Number,
    Operation,
    Real,
    Register,
    Select,
    SlotWord,
)
from warpcount.ir.recipes import Recipe
from warpcount.ir.values import BOOL, F32, U32, Type, Value
from warpcount.native.layout.code import ROW, Op
from warpcount.native.layout.declare import offset_of

_SIGN = 1 << 31
_INFINITY = 0x7F800000


class Stride(Enum):
    """From one lane's address to the next, within each chunk."""

    ANY = auto()
    ZERO = auto()
    SIZE = auto()


class Member(NamedTuple):
    recipe: Recipe
    slots: tuple[int | None, ...]
    """Registers and immediates. None for those that differ between launches, which are read from the op."""
    likely_uniform: tuple[Register, ...] = ()
    """Those of its registers that addresses rest on, and that should hold one number in all lanes."""
    stride: Stride = Stride.ANY
    """What its load is expected to have."""
    unread: tuple[Register, ...] = ()
    """Those that it writes, and that nothing reads after the run."""


def suits_scalars(op: Operation) -> bool:
    return op == Select() or (isinstance(op, Integer | Compare | Bits) and op is not Bits.LOOKUP)


class Composition:
    """Its registers' slots are their offsets in a warp's, and its words' slots are their offsets from the first op."""

    def __init__(self, members: tuple[Member, ...]) -> None:
        self.values: list[Value] = []
        """In the order of the ops, with each once."""
        self.uniform: set[Value] = set()
        self.assumed: list[Value] = []
        """The registers that are among those only if a check says so."""
        self.loads: dict[Value, tuple[int, Stride]] = {}
        """Each with the offset of its op."""
        self.writes: dict[int, Write] = {}
        """The last to each register that is read later, by its offset."""
        self.registers: dict[int, Value] = {}
        """What those that it reads hold as it begins."""
        self._unread: set[int] = set()
        self._made: dict[tuple[object, ...], Value] = {}
        for index, member in enumerate(members):
            self._add(member, index * ctypes.sizeof(Op))
        self.writes = {row: write for row, write in self.writes.items() if row not in self._unread}

    def split(self, value: Value) -> tuple[Value, Value | None]:
        """As a part that differs between lanes, and a uniform one that is added to it."""
        is_sum = value.op is Integer.ADD and value.type is U32 and value not in self.uniform
        return (value.args[0], value.args[1]) if is_sum and value.args[1] in self.uniform else (value, None)

    def loads_beside(self, load: Value) -> dict[Value, int]:
        """Those like it that add an aligned immediate to the same address, each with that."""
        alike = (
            other
            for other, (_, stride) in self.loads.items()
            if (other.op, stride) == (load.op, self.loads[load][1]) and all(map(is_, other.args[1:3], load.args[1:3]))
        )
        offsets = {other: number.bits for other in alike if isinstance(number := other.args[3].op, Number)}
        return {other: (bits ^ _SIGN) - _SIGN for other, bits in offsets.items() if not bits % load.access.size}

    def _add(self, member: Member, op: int) -> None:
        recipe, own = member.recipe.coalesced or member.recipe, dict[Value, Value]()
        for value in recipe.values:
            args = tuple(own[arg] for arg in value.args)
            match value.op:
                case Register():
                    own[value] = self._read(member, value)
                case SlotWord(slot) if (word := member.slots[slot]) is not None:
                    own[value] = self._make(Number(word), U32)
                case SlotWord(slot):
                    own[value] = self._make(SlotWord(op + offset_of(Op, "slots") + 4 * slot), U32)
                case Load():
                    own[value] = Value(value.op, value.type, args)
                    self.values.append(own[value])
                    self.loads[own[value]] = op, member.stride
                case _:
                    own[value] = self._simplified(value.op, value.type, args)
        for target, value, is_uniform in recipe.writes:
            row = _row(member, target)
            self.writes[row] = Write(Value(Register(row), target.type), own[value], is_uniform)
            if target.op in member.unread:
                self._unread.add(row)

    def _read(self, member: Member, register: Value) -> Value:
        row = _row(member, register)
        if row in self.writes:
            return self.writes[row].value
        if row not in self.registers:
            self.registers[row] = value = self._make(Register(row), register.type)
            if register.register.slot in member.recipe.uniform_slots:
                self.uniform.add(value)
            elif register.type is not BOOL and register.op in member.likely_uniform:
                self.uniform.add(value)
                self.assumed.append(value)
        return self.registers[row]

    def _simplified(self, op: Operation, type: Type, args: tuple[Value, ...]) -> Value:
        if op is Bits.VIEW and isinstance(args[0].op, Number) and not type.real:
            return self._make(args[0].op, type)
        if op is Bits.VIEW and args[0].op is Bits.VIEW:
            (inner,) = args[0].args
            return inner if inner.type is type else self._make(op, type, inner)
        if isinstance(op, Compare) or (isinstance(op, Real) and op.operation not in (Ieee.CONVERT, Ieee.WHOLE)):
            args = tuple(self._with_any_nan(arg) if arg.type is F32 else arg for arg in args)
        if op is Integer.ADD and type is U32 and (args[0] in self.uniform) != (args[1] in self.uniform):
            varying, step = reversed(args) if args[0] in self.uniform else args
            anchor, earlier = self.split(varying)
            args = anchor, step if earlier is None else self._make(op, type, earlier, step)
        return self._make(op, type, *args)

    def _with_any_nan(self, value: Value) -> Value:
        """For arithmetic, to which one NaN is like another. A chain of it then needs the GPU's NaN only at its end."""
        if _makes_nan_canonical(value):
            return value.args[2]
        changes_sign = (value.op is Integer.XOR and value.args[1].is_constant(_SIGN)) or (
            value.op is Integer.AND and value.args[1].is_constant(_SIGN - 1)
        )
        if changes_sign or value.op is Bits.VIEW:
            return self._simplified(value.op, value.type, (self._with_any_nan(value.args[0]), *value.args[1:]))
        return value

    def _make(self, op: Operation, type: Type, *args: Value) -> Value:
        key = (op, type, *map(id, args))
        if key not in self._made:
            self._made[key] = value = Value(op, type, args)
            self.values.append(value)
            if isinstance(op, Number | SlotWord) or (suits_scalars(op) and self.uniform.issuperset(args)):
                self.uniform.add(value)
        return self._made[key]


def _row(member: Member, register: Value) -> int:
    return (member.slots[register.register.slot] or 0) + ROW * register.register.word


def _makes_nan_canonical(value: Value) -> bool:
    if value.op != Select() or value.type is not F32:
        return False
    condition, nan, number = value.args
    if not isinstance(nan.op, Number) or nan.op.bits & ~_SIGN <= _INFINITY or condition.op is not Integer.XOR:
        return False
    test, negation = condition.args
    return negation.is_constant(1) and test.op is Compare.EQUAL and all(arg is number for arg in test.args)
