"""The pipe that each instruction goes down, and how wide the pipes are."""

from functools import lru_cache

from warpcount.gpus.architectures import Architecture
from warpcount.isa.registry import Pipe, definitions
from warpcount.models.issue import undeclared

ARITHMETIC = ("fma", "fp16", "alu")
"""The 32-bit pipes of fixed latency, which read their registers as they issue."""


@lru_cache(maxsize=1 << 12)
def pipe_of(opcode: str, modifiers: tuple[str, ...], arch: Architecture) -> Pipe:
    if opcode == "I2I" and arch.converts_integers_in_xu:
        return "xu"
    if declared := definitions().get(opcode):
        return next((one for one in declared if set(one.required) <= set(modifiers)), declared[0]).pipe
    return undeclared.PIPES.get(opcode) or ("uniform" if opcode.startswith("U") else "other")


def lanes(arch: Architecture) -> dict[str, int]:
    """The most results that an SM's pipes give in a cycle, from Volta on (Programming Guide)."""
    return {
        "fma": arch.fp32_lanes,
        "alu": arch.alu_lanes,
        "fp64": arch.fp64_lanes,
        "xu": arch.xu_lanes,
        "lsu": 32,
    }
