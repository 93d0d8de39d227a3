"""The bit fields in which 16-byte instructions keep their operands, and how nvdisasm prints each."""

import math
import struct
from collections.abc import Callable
from functools import partial

INSTRUCTION_BYTES = 16


class Field:
    def __init__(self, show: Callable[[int], str], *runs: tuple[int, int], special: tuple[int, ...] = (0,)) -> None:
        """Each run is a first bit and a width, the least significant first.

        A `special` value can change the rest of the text, as RZ makes an IMAD an IMAD.MOV.
        """
        self._show, self._runs = show, runs
        self.width = sum(width for _, width in runs)
        self.mask = self.placed((1 << self.width) - 1)
        self.special = frozenset(map(self.placed, special))

    def placed(self, value: int) -> int:
        """The bits of an instruction that has this value here."""
        bits = 0
        for first, width in self._runs:
            bits |= (value & (1 << width) - 1) << first
            value >>= width
        return bits

    def text(self, word: int) -> str:
        value = 0
        for first, width in reversed(self._runs):
            value = value << width | word >> first & (1 << width) - 1
        return self._show(value)


def _register(file: str, first: int, width: int) -> Field:
    """The last of a file is RZ, PT or their uniform kin."""
    return Field(lambda number: f"{file}{number}", (first, width), special=((1 << width) - 1,))


def _signed(*runs: tuple[int, int], scale: int = 1, origin: int = 0) -> Field:
    sign = 1 << sum(width for _, width in runs) - 1
    return Field(lambda value: hex(origin + scale * ((value ^ sign) - sign)), *runs)


def _real(layout: str, quiet_bit: int, dropped_bits: int, bits: int) -> str:
    """`dropped_bits` are the low ones that the instruction has no room for."""
    (number,) = struct.unpack(layout, (bits << dropped_bits).to_bytes(struct.calcsize(layout)))
    sign = "-" if bits << dropped_bits >> 8 * struct.calcsize(layout) - 1 else "+"
    if not math.isfinite(number):
        return sign + ("INF" if math.isinf(number) else "QNAN" if bits >> quiet_bit & 1 else "SNAN")
    if not number:
        return "-0.0" if sign == "-" else "0"
    return f"{number:.20e}" if abs(number) >= 1e9 else f"{number:.20g}"


_F64, _F32 = partial(_real, ">d", 19, 32), partial(_real, ">f", 22, 0)
_F16, _BF16 = partial(_real, ">e", 9, 0), partial(_real, ">f", 6, 16)
_UNSIGNED = ((32, 32), (40, 24), (44, 20), (32, 12), (40, 13), (72, 8), (53, 5), (75, 5), (54, 4), (42, 12), (32, 8))
_SIGNED = ((32, 32), (40, 24), (44, 20), (32, 12), (38, 16), (37, 17))
_JUMPS = {"": ((34, 48),), "Short": ((34, 30),), "Split": ((16, 8), (34, 48))}

FIELDS = {
    **{f"R{first}": _register("R", first, 8) for first in (16, 24, 32, 64)},
    **{f"UR{first}": _register("UR", first, 6) for first in (16, 24, 32, 40, 64)},
    **{f"wideUR{first}": _register("UR", first, 8) for first in (16, 24, 32, 40, 64)},
    **{f"{file}{first}": _register(file, first, 3) for file in ("P", "UP") for first in (24, 64, 68, 77, 81, 84, 87)},
    **{f"B{first}": _register("B", first, 4) for first in (16, 24)},
    **{f"u{width}_{first}": Field(hex, (first, width)) for first, width in _UNSIGNED},
    **{f"s{width}_{first}": _signed((first, width)) for first, width in _SIGNED},
    "constant": _signed((40, 14), scale=4),
    "factor": Field(_signed((0, 32)).text, (32, 32), special=(0, *(1 << bit for bit in range(32)))),
    "f64": Field(_F64, (32, 32)),
    "f32": Field(_F32, (32, 32)),
    **{
        f"{name}_{first}": Field(show, (first, 16))
        for name, show in (("f16", _F16), ("bf16", _BF16))
        for first in (32, 48)
    },
    **{f"offset{kind}": _signed(*runs, scale=4) for kind, runs in _JUMPS.items()},
    **{f"target{kind}": _signed(*runs, scale=4, origin=INSTRUCTION_BYTES) for kind, runs in _JUMPS.items()},
    "targetOfLEPC": _signed((24, 58), origin=INSTRUCTION_BYTES),
}
"""By the names that templates use, most of which end in their first bit.

A `factor` is IMAD's, which is IMAD.SHL with a power of two. A `target` is printed as for an instruction at address 0.
"""

REUSE_FIELDS = {f"reuse{port}": Field(lambda flag: ".reuse" * flag, (122 + port, 1)) for port in range(4)}
