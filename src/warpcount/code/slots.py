"""Where instructions and control words lie in each generation's code."""

from dataclasses import dataclass
from functools import lru_cache

from warpcount.code import arch as archs

_CONTROL_BITS = 21
CONTROL_MASK = (1 << _CONTROL_BITS) - 1
WIDE_CONTROL_AT = 105


@dataclass(frozen=True)
class Slots:
    width: int
    """Bytes in an instruction. Tesla also has a 4-byte form."""
    group: int = 0
    """Bytes in a control word with the instructions that it governs, or 0 where there are none."""
    kepler_shift: int = 0

    def first_at(self, address: int) -> int:
        """The address itself, or the next one if a control word stands there."""
        return address + self.width if self.group and address % self.group == 0 else address

    def after(self, address: int) -> int:
        return self.first_at(address + self.width)

    def address_of(self, index: int) -> int:
        return self.width * (index + (index // (self.group // self.width - 1) + 1 if self.group else 0))

    def count_before(self, address: int) -> int:
        control_words = -(-address // self.group) if self.group else 0
        return address // self.width - control_words

    def control(self, address: int, encoding: int | None, word: int | None) -> int | None:
        """An instruction's scheduling bits, from its own encoding or its group's control word."""
        if self.width == 16:
            return None if encoding is None else encoding >> WIDE_CONTROL_AT & CONTROL_MASK
        if not self.group or word is None or address % self.group < self.width:
            return None
        place = address % self.group // self.width - 1
        if self.kepler_shift:
            return word >> (self.kepler_shift + 8 * place) & 0xFF
        return word >> (_CONTROL_BITS * place) & CONTROL_MASK


LAYOUTS = (Slots(16), Slots(8, 32), Slots(8, 64), Slots(8))
"""Where instructions may lie in a listing that names no architecture."""


@lru_cache(maxsize=256)
def slots_of(arch: str) -> Slots:
    number = archs.number(arch)
    if number >= 70 or arch == archs.UNKNOWN:
        return Slots(16)
    if number >= 50:
        return Slots(8, 32)
    if number >= 30:
        return Slots(8, 64, 4 if number == 30 else 2)
    return Slots(8)
