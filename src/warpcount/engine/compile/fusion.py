"""One native function for a hot run of ops. It has a handler's signature, and stands in for the first one's.

It first checks all the run's loads, and leaves to the ops' own handlers if one fails. Then it takes each chunk through
the whole run, and stores only what the registers hold at the end. What is the same in all lanes is computed once.
"""

import ctypes
from collections.abc import Iterable
from functools import cache
from itertools import product

from warpcount.engine.compile.coalescing import Coalescing, Pattern, is_wide
from warpcount.engine.compile.composition import Composition, Member, Stride, suits_scalars
from warpcount.engine.compile.handlers import PARAMETERS, Body, for_full_warp, handler_symbol, jump_past, jump_to_symbol
from warpcount.engine.compile.lanewise import Lanewise
from warpcount.engine.compile.text import FunctionText
from warpcount.engine.compile.vectors import Chunk, needs_whole_warp
from warpcount.ir.operations import Access, Compare, Context, Load, Number, Register, Result, Select, SlotWord
from warpcount.ir.recipes import Recipe
from warpcount.ir.spaces import Space
from warpcount.ir.values import BOOL, U32, Value
from warpcount.native.layout.code import Op
from warpcount.native.layout.declare import offset_of

_AT_ONCE = 2
"""Chunks. One alone would mostly wait for its last result, and more would not fit the host's registers."""
_OTHER_STRIDE = "other_stride"
"""Here the loads lose their windows, so that their handlers call the runtime, which notes their strides."""


@cache
def can_fuse(recipe: Recipe, width: int) -> bool:
    """Each lane must get by without the others, and write nothing but registers."""
    quick = for_full_warp(recipe, width, even_unmasked=True)
    return quick is not None and not any(
        value.op is Context.SITE or (needs_whole_warp(value) and not isinstance(value.op, Load))
        for value in quick.values
    )


def fused_module(members: tuple[Member, ...], symbol: str, width: int) -> str:
    declarations: set[str] = set()
    text, run = FunctionText(f"void @{symbol}{PARAMETERS} align 32", declarations), Composition(members)
    split, otherwise = text.new_label(), text.new_label()
    text.leave_if(text.value("icmp ne i32 %executing, -1"), otherwise if run.loads else split)
    for lanes in ["-1"] if run.loads else ["-1", "%executing"]:
        vectors = _Run(text, run, width, otherwise, lanes)
        vectors.write_work()
        vectors.op = vectors.pointer("%op", (len(members) - 1) * ctypes.sizeof(Op))
        jump_past(text, vectors)
        if lanes == "-1":
            text.flow_into(split)
    text.flow_into(_OTHER_STRIDE)
    for op, _ in run.loads.values():
        text.do(f"store i64 0, ptr {vectors.pointer('%op', op + offset_of(Op, 'window.span'))}")
    text.flow_into(otherwise)
    jump_to_symbol(text, handler_symbol(members[0].recipe), "%op", "%executing")
    return "\n".join([*sorted(declarations), str(text)])


class _Run(Coalescing):
    def __init__(self, text: FunctionText, run: Composition, width: int, otherwise: str, lanes: str) -> None:
        super().__init__(text, Recipe(), width, otherwise)
        self._run, self.executing, self._narrow = run, lanes, Lanewise(text, 1)
        self._scalars: dict[Value, str] = {}
        """The values that are the same in all lanes, as vectors of one."""
        self._patterns: dict[tuple[Value, Access, Stride], tuple[Pattern, Value]] = {}
        """By what differs between the lanes of an address, with the address whose pattern it is."""
        self._places: dict[Value, str] = {}
        self._leasts: dict[tuple[Value, str], str] = {}

    def write_work(self) -> None:
        run, text = self._run, self.text
        for register in run.assumed:
            self.same_in_all_lanes(register)
        for value in run.values:
            if value in run.uniform:
                self._scalars[value] = self._scalar(value)
        for load, (op, _) in run.loads.items():
            self.op = self.pointer("%op", op)
            self._compute(load.args[0])
            self.emit(load, 0)
        flags = [write for write in run.writes.values() if write.value.type is BOOL]
        masks = ["0"] * len(flags)
        for first in self.chunks[::_AT_ONCE]:
            chunks = self.chunks[first : first + _AT_ONCE]
            self._write_rows(chunks)
            for (at, write), chunk in product(enumerate(flags), chunks):
                masks[at] = text.value(f"or i64 {masks[at]}, {self.part_of_mask(write.value, chunk)}")
        Body(self, "").write_flags(flags, [text.value(f"trunc i64 {mask} to i32") for mask in masks], self.executing)

    def slot(self, index: int) -> str:
        return str(index)

    def addresses_of(self, value: Value) -> tuple[Pattern, str, str]:
        """Unrolled code reads at many distances from one pointer, whose lanes need looking at only once."""
        _, low, high = value.args[:3]
        stride = self._run.loads[value][1]
        key = self._run.split(low)[0], Access(value.access.space, value.access.size), stride
        if key not in self._patterns:
            self._compute(low)
            self._patterns[key] = self.pattern_of(value.access, low, stride, _OTHER_STRIDE), low
        pattern, first = self._patterns[key]
        least = self._least(low, pattern, first, is_wide(value.access))
        self._make_scalar(high, self._resting_on_carries(key[0]), pattern, first)
        return pattern, least, self._plain(high)

    def place_of(self, value: Value, extent: str, least: str, high: str) -> str:
        """Loads that differ only in their offsets are checked once, against the first one's window."""
        group = self._run.loads_beside(value)
        if value not in group:
            return super().place_of(value, extent, least, high)
        if value not in self._places:
            if value.access.space is not Space.SHARED and len(group) > 1:
                self._require_same_windows(group)
            lowest = min(group.values())
            reach = self.text.value(f"add i64 {extent}, {max(group.values()) - lowest}")
            base = self.on_host(value.access, str(lowest), reach, least, high)
            self._places.update((load, self.pointer(base, offset - lowest)) for load, offset in group.items())
        return self._places[value]

    def look_ahead(self, base: str, pattern: Pattern) -> None:
        """Here each op's load is an instruction of its own, whose stride the CPU sees."""

    def _lanewise(self, value: Value, chunk: Chunk) -> str:
        if value in self._scalars:
            return self.splat(self._plain(value), value.type)
        return super()._lanewise(value, chunk)

    def _require_same_windows(self, loads: Iterable[Value]) -> None:
        """Outside shared memory, a window also says that its op's taints have been noted."""
        places = (self.pointer("%op", self._run.loads[load][0] + offset_of(Op, "window")) for load in loads)
        first, *others = (self.text.value(f"load <2 x i64>, ptr {place}, align 8") for place in places)
        self.require_equal("<2 x i64>", 128, others, first, self._otherwise)

    def _scalar(self, value: Value) -> str:
        match value.op:
            case Number(bits):
                return self._narrow.literal(bits, value.type)
            case Register(offset) | SlotWord(offset):
                place = self.pointer("%op" if isinstance(value.op, SlotWord) else "%registers", offset)
                return self.text.value(f"load <1 x i32>, ptr {place}")
        return self._narrow.operate(value, [self._scalars[arg] for arg in value.args])

    def _plain(self, value: Value) -> str:
        return self.lane_zero(f"{self._narrow.type(value.type)} {self._scalars[value]}")

    def _least(self, word: Value, pattern: Pattern, first: Value, must_not_wrap: bool = True) -> str:
        """Of a word that differs from the pattern's `first` by the same in all lanes."""
        if (word, pattern.least) not in self._leasts:
            text, steps = self.text, (self._run.split(each)[1] for each in (word, first))
            own, theirs = ("0" if step is None else self._plain(step) for step in steps)
            least = text.value(f"add i32 {text.value(f'sub i32 {pattern.least}, {theirs}')}, {own}")
            if not must_not_wrap:
                return least
            room = text.value(f"sub i64 {1 << 32}, {pattern.extent}")
            self.leave_if(f"icmp sgt i64 {text.value(f'zext i32 {least} to i64')}, {room}")
            self._leasts[word, pattern.least] = least
        return self._leasts[word, pattern.least]

    def _is_carry(self, value: Value, anchor: Value) -> bool:
        """Whether it compares two words that differ from the anchor by the same in all lanes."""
        is_unsigned = value.op is Compare.LESS and value.args[0].type is U32
        return is_unsigned and all(self._run.split(arg)[0] is anchor for arg in value.args)

    def _resting_on_carries(self, anchor: Value) -> dict[Value, bool]:
        """With whether each is such a carry itself."""
        found: dict[Value, bool] = {}
        for value in self._run.values:
            if self._is_carry(value, anchor):
                found[value] = True
            elif suits_scalars(value.op) and any(arg in found for arg in value.args):
                found[value] = False
        return found

    def _make_scalar(self, value: Value, carries: dict[Value, bool], pattern: Pattern, first: Value) -> None:
        """Part of an address's high word. If no lane wraps around, each has the carries of the least."""
        if value in self._scalars:
            return
        if value not in carries:
            self._compute(value)
            self._scalars[value] = self._narrow.splat(self.lane_zero(self.same_in_all_lanes(value)), value.type)
        elif carries[value]:
            leasts = [self._narrow.splat(self._least(arg, pattern, first)) for arg in value.args]
            self._scalars[value] = self._narrow.operate(value, leasts)
        else:
            for arg in value.args:
                self._make_scalar(arg, carries, pattern, first)
            self._scalars[value] = self._scalar(value)

    def _needed(self, roots: Iterable[Value], even_rarely: bool = False) -> set[Value]:
        """The vectors that these rest on, as far back as loads."""
        needed = set(roots)
        for value in reversed(self._run.values):
            if value in needed and value not in self._scalars and not isinstance(value.op, Result):
                is_rare = value.op == Select(is_rare=True) and not even_rarely
                needed.update(value.args[::2] if is_rare else value.args)
        return needed - self._scalars.keys()

    def _in_order(self, roots: Iterable[Value]) -> list[Value]:
        """Registers and memory are left to be read where they are used."""
        needed = self._needed(roots)
        return [value for value in self._run.values if value in needed and not isinstance(value.op, Result | Register)]

    def _compute(self, root: Value) -> None:
        """From the first op on, since a run is too deep for recursion."""
        for value in self._in_order([root]) if root not in self._scalars else ():
            for chunk in self.chunks:
                self.emit(value, chunk)

    def _write_rows(self, chunks: range) -> None:
        """Each as soon as its value is known, so that few host registers are in use."""
        run, roots = self._run, [write.value for write in self._run.writes.values()]
        needed = self._needed(roots, even_rarely=True)
        pending = {row: write for row, write in run.writes.items() if write.value.type is not BOOL}

        def write(rows: list[int]) -> None:
            for row in rows:
                for chunk in chunks if run.registers.get(row) in needed else ():  # what it held, while it still does
                    self.emit(run.registers[row], chunk)
                Body(self, "").write_chunks([pending.pop(row)], list(chunks), self.executing)

        for value in self._in_order(roots):
            for chunk in chunks:
                self.emit(value, chunk)
            write([row for row, each in pending.items() if self.has(each.value, chunks[0])])
        write(list(pending))
