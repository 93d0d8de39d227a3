"""Evaluates a condition for ordinary numbers. That gives an answer only if it just looks for extreme ones."""

import operator
import struct
from collections.abc import Callable

from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed, Dependences, Merged, inputs_of
from warpcount.dataflow.known_bits import KnownBits
from warpcount.ir.operations import Compare, Integer, Number, Register, RegisterSlot, SlotWord, WordSlot
from warpcount.ir.values import BOOL, U32, Value
from warpcount.isa.syntax import Constant

_ORDINARY_REAL = 2.0
_ORDINARY_BITS = 0x40000000
"""Those of that number as a float, and its high word as a double."""
_ORDINARY_EXPONENT, _LAST_EXPONENTS = 128, (0xFD, 0xFE)
_EDGES_IN_BITS = {0x7EFFFFFF, 0x7F000000, 0x7F7FFFFF, 0x7F800000, 0x7FEFFFFE, 0x7FEFFFFF, 0x7FF00000}
"""What the bits of a float or double are compared with to find infinities, NaNs and subnormals."""
_TINY, _HUGE = 1e-36, 1e38
_LIMITS_OF_FUNCTIONS = {105615.0, 2.0**31, 4.1917929649353027}
"""Where sinf, sin and exp give up their short ways. The last is a double's high word, read as a float."""

_FORMATS = {"ISETP": "<I", "FSETP": "<f", "DSETP": "<d"}
_TESTS: dict[Compare, Callable[[float, float], bool]] = {
    Compare.LESS: operator.lt,
    Compare.AT_MOST: operator.le,
    Compare.EQUAL: operator.eq,
}
_DEEPEST = 32


class RangeChecks:
    def __init__(self, dependences: Dependences) -> None:
        self._dependences, self._bits = dependences, KnownBits(dependences)
        self._found: dict[tuple[Computed | Merged, bool], bool | None] = {}

    def usually_holds(self, condition: Computed | Merged, of_divider: bool, depth: int = 0) -> bool | None:
        """None if ordinary numbers go both ways. In a check `of_divider`, any large integer is the edge of a range."""
        key = condition, of_divider
        if key not in self._found and depth < _DEEPEST:
            self._found[key] = None  # for a predicate that a loop computes from itself
            self._found[key] = self._evaluate(condition, of_divider, depth + 1)
        return self._found.get(key)

    def _evaluate(self, node: Computed | Merged, of_divider: bool, depth: int) -> bool | None:
        if isinstance(node, Merged):
            writes = self._dependences.writes_behind(node)
            return self.usually_holds(writes[0], of_divider, depth) if len(writes) == 1 else None
        if self._instruction_of(node.step).opcode == "FCHK":
            return False
        match node.value.op:
            case Number(bits):
                return bool(bits)
            case Register():
                return self.usually_holds(self._dependences.origin(node.step, node.value), of_divider, depth)
            case Compare() as test if sides := self._sides(node, of_divider):
                return _TESTS[test](*sides)
            case Integer.AND | Integer.OR | Integer.XOR as logic if node.value.type is BOOL:
                a, b = (self.usually_holds(Computed(node.step, arg), of_divider, depth) for arg in node.value.args)
                if logic is Integer.XOR:
                    return None if a is None or b is None else a != b
                decisive = logic is Integer.OR
                return decisive if decisive in (a, b) else None if None in (a, b) else a
        return None

    def _sides(self, test: Computed, of_divider: bool) -> tuple[float, float] | None:
        """What a comparison with a constant compares, with an ordinary number for the other side."""
        instruction = self._instruction_of(test.step)
        opcode = instruction.opcode.removeprefix("U")
        if opcode not in _FORMATS or "EX" in instruction.modifiers:
            return None
        left, right = (self._constant(test.step, side, _FORMATS[opcode]) for side in test.value.args)
        if opcode != "ISETP" and test.value.args[0] is test.value.args[1]:  # a test for NaN
            return (_ORDINARY_REAL, _ORDINARY_REAL) if left is None else (left, left)
        edge = right if left is None else left if right is None else None
        if edge is None:
            return None
        ordinary = _ordinary_integer(edge, of_divider) if opcode == "ISETP" else self._ordinary_real(edge, test)
        return None if ordinary is None else (ordinary, edge) if left is None else (edge, ordinary)

    def _ordinary_real(self, edge: float, test: Computed) -> float | None:
        is_extreme = 0 < abs(edge) < _TINY or abs(edge) > _HUGE or edge in _LIMITS_OF_FUNCTIONS
        is_special = test.value.op is Compare.EQUAL and edge in (0, 1) and self._is_near_test_for_nan(test.step)
        return _ORDINARY_REAL if is_extreme or is_special else None

    def _is_near_test_for_nan(self, step: int) -> bool:
        """Of the same register, or for infinity: `pow` sets 0 and 1 aside together with those."""
        own, instructions = self._instruction_of(step), self._dependences.code.instructions
        block = self._dependences.flow.block_of[self._dependences.sites[step]]
        nearby = (instructions[site] for each in (block, *block.successors) for site in each.sites)
        tests = (
            one for one in nearby if one.opcode == own.opcode and {"+INF", "NAN"} & {*one.operands, *one.modifiers}
        )
        return _tested_by(own) in map(_tested_by, tests)

    def _constant(self, step: int, side: Value, layout: str) -> float | None:
        """The number in one operand, if the code alone shows it."""
        if isinstance(side.op, Number):
            return None if side.op.bits else 0
        inputs, slots = inputs_of(side), self._dependences.steps[step].form.slots
        words, operand = {}, None
        for number in inputs.slots:
            if isinstance(slot := slots[number], WordSlot):
                words[slot.word], operand = self._word(step, Value(SlotWord(number), U32)), slot.operand
        for read in inputs.registers:
            if isinstance(slot := slots[read.register.slot], RegisterSlot):
                words[read.register.word], operand = self._word(step, read), slot.operand
        if None in words.values():
            return None
        value: float = struct.unpack_from(layout, struct.pack("<II", words.get(0, 0), words.get(1, 0)))[0]
        text = "" if operand is None else self._instruction_of(step).operands[operand]
        return -value if text.startswith(("-R", "-U", "-c", "-|")) else value

    def _word(self, step: int, value: Value) -> int | None:
        filling = self._dependences.steps[step].fillings[value.op.slot] if isinstance(value.op, SlotWord) else None
        if isinstance(filling, Constant) and (literals := self._dependences.code.banks.get(filling.bank)):
            return int.from_bytes(literals.data[filling.offset : filling.offset + 4], "little")
        known = self._bits.of(Computed(step, value))
        return known.ones if known.has(U32.ones) else None

    def _instruction_of(self, step: int) -> Instruction:
        return self._dependences.code.instructions[self._dependences.sites[step]]


def _ordinary_integer(edge: float, of_divider: bool) -> int | None:
    if of_divider and edge in _LAST_EXPONENTS:
        return _ORDINARY_EXPONENT
    return _ORDINARY_BITS if edge in _EDGES_IN_BITS or (of_divider and 1 << 24 <= edge < 1 << 31) else None


def _tested_by(comparison: Instruction) -> str:
    return comparison.operands[2].replace(".reuse", "").strip("-|")
