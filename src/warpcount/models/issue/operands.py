"""The registers that an instruction reads and writes, as its opcode declares them."""

from functools import cache
from typing import NamedTuple

from msgspec import Struct

from warpcount.code.model import Instruction
from warpcount.gpus.architectures import Architecture
from warpcount.isa.decoder import decode


class Source(NamedTuple):
    port: int
    """0, 1 and 2 for the encoding's operands A, B and C."""
    registers: tuple[int, ...]
    marked: bool
    """With `.reuse`."""


class Operands(Struct, frozen=True, gc=False):
    sources: tuple[Source, ...]
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    """Both by name. Where instructions pair, predicates and the carry flag are among them."""


def declared_operands(instruction: Instruction, arch: Architecture) -> Operands | None:
    """None for an instruction with no known meaning."""
    sources: list[Source] = []
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    for form, fillings, _ in decode(instruction, arch):
        if form.refusal:
            return None
        for number, (words, port) in form.uses.items():
            first: int = fillings[number][1]  # type: ignore[assignment, index]
            if port is None:
                writes += _names(first, words)
            else:
                operand = instruction.operands[form.slots[number].operand]  # type: ignore[union-attr]
                sources.append(_source(port, first, words, ".reuse" in operand))
                reads += _names(first, words)
    sources.sort()
    return Operands(tuple(sources), reads, writes)


@cache
def _source(port: int, first: int, words: int, marked: bool) -> Source:
    return Source(port, tuple(range(first, first + words)), marked)


@cache
def _names(first: int, words: int) -> tuple[str, ...]:
    return tuple(f"R{register}" for register in range(first, first + words))
