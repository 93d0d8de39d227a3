"""A kernel's instructions straight from its cubin, where a listing would add nothing to them: most released code."""

import struct
from itertools import pairwise

from msgspec.structs import replace

from warpcount.code import arch as archs
from warpcount.code import elf
from warpcount.code.cubin import Attribute, Cubin, Function
from warpcount.code.fields import INSTRUCTION_BYTES
from warpcount.code.linking import Linked
from warpcount.code.model import Instruction
from warpcount.code.slots import CONTROL_MASK, WIDE_CONTROL_AT
from warpcount.code.templates import Decoded
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL

_JUMP_TABLE = struct.Struct("<III")
"""The jump's address, flags, and the number of targets, which follow."""


def is_plain(cubin: Cubin, function: Function) -> bool:
    """Whether it has no source lines and no relocations, which only a listing shows."""
    section = function.section
    return (
        archs.number(cubin.arch) >= OLDEST_IN_WHEEL
        and cubin.elf.header.type != elf.RELOCATABLE
        and not cubin.elf.content(cubin.elf.by_name.get(".debug_line"))
        and not cubin.elf.relocations.get(cubin.elf.symbols[function.symbol].section)
        and section.has_bytes
        and section.size > 0
        and section.size % INSTRUCTION_BYTES == 0
    )


def link_plain(cubin: Cubin, function: Function, words: list[int], decoded: list[Decoded]) -> Linked | None:
    """None if anything is unusual or damaged. A listing then decides."""
    inner = sorted(cubin.called_inside(function))
    spills, jumps = cubin.spill_offsets(function), _jump_tables(cubin, function)
    if spills is None or jumps is None:
        return None
    inside = range(0, function.section.size, INSTRUCTION_BYTES)
    relative = {
        address: address + int(each.operands[-1], 16)
        for address, each in zip(inside, decoded, strict=True)
        if each.is_relative
    }
    named = [*dict(inner), *spills, *jumps, *(target for table in jumps.values() for target in table)]
    if len(dict(inner)) < len(inner) or not all(address in inside for address in (*named, *relative.values())):
        return None
    instructions = _instructions(words, decoded, [(0, ""), *inner])

    def amend(address: int, **changes: object) -> None:
        index = address // INSTRUCTION_BYTES
        instructions[index] = replace(instructions[index], **changes)

    for address, target in relative.items():
        amend(address, operands=(*decoded[address // INSTRUCTION_BYTES].operands[:-1], hex(target)))
    for address in spills:
        amend(address, is_spill=True)
    for address, table in jumps.items():
        amend(address, targets=table)
    starts = {function.name: 0} | {name: address for address, name in inner}
    return Linked(tuple(instructions), _padding(instructions), starts)


def _instructions(words: list[int], decoded: list[Decoded], owners: list[tuple[int, str]]) -> list[Instruction]:
    instructions = []
    for (start, owner), (end, _) in pairwise([*owners, (INSTRUCTION_BYTES * len(words), "")]):
        span = slice(start // INSTRUCTION_BYTES, end // INSTRUCTION_BYTES)
        controls = [word >> WIDE_CONTROL_AT & CONTROL_MASK for word in words[span]]
        rows = zip(range(start, end, INSTRUCTION_BYTES), decoded[span], words[span], controls, strict=True)
        instructions += [
            Instruction(address, one.opcode, one.modifiers, one.operands, one.guard, word, control, (), owner)
            for address, one, word, control in rows
        ]
    return instructions


def _jump_tables(cubin: Cubin, function: Function) -> dict[int, tuple[int, ...]] | None:
    """Where each indirect jump can go, by its address."""
    data, at, tables = b"".join(cubin.values(function, Attribute.BRANCH_TARGETS)), 0, {}
    try:
        while at < len(data):
            address, flags, count = _JUMP_TABLE.unpack_from(data, at)
            if flags:
                return None
            tables[address] = tuple(dict.fromkeys(struct.unpack_from(f"<{count}I", data, at + _JUMP_TABLE.size)))
            at += _JUMP_TABLE.size + 4 * count
    except struct.error:
        return None
    return tables


def _padding(instructions: list[Instruction]) -> frozenset[int]:
    last = next((one for one in reversed(instructions) if one.opcode != "NOP"), instructions[0])
    closes = last.opcode == "BRA" and not last.guard and last.operands == (hex(last.address),)
    return frozenset(range(last.address, instructions[-1].address + 1, INSTRUCTION_BYTES) if closes else ())
