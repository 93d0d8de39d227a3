"""From sm_75 on, an instruction's low 12 bits give its base mnemonic, by a table that each architecture has.
From sm_100 on, a few mnemonics share those bits and differ in one or two more.

`mnemonics.json` holds what nvdisasm said about the opcodes in NVIDIA's libraries, so that most counts need not wait
for it. Any other opcode is shown to nvdisasm when it is first met, and the answer is cached.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from warpcount import storage
from warpcount.code import arch as archs
from warpcount.code.listing import read_listing
from warpcount.code.opcodes import OPCODE_MASK, UNKNOWN
from warpcount.code.statements import unprinted_statement
from warpcount.toolchain.disassembler import disassemble_raw
from warpcount.toolchain.tools import ToolError, require

SHIPPED = Path(__file__).with_name("mnemonics.json")

_SHELF = "mnemonics-2"
_FIRST_WITH_VARIANTS = 100
_VARIANT_BITS = (63, 72, 73, 76, 81)
_VARIANTS = {
    0x010: (76,),  # IADD3, IADD
    0x021: (81,),  # FADD, FHADD
    0x023: (81,),  # FFMA, FHFMA
    0x024: (76,),  # IMAD, IMUL
    0x025: (76,),
    0x054: (81,),  # UFADD, UFHADD
    0x055: (81,),  # UFFMA, UFHFMA
    0x1EA: (63, 72, 73),  # UTCHMMA, UTCIMMA, UTCOMMA, UTCQMMA
}
"""The bits that tell them apart, by the low 9 bits: the next three only say what kind the operands are."""


class Refused(Exception):
    """nvdisasm does not read this architecture, or these bytes are not its instructions."""

    def __init__(self, error: ToolError) -> None:
        super().__init__(" ".join(str(error).splitlines()[0].split()))
        self.is_architecture = "option 'binary'" in str(error)


def opcodes_of(data: bytes, spans: Sequence[tuple[int, int]], arch: str) -> NDArray[np.uint32]:
    """The bits that decide each instruction's base mnemonic. A span is an offset and a number of instructions."""

    def halfwords(byte: int) -> NDArray[np.uint16]:
        return np.concatenate([np.ndarray(count, "<u2", data, at + byte, (16,)) for at, count in spans if count])

    opcodes = (halfwords(0) & OPCODE_MASK).astype(np.uint32)
    if archs.number(arch) >= _FIRST_WITH_VARIANTS:
        masks = np.zeros(512, np.uint16)
        masks[list(_VARIANTS)] = [sum(1 << _VARIANT_BITS.index(bit) for bit in bits) for bits in _VARIANTS.values()]
        words = {word: halfwords(2 * word) for word in {bit // 16 for bit in _VARIANT_BITS}}
        variants = sum((words[bit // 16] >> bit % 16 & 1) << place for place, bit in enumerate(_VARIANT_BITS))
        opcodes |= (variants & masks.take(opcodes & 511)).astype(np.uint32) << 12
    return opcodes


class Mnemonics:
    def __init__(self, arch: str) -> None:
        self._arch = arch
        self._is_read = True
        self.names = [""]
        self.places = np.zeros((OPCODE_MASK + 1) << len(_VARIANT_BITS), np.uint16)
        """Each opcode's place in `names`: 0 until it is known."""
        for mnemonic, opcodes in _shipped().get(arch.rstrip("af"), {}).items():
            self._add(mnemonic, [int(opcode, 16) for opcode in opcodes.split()])

    def _add(self, mnemonic: str, opcodes: list[int]) -> None:
        if mnemonic not in self.names:
            self.names.append(mnemonic)
        self.places[opcodes] = self.names.index(mnemonic)

    def learn(self, examples: Mapping[int, bytes]) -> None:
        """Add these opcodes, each given with one real instruction."""
        key = require("nvdisasm").key(self._arch)
        stored = storage.recall(_SHELF, key)
        learned = msgspec.json.decode(stored, type=dict[int, str]) if stored else {}
        missing = {code: example for code, example in examples.items() if code not in learned}
        if missing and self._is_read:
            try:
                learned |= dict(zip(missing, name_instructions(list(missing.values()), self._arch), strict=True))
                storage.remember(_SHELF, key, msgspec.json.encode(learned))
            except Refused as refusal:
                if not refusal.is_architecture:
                    raise
                self._is_read = False
        for code in examples:
            self._add(learned.get(code, UNKNOWN), [code])


def name_instructions(instructions: list[bytes], arch: str) -> list[str]:
    """The base mnemonic of each, from nvdisasm."""
    try:
        listing = disassemble_raw(require("nvdisasm"), b"".join(instructions), arch)
    except ToolError as error:
        raise Refused(error) from error
    lines = [text for text in listing.splitlines() if text.lstrip().startswith("/*")]
    named = {line.address: line.statement.opcode for part in read_listing(lines, "nvdisasm") for line in part.lines}
    unprinted = (unprinted_statement(int.from_bytes(code, "little")).opcode for code in instructions)
    return [named.get(16 * index, fallback) for index, fallback in enumerate(unprinted)]


@cache
def mnemonics_of(arch: str) -> Mnemonics:
    return Mnemonics(arch)


@cache
def _shipped() -> dict[str, dict[str, str]]:
    return msgspec.json.decode(SHIPPED.read_bytes(), type=dict[str, dict[str, str]])
