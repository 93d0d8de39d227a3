"""Count a cubin's instructions from its bytes, with no disassembly."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from warpcount.code import arch as archs
from warpcount.code.cubin import Cubin, Function
from warpcount.code.damage import Damaged
from warpcount.code.mnemonics import Refused, mnemonics_of, opcodes_of
from warpcount.code.opcodes import UNKNOWN, class_of
from warpcount.code.slots import slots_of
from warpcount.code.textcubin import tesla_count
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL

_WIDE_NOP = b"\x18\x79"
_WIDE_SELF_BRANCHES = (bytes.fromhex("47790000f0ffffffffff8303"), bytes.fromhex("4779fc00fcffffffffff8303"))
"""The first twelve bytes, before sm_90 and since."""


class _Closing(NamedTuple):
    """The words that end a kernel in a generation with 8-byte instructions."""

    nop: int
    branch_to_itself: int
    branch_to_control_word: int
    """The first instruction of a group is reached through the control word before it."""


_FERMI = _Closing(0x4000000000001DE4, 0x4003FFFFE0001DE7, 0x4003FFFFC0001DE7)
_KEPLER = _Closing(0x85800000001C3C02, 0x12007FFFFC1C003C, 0x12007FFFF81C003C)
_MAXWELL = _Closing(0x50B0000000070F00, 0xE2400FFFFF87000F, 0xE2400FFFFF07000F)


class Census(NamedTuple):
    total: int
    padding: int
    opcodes: dict[str, int]
    classes: dict[str, int]
    """Both largest first, and without the padding."""

    @classmethod
    def of(cls, opcodes: Mapping[str, int], padding: int = 0) -> "Census":
        ranked = _largest_first(opcodes)
        classes: dict[str, int] = {}
        for kind, count in zip(map(class_of, ranked), ranked.values(), strict=True):
            classes[kind] = classes.get(kind, 0) + count
        return cls(sum(classes.values()) + padding, padding, ranked, _largest_first(classes))


def take_census(cubin: Cubin, functions: Sequence[Function]) -> list[Census]:
    number = archs.number(cubin.arch)
    sizes = [_size(cubin, function, number) for function in functions]
    if number < OLDEST_IN_WHEEL or all(total == padding for total, padding in sizes):
        return [Census.of({UNKNOWN: total - padding}, padding) for total, padding in sizes]
    histograms = _histograms(cubin, functions, [total - padding for total, padding in sizes])
    return [Census.of(opcodes, padding) for opcodes, (_, padding) in zip(histograms, sizes, strict=True)]


def _size(cubin: Cubin, function: Function, number: int) -> tuple[int, int]:
    """Total and padding."""
    section = function.section
    width = slots_of(cubin.arch).width if number >= 20 else 4
    if section.size % width or section.size < 8 or not section.has_bytes:
        raise Damaged(cubin.origin, f"the code of {function.name[:80]} is not a whole number of instructions")
    if number < 20:
        return tesla_count(np.frombuffer(cubin.code(function), "<u4").tolist(), cubin.origin), 0
    if width == 8:
        return _narrow_size(cubin.code(function), cubin.arch)
    data, end = cubin.elf.data, section.offset + section.size
    last = end - 16
    while last > section.offset and data.startswith(_WIDE_NOP, last):
        last -= 16
    return section.size // 16, (end - last) // 16 if data.startswith(_WIDE_SELF_BRANCHES, last) else 0


def _narrow_size(code: bytes, arch: str) -> tuple[int, int]:
    number, group = archs.number(arch), slots_of(arch).group // 8
    closing = _MAXWELL if number >= 50 else _KEPLER if number > 30 else _FERMI
    words = np.frombuffer(code, "<u8")
    if group:
        words = np.delete(words, slice(None, None, group))
    others = np.flatnonzero(words != np.uint64(closing.nop))
    if not len(others):
        return len(words), 0
    last, word = int(others[-1]), int(words[others[-1]])
    opens_group = group and last % (group - 1) == 0
    closes = word == closing.branch_to_itself or (opens_group and word == closing.branch_to_control_word)
    return len(words), len(words) - last if closes else 0


def _histograms(cubin: Cubin, functions: Sequence[Function], lengths: list[int]) -> Iterator[dict[str, int]]:
    """The count of each mnemonic, for each function."""
    data, table = cubin.elf.data, mnemonics_of(cubin.arch)
    spans = [(function.section.offset, length) for function, length in zip(functions, lengths, strict=True)]
    opcodes = opcodes_of(data, spans, cubin.arch)
    places = table.places.take(opcodes)
    if not places.all():
        offsets = np.concatenate([at + 16 * np.arange(length) for at, length in spans])[places == 0]
        missing, firsts = np.unique(opcodes[places == 0], return_index=True)
        examples = zip(missing.tolist(), offsets[firsts].tolist(), strict=True)
        try:
            table.learn({opcode: data[at : at + 16] for opcode, at in examples})
        except Refused as refusal:
            raise Damaged(cubin.origin, f"its code holds an illegal instruction ({refusal})") from refusal
        places = table.places.take(opcodes)

    for start, end in pairwise(accumulate(lengths, initial=0)):
        counts = np.bincount(places[start:end])
        (present,) = counts.nonzero()
        yield dict(zip(map(table.names.__getitem__, present.tolist()), counts[present].tolist(), strict=True))


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    """Equal ones by name."""
    names = sorted(sorted(filter(counts.__getitem__, counts)), key=counts.__getitem__, reverse=True)
    return {name: counts[name] for name in names}
