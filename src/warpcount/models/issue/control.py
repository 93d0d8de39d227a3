"""The scheduling bits that the compiler puts beside each instruction."""

import functools

from warpcount.gpus.architectures import Architecture
from warpcount.results.issue import Control

_KEPLER_PAIR = 0x04
_KEPLER_STALL = 0x20
_NO_BARRIER = 7


@functools.lru_cache(maxsize=1 << 15)
def decode(bits: int, arch: Architecture) -> Control:
    return _kepler(bits) if arch.generation == "Kepler" else _since_maxwell(bits)


def with_reuse(bits: int, ports: set[int]) -> int:
    """A control code that is written out, as Triton's, leaves these flags to the operands."""
    return bits | sum(1 << 17 + port for port in ports)


def starts_a_pair(control: Control, arch: Architecture) -> bool:
    if arch.generation == "Kepler":
        return control.bits == _KEPLER_PAIR
    return arch.generation in ("Maxwell", "Pascal") and control.stall == 0 and not control.yields


def _kepler(bits: int) -> Control:
    """Other bytes leave the wait to the hardware, as for a texture barrier."""
    if bits == _KEPLER_PAIR:
        return Control(bits, stall=0)
    return Control(bits, stall=bits & 0x1F if bits & 0xE0 == _KEPLER_STALL else None)


def _since_maxwell(bits: int) -> Control:
    write, read = bits >> 5 & 7, bits >> 8 & 7
    return Control(
        bits,
        stall=bits & 0xF,
        yields=not bits & 0x10,
        write_barrier=None if write == _NO_BARRIER else write,
        read_barrier=None if read == _NO_BARRIER else read,
        waits=tuple(barrier for barrier in range(6) if bits >> 11 + barrier & 1),
        reuse=tuple(slot for slot in range(4) if bits >> 17 + slot & 1),
    )
