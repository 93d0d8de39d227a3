"""How many bytes a function spills, from its cubin's notes."""

import struct

from warpcount.code.cubin import Cubin, Function
from warpcount.code.opcodes import OPCODE_MASK
from warpcount.code.slots import slots_of

_STORES = (0x387, 0x388)  # STL, and STS for spills into shared memory
_ACCESS_BYTES = (1, 1, 2, 2, 4, 8, 16, 16)


def spills(cubin: Cubin, function: Function) -> tuple[int, int] | None:
    """Bytes of spill stores and loads, where the compiler has marked the instructions."""
    offsets = cubin.spill_offsets(function)
    if offsets == []:
        return (0, 0) if cubin.marks_spills else None
    if offsets is None or slots_of(cubin.arch).width != 16:
        return None
    stores = loads = 0
    for offset in offsets:
        opcode, access = struct.unpack_from("<H7xB", cubin.elf.data, function.section.offset + offset)
        size = _ACCESS_BYTES[access >> 1 & 7]
        if opcode & OPCODE_MASK in _STORES:
            stores += size
        else:
            loads += size
    return stores, loads
