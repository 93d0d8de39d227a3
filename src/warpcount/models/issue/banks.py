"""Register-bank conflicts. A bank gives one register a cycle, and the reuse cache spares it a read."""

from functools import cache

from msgspec import Struct

from warpcount.gpus.architectures import Architecture
from warpcount.models.issue.operands import Source
from warpcount.models.issue.pipes import ARITHMETIC
from warpcount.results.issue import BankConflict

_READ_AT_ISSUE = (*ARITHMETIC, "fp64")


class Reads(Struct, frozen=True, gc=False):
    cycles: int | None
    conflicts: tuple[BankConflict, ...] = ()
    reused: tuple[str, ...] = ()
    by_bank: tuple[tuple[int, int], ...] = ()
    """Each bank, with the registers that a 32-bit pipe reads from it."""


@cache
def _bank_of(register: int, arch: Architecture) -> int:
    return sum((register >> bit & 1) << place for place, bit in enumerate(arch.register_bank_bits))


def reads(sources: tuple[Source, ...], kept: tuple[Source, ...], pipe: str, arch: Architecture) -> Reads:
    """`kept` are the sources that the instruction before has marked for reuse."""
    if not arch.register_banks:
        return Reads(None)
    if pipe not in _READ_AT_ISSUE:  # the other pipes fetch their operands later, and hold up no issue
        return Reads(1)
    cached = [source[:2] for source in kept]
    fetched: set[int] = set()
    reused: dict[str, None] = {}
    is_wide = False
    for port, registers, _ in sources:
        is_wide |= len(registers) > 1
        if (port, registers) in cached:
            reused[f"R{registers[0]}"] = None
        else:
            fetched.update(registers)
    banks: dict[int, list[int]] = {}
    for register in sorted(fetched):
        banks.setdefault(_bank_of(register, arch), []).append(register)
    # With two banks, a 64-bit operand takes a read from both, and its instruction takes two cycles anyway.
    harmless = 2 if arch.register_banks == 2 and is_wide else 1
    cycles = max(map(len, banks.values())) if banks else 1
    conflicts = _conflicts(banks, harmless) if cycles > harmless else ()
    by_bank = () if pipe == "fp64" else tuple(zip(banks, map(len, banks.values()), strict=True))
    return Reads(cycles, conflicts, tuple(reused), by_bank)


def _conflicts(banks: dict[int, list[int]], harmless: int) -> tuple[BankConflict, ...]:
    return tuple(
        BankConflict(bank, tuple([f"R{register}" for register in registers]))
        for bank, registers in sorted(banks.items())
        if len(registers) > harmless
    )
