"""The text of common instructions without nvdisasm, which takes half a second to start.

Instructions that differ only in ordinary registers, numbers, guard and scheduling bits share a *template*, such as
`FADD {R16}, -{R24}{reuse0}, {f32}`. Every other bit must equal that of an instruction which nvdisasm has been shown.
`scripts/learn_templates.py` writes the tables, and keeps a template only if it gives nvdisasm's text for every probe.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from warpcount.code.fields import FIELDS, REUSE_FIELDS

SHIPPED = Path(__file__).with_name("learnt")
OPCODE_BITS = 0xFFF | 1 << 91
"""Bit 91 makes an operand a uniform register."""
GUARD_BITS = 0xF << 12
SCHEDULING_BITS = (1 << 21) - 1 << 105
REUSE_BITS = 0xF << 122
NO_YIELD_BIT = 1 << 109

_ORDINARY = 3
"""Is special in no field."""
_PLACEHOLDER = re.compile(r"\{([A-Za-z]\w*)\}")
_ALL_FIELDS = FIELDS | REUSE_FIELDS


class Decoded(msgspec.Struct, frozen=True, gc=False, array_like=True):
    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[str, ...]
    guard: str
    is_relative: bool
    """Whether the last operand is a code address, which is then counted from the instruction's own."""


class OpcodeTable(msgspec.Struct):
    """What a table has for one value of the opcode bits."""

    guard_file: str
    fields: str
    templates: dict[str, str]
    """By key, in hex. Operands are set apart by one space."""


class Layout:
    """Where one opcode has its operands."""

    def __init__(self, names: Iterable[str]) -> None:
        by_specials = sorted((FIELDS[name] for name in names), key=lambda field: len(field.special))
        self.fields = list({field.mask: field for field in by_specials}.values())
        self.fixed = ~(GUARD_BITS | SCHEDULING_BITS | sum(field.mask for field in self.fields))
        self._parts = [(field.mask, field.special, field.placed(_ORDINARY)) for field in self.fields]

    def key(self, word: int) -> int:
        """The same for all instructions of one template."""
        key = word & self.fixed
        for mask, special, ordinary in self._parts:
            bits = word & mask
            key |= bits if bits in special else ordinary
        return key


class _Operand(dict[int, str]):
    """The texts of one operand of a template, by the bits that it shows."""

    def __init__(self, pattern: str) -> None:
        self._start, *rest = _PLACEHOLDER.split(pattern)
        self._parts = [(_ALL_FIELDS[name], after) for name, after in zip(rest[::2], rest[1::2], strict=True)]
        self.mask = sum({field.mask for field, _ in self._parts})

    def __missing__(self, bits: int) -> str:
        text = self._start
        for field, after in self._parts:
            text += field.text(bits) + after
        self[bits] = text
        return text


_operand = cache(_Operand)


class Template:
    def __init__(self, text: str, guard_file: str) -> None:
        mnemonic, *patterns = text.split()
        self._opcode, *modifiers = mnemonic.split(".")
        self._modifiers = tuple(modifiers)
        self._operands = [(operand, operand.mask) for operand in map(_operand, patterns)]
        self._guards = _guards(guard_file)
        self._is_relative, self._has_mask = "{target" in text, self._opcode in ("R2P", "UR2UP")
        self._unshown_reuse = REUSE_BITS & ~sum(mask & REUSE_BITS for _, mask in self._operands)

    def fill(self, word: int) -> Decoded | None:
        """None for reuse flags that no compiler sets."""
        if word & (self._unshown_reuse if word & NO_YIELD_BIT else REUSE_BITS):
            return None
        operands = tuple([operand[word & mask] for operand, mask in self._operands])
        if self._has_mask and operands[-1] == "0xff":  # nvdisasm leaves out a mask of all predicates
            operands = operands[:-1]
        return Decoded(self._opcode, self._modifiers, operands, self._guards[word >> 12 & 15], self._is_relative)


@cache
def _guards(file: str) -> tuple[str, ...]:
    numbered = [f"{file}{number}" for number in range(7)]
    return (*numbered, "", *(f"!{name}" for name in numbered), f"!{file}T")


class _Opcode:
    def __init__(self, table: OpcodeTable) -> None:
        self._table, self._key = table, Layout(table.fields.split()).key
        self._templates: dict[int, Template] = {}

    def decode(self, word: int) -> Decoded | None:
        key = self._key(word)
        if key not in self._templates:
            if (text := self._table.templates.get(f"{key:x}")) is None:
                return None
            self._templates[key] = Template(text, self._table.guard_file)
        return self._templates[key].fill(word)


class Templates:
    """Those of one architecture. There may be none."""

    def __init__(self, arch: str) -> None:
        path = table_path(arch)
        self._packed = msgspec.json.decode(path.read_bytes(), type=dict[str, msgspec.Raw]) if path.exists() else {}
        self._opcodes: dict[int, _Opcode] = {}

    def decode(self, word: int) -> Decoded | None:
        bits = word & OPCODE_BITS
        if bits not in self._opcodes:
            if (packed := self._packed.get(f"{bits:x}")) is None:
                return None
            self._opcodes[bits] = _Opcode(msgspec.json.decode(packed, type=OpcodeTable))
        return self._opcodes[bits].decode(word)


def table_path(arch: str) -> Path:
    return SHIPPED / f"{arch.rstrip('af')}.json"
