"""Ask nvdisasm about bare 16-byte instructions, which may come from any number of kernels."""

import struct
from collections.abc import Iterable
from itertools import count

from warpcount.code.fields import INSTRUCTION_BYTES
from warpcount.code.opcodes import OPCODE_MASK
from warpcount.code.statements import TURING_F2FP, parse_statement, unprinted_statement
from warpcount.code.templates import Decoded
from warpcount.patterns import regex
from warpcount.toolchain.disassembler import disassemble_raw
from warpcount.toolchain.tools import require

_LINE = regex(r"/\*([0-9a-f]++)\*/ *+([^;\n]*+);")
_ADDRESS = regex(r"-?0x[0-9a-f]+")
_GROUP_BITS, _CONTROL_FLOW = 0x1E0, 0x140
"""Only opcodes of this group hold code addresses."""


def split_words(code: bytes) -> list[int]:
    return [high << 64 | low for low, high in struct.iter_unpack("<QQ", code)]


def join_words(words: Iterable[int]) -> bytes:
    return b"".join([word.to_bytes(INSTRUCTION_BYTES, "little") for word in words])


def decode_raw(words: Iterable[int], arch: str) -> dict[int, Decoded]:
    """In one start. A word whose text cannot be read is left out, and one that it refuses is a ToolError."""
    shown = shown_words(words)
    listing = disassemble_raw(require("nvdisasm"), join_words(shown), arch)
    texts = {int(digits, 16): text.rstrip() for digits, text in _LINE.findall(listing)}
    decoded: dict[int, Decoded] = {}
    for address, word in zip(count(0, INSTRUCTION_BYTES), shown):
        statement = parse_statement(texts.get(address, ""))
        if statement is None and arch == "sm_75" and word & OPCODE_MASK == TURING_F2FP:
            statement = unprinted_statement(word)
        if statement is None:
            continue
        operands, earlier = statement.operands, decoded.pop(word, None)
        is_relative = earlier is not None and earlier.operands != operands
        if earlier and is_relative:
            if earlier.operands[:-1] != operands[:-1] or not _ADDRESS.fullmatch(operands[-1]):
                continue
            operands = (*operands[:-1], hex(int(operands[-1], 16) - address))
        decoded[word] = Decoded(statement.opcode, statement.modifiers, operands, statement.guard, is_relative)
    return decoded


def shown_words(words: Iterable[int]) -> list[int]:
    """Control flow stands at two addresses, which tells whether its operand is relative."""
    once = list(dict.fromkeys(words))
    return once + [word for word in once if word & _GROUP_BITS == _CONTROL_FLOW]
