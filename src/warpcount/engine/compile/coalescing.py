"""The quick way to memory, for a full warp whose addresses all lie in the op's window.

One access serves a chunk whose addresses lie within one vector's width. Other loads are gathered first.
"""

from functools import reduce
from typing import NamedTuple

from warpcount.engine.compile.composition import Stride
from warpcount.engine.compile.text import FunctionText
from warpcount.engine.compile.vectors import Chunk, Vectors
from warpcount.ir.operations import Access, Load, Result, Store
from warpcount.ir.recipes import Recipe
from warpcount.ir.spaces import Space
from warpcount.ir.values import U32, Value
from warpcount.native.layout.code import ROW

GATHER = "gather_lanes"
"""Its name in C."""
_CACHE_LINE = 64
_PERMUTES = {8: "llvm.x86.avx2.permd", 16: "llvm.x86.avx512.permvar.si.512"}


class Pattern(NamedTuple):
    """How the low words of a warp's addresses lie."""

    least: str
    extent: str
    """The bytes from there that the access touches, at most."""
    stride: Stride
    starts: list[str]
    """Of each chunk's vector, from the least address or from the gathered words."""
    distances: list[str]
    """Of each lane from its vector's start, in bytes."""
    is_scattered: str = "false"
    lows: str = "null"
    """Where the words are kept, if it is."""


class _Source(NamedTuple):
    """Where a load's vectors lie on the host."""

    base: str
    pattern: Pattern


def can_coalesce(access: Access, width: int) -> bool:
    return width in _PERMUTES and access.space != Space.LOCAL and (isinstance(access, Load) or access.size == 4)


def is_wide(access: Access) -> bool:
    return access.space in (Space.GLOBAL, Space.GENERIC)


class Coalescing(Vectors):
    """Jumps to `otherwise`, with nothing changed, unless all that an access touches lies inside the op's window."""

    def __init__(self, text: FunctionText, recipe: Recipe, width: int, otherwise: str) -> None:
        super().__init__(text, recipe, width, "-1")
        self._otherwise = otherwise
        self._sources: dict[Value, _Source] = {}

    def access(self, value: Value) -> None:
        text = self.text
        self.leave_if(f"icmp ne i32 {self.mask(value.args[0])}, -1")
        pattern, least, high = self.addresses_of(value)
        base = self.place_of(value, pattern.extent, least, high)
        if isinstance(value.op, Load):
            if is_wide(value.op):
                self.look_ahead(base, pattern)
            self._sources[value] = _Source(self._gathered(value.access, pattern, base), pattern)
            return
        for chunk, start in enumerate(pattern.starts):
            text.do(f"store {self.typed(value.args[4], chunk)}, ptr {self.pointer(base, start)}, align 1")
        text.change("add", self.in_worker("turn.side_effects"), "1")

    def addresses_of(self, value: Value) -> tuple[Pattern, str, str]:
        """With the two words of the least, apart from the offset."""
        access, (_, low, high) = value.access, value.args[:3]
        stride = Stride.SIZE if isinstance(access, Store) else Stride.ANY
        pattern = self.pattern_of(access, low, stride, self._otherwise)
        return pattern, pattern.least, self.lane_zero(self.same_in_all_lanes(high))

    def place_of(self, value: Value, extent: str, least: str, high: str) -> str:
        """Where the least address lies on the host."""
        return self.on_host(value.access, self.lane_zero(self.typed(value.args[3], 0)), extent, least, high)

    def on_host(self, access: Access, offset: str, extent: str, least: str, high: str) -> str:
        text = self.text
        low = text.value(f"add i32 {least}, {offset}")
        if is_wide(access):
            address = text.value(f"add i64 {self.join(least, high)}, {text.value(f'sext i32 {offset} to i64')}")
        else:
            address = self.join(low, high)
        self.leave_if(f"icmp ne i32 {text.value(f'and i32 {low}, {access.size - 1}')}, 0")
        inside, span = text.value(f"sub i64 {address}, {self._window('start')}"), self._window("span")
        self.leave_if(f"icmp uge i64 {inside}, {span}")
        self.leave_if(f"icmp ugt i64 {text.value(f'add i64 {inside}, {extent}')}, {span}")
        return self.pointer(self._window("host", "ptr"), inside)

    def look_ahead(self, base: str, pattern: Pattern) -> None:
        """The CPU cannot see an op's stride from warp to warp, since one handler serves many ops."""
        text, place = self.text, self.in_op("window.last_read")
        address, last = text.value(f"ptrtoint ptr {base} to i64"), text.value(f"load i64, ptr {place}")
        text.do(f"store i64 {address}, ptr {place}")
        following = self.pointer(base, text.value(f"sub i64 {address}, {last}"))
        per_line, for_reading = _CACHE_LINE // (4 * self.width), (("i32", "0"), ("i32", "3"), ("i32", "1"))
        firsts = [self.pointer(following, start) for start in pattern.starts[::per_line]]
        lasts = [self.pointer(following, start, 4 * self.width - 1) for start in pattern.starts[::-per_line]]
        for place in (*firsts, *lasts):
            text.call("void", "llvm.prefetch.p0", ("ptr", place), *for_reading)

    def leave_if(self, test: str) -> None:
        self.text.leave_if(self.text.value(test), self._otherwise, is_rare=True)

    def lane_zero(self, typed_vector: str) -> str:
        return self.text.value(f"extractelement {typed_vector}, i32 0")

    def same_in_all_lanes(self, value: Value) -> str:
        """Checks that, and gives a chunk of it with its type."""
        first = self.splat(self.lane_zero(self.typed(value, 0)), value.type)
        chunks = [self.emit(value, chunk) for chunk in self.chunks]
        self.require_equal(self.type(value.type), self.width * value.type.bits, chunks, first, self._otherwise)
        return self.typed(value, 0)

    def require_equal(self, type: str, bits: int, vectors: list[str], wanted: str, otherwise: str) -> None:
        text = self.text
        changed = self._either(type, [text.value(f"xor {type} {each}, {wanted}") for each in vectors])
        differs = text.value(f"icmp ne i{bits} {text.value(f'bitcast {type} {changed} to i{bits}')}, 0")
        text.leave_if(differs, otherwise, is_rare=True)

    def pattern_of(self, access: Access, low: Value, stride: Stride, on_other_stride: str) -> Pattern:
        text = self.text
        firsts = [self.lane_zero(self.typed(low, chunk)) for chunk in self.chunks]
        distances = [text.value(f"sub {self.typed(low, c)}, {self.splat(firsts[c])}") for c in self.chunks]
        words = [text.value(f"zext i32 {first} to i64") for first in firsts]
        if stride is Stride.ANY:
            return self._close_or_scattered(access, low, self._close(access, words, distances))
        step = access.size * (stride is Stride.SIZE)
        expected = self.numbers(tuple(step * lane for lane in range(self.width)))
        self.require_equal(self.type(U32), 32 * self.width, distances, expected, on_other_stride)
        least, most = (self._extreme(which, "i64", "i64", words) for which in ("umin", "umax"))
        starts = [text.value(f"sub i64 {word}, {least}") for word in words]
        misalignment = text.value(f"and i64 {self._either('i64', starts)}, {access.size - 1}")
        self.leave_if(f"icmp ne i64 {misalignment}, 0")
        extent = text.value(f"add i64 {text.value(f'sub i64 {most}, {least}')}, {step * self.width or access.size}")
        return Pattern(text.value(f"trunc i64 {least} to i32"), extent, stride, starts, distances)

    def _lanewise(self, value: Value, chunk: Chunk) -> str:
        if not isinstance(value.op, Result):
            return super()._lanewise(value, chunk)
        (load,) = value.args
        self.emit(load, chunk)
        base, pattern = self._sources[load]
        place = self.pointer(base, pattern.starts[int(chunk)])
        if pattern.stride is Stride.ANY:
            return self._pick(load.access, place, value.op.index, pattern.distances[int(chunk)], pattern.is_scattered)
        return self._read(load.access, place, value.op.index, pattern.stride)

    def _close(self, access: Access, firsts: list[str], distances: list[str]) -> Pattern:
        """It is scattered if a lane lies outside its vector, a chunk lies before the first, or either is misaligned."""
        text, starts = self.text, [self.text.value(f"sub i64 {first}, {firsts[0]}") for first in firsts]
        reach = self._either("i64", starts)
        spread = text.value(f"zext i32 {self._reduced('or', self._either(self.type(U32), distances))} to i64")
        strays = [
            text.value(f"and i64 {spread}, {~(4 * self.width - access.size)}"),
            text.value(f"and i64 {reach}, {access.size - 1 - 2**63}"),
        ]
        is_scattered = text.value(f"icmp ne i64 {self._either('i64', strays)}, 0")
        # Shared memory has room after it on the host, so there only the bytes that count need be inside.
        last = text.value(f"add i64 {spread}, {access.size}") if access.space is Space.SHARED else 4 * self.width
        least, extent = text.value(f"trunc i64 {firsts[0]} to i32"), text.value(f"add i64 {reach}, {last}")
        return Pattern(least, extent, Stride.ANY, starts, distances, is_scattered)

    def _close_or_scattered(self, access: Access, low: Value, close: Pattern) -> Pattern:
        text, vector = self.text, self.type(U32)
        lows = text.variable(f"[{len(self.chunks)} x {vector}]")
        types = ["i32", "i64", *["i64"] * len(self.chunks), *[vector] * len(self.chunks)]
        places = [text.variable(type) for type in types]

        def keep(*parts: str) -> None:
            for type, part, place in zip(types, parts, places, strict=True):
                text.do(f"store {type} {part}, ptr {place}")

        keep(close.least, close.extent, *close.starts, *close.distances)
        with text.only_if(close.is_scattered):
            for chunk in self.chunks:
                text.do(f"store {self.typed(low, chunk)}, ptr {self.pointer(lows, 4 * self.width * chunk)}")
            starts = (str(4 * self.width * chunk) for chunk in self.chunks)
            keep(*self._bounds(access, low), *starts, *[self.numbers(range(0, 4 * self.width, 4))] * len(self.chunks))
        least, extent, *rest = (text.value(f"load {type}, ptr {at}") for type, at in zip(types, places, strict=True))
        count = len(self.chunks)
        return close._replace(least=least, extent=extent, starts=rest[:count], distances=rest[count:], lows=lows)

    def _bounds(self, access: Access, low: Value) -> tuple[str, str]:
        """The least word and the extent. It checks that all are aligned alike."""
        text, vector, chunks = self.text, self.type(U32), [self.emit(low, chunk) for chunk in self.chunks]
        name = f"v{self.width}i32"
        least, most = (self._reduced(which, self._extreme(which, vector, name, chunks)) for which in ("umin", "umax"))
        changed = self._either(vector, [text.value(f"xor {vector} {each}, {self.splat(least)}") for each in chunks])
        misalignment = text.value(f"and i32 {self._reduced('or', changed)}, {access.size - 1}")
        self.leave_if(f"icmp ne i32 {misalignment}, 0")
        length = text.value(f"zext i32 {text.value(f'sub i32 {most}, {least}')} to i64")
        return least, text.value(f"add i64 {length}, {access.size}")

    def _gathered(self, access: Access, pattern: Pattern, base: str) -> str:
        if pattern.stride is not Stride.ANY:
            return base
        text = self.text
        rows, place = text.variable(f"[{access.words * len(self.chunks)} x {self.type(U32)}]"), text.variable("ptr")
        text.do(f"store ptr {base}, ptr {place}")
        with text.only_if(pattern.is_scattered):
            numbers = ("i32", pattern.least), ("i32", str(access.size))
            text.call("void", GATHER, ("ptr", rows), ("ptr", base), ("ptr", pattern.lows), *numbers)
            text.do(f"store ptr {rows}, ptr {place}")
        return text.value(f"load ptr, ptr {place}")

    def _read(self, access: Access, place: str, word: int, stride: Stride) -> str:
        text, element = self.text, f"i{8 * min(access.size, 4)}"
        held, vector = f"<{access.words * self.width} x {element}>", self.type(U32)
        sources = tuple(access.words * lane + word for lane in range(self.width))
        if stride is Stride.ZERO:
            held, place, sources = f"<1 x {element}>", self.pointer(place, 4 * word), (0,) * self.width
        loaded = text.value(f"load {held}, ptr {place}, align 1")
        picked = text.value(f"shufflevector {held} {loaded}, {held} poison, {vector} {self.numbers(sources)}")
        return picked if access.size >= 4 else text.value(f"zext <{self.width} x {element}> {picked} to {vector}")

    def _pick(self, access: Access, place: str, word: int, distances: str, is_scattered: str) -> str:
        text, vector = self.text, self.type(U32)
        row = text.value(f"select i1 {is_scattered}, i64 {word * ROW}, i64 0")
        further = self.splat(text.value(f"select i1 {is_scattered}, i32 0, i32 {word}"))
        index = text.value(f"add {vector} {text.value(f'lshr {vector} {distances}, splat (i32 2)')}, {further}")
        loaded = text.value(f"load {vector}, ptr {self.pointer(place, row)}, align 1")
        picked = text.call(vector, _PERMUTES[self.width], (vector, loaded), (vector, index))
        if access.size >= 4:
            return picked
        bits = text.value(f"shl {vector} {text.value(f'and {vector} {distances}, splat (i32 3)')}, splat (i32 3)")
        shifted = text.value(f"lshr {vector} {picked}, {bits}")
        return text.value(f"and {vector} {shifted}, splat (i32 {256**access.size - 1})")

    def _window(self, field: str, type: str = "i64") -> str:
        return self.text.value(f"load {type}, ptr {self.in_op(f'window.{field}')}")

    def _extreme(self, which: str, type: str, suffix: str, values: list[str]) -> str:
        return reduce(lambda a, b: self.text.call(type, f"llvm.{which}.{suffix}", (type, a), (type, b)), values)

    def _either(self, type: str, values: list[str]) -> str:
        return reduce(lambda a, b: self.text.value(f"or {type} {a}, {b}"), values)

    def _reduced(self, operation: str, vector: str) -> str:
        return self.text.call("i32", f"llvm.vector.reduce.{operation}.v{self.width}i32", (self.type(U32), vector))
