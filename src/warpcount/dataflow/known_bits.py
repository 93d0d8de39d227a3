"""The bits of a register that are the same whenever an instruction runs, as far as the code alone shows."""

from functools import reduce
from typing import NamedTuple

from warpcount.dataflow.dependence import Computed, Dependences, Merged
from warpcount.ir.operations import Bits, CrossLane, Integer, Number, Register, Select, SlotWord
from warpcount.ir.values import U32

_DEEPEST = 64


class Known(NamedTuple):
    """Masks of the bits that are surely set, and surely clear."""

    ones: int = 0
    zeros: int = 0

    @classmethod
    def of(cls, number: int) -> "Known":
        return cls(number & U32.ones, ~number & U32.ones)

    def has(self, mask: int) -> bool:
        return (self.ones | self.zeros) & mask == mask

    def either(self, other: "Known") -> "Known":
        return Known(self.ones & other.ones, self.zeros & other.zeros)


class KnownBits:
    def __init__(self, dependences: Dependences) -> None:
        self._dependences = dependences
        self._found: dict[Computed | Merged, Known] = {}

    def of(self, node: Computed | Merged, depth: int = 0) -> Known:
        if node not in self._found and depth < _DEEPEST:
            self._found[node] = Known()  # for a value that a loop computes from itself
            self._found[node] = self._merge(node, depth) if isinstance(node, Merged) else self._compute(node, depth)
        return self._found.get(node, Known())

    def _merge(self, node: Merged, depth: int) -> Known:
        writes = [self.of(each, depth + 1) for each in self._dependences.writes_behind(node)]
        return reduce(Known.either, writes) if writes else Known()

    def _compute(self, node: Computed, depth: int) -> Known:
        step, value = node.step, node.value

        def argument(index: int) -> Known:
            return self.of(Computed(step, value.args[index]), depth + 1)

        match value.op if value.type.bits == U32.bits else None:
            case Number(bits):
                return Known.of(bits)
            case SlotWord(slot) if isinstance(filling := self._dependences.steps[step].fillings[slot], int):
                return Known.of(filling)
            case Register():
                return self.of(self._dependences.origin(step, value), depth + 1)
            case Bits.VIEW | CrossLane.FIRST:
                return argument(0)
            case Select():
                return argument(1).either(argument(2))
            case Integer() as operation if len(value.args) == 2:
                return _combine(operation, argument(0), argument(1))
        return Known()


def _combine(operation: Integer, a: Known, b: Known) -> Known:
    are_numbers = a.has(U32.ones) and b.has(U32.ones)
    match operation:
        case Integer.AND:
            return Known(a.ones & b.ones, a.zeros | b.zeros)
        case Integer.OR:
            return Known(a.ones | b.ones, a.zeros & b.zeros)
        case Integer.XOR:
            return Known(a.ones & b.zeros | a.zeros & b.ones, a.ones & b.ones | a.zeros & b.zeros)
        case Integer.SHIFT_LEFT if b.has(U32.ones) and b.ones < U32.bits:
            return Known(a.ones << b.ones & U32.ones, ~(~a.zeros << b.ones) & U32.ones)
        case Integer.ADD if are_numbers:
            return Known.of(a.ones + b.ones)
        case Integer.MULTIPLY if are_numbers:
            return Known.of(a.ones * b.ones)
    return Known()
