"""Ask nvdisasm about bare 16-byte instructions, which may come from any number of kernels."""

import struct
from collections.abc import Iterable

from warpcount.code.fields import INSTRUCTION_BYTES
from warpcount.code.statements import parse_statement
from warpcount.code.templates import Decoded
from warpcount.patterns import regex
from warpcount.toolchain.disassembler import disassemble_raw
from warpcount.toolchain.tools import require

_LINE = regex(r"/\*([0-9a-f]++)\*/ *+([^;\n]*+);")
_GROUP_BITS, _CONTROL_FLOW = 0x1E0, 0x140
"""Only opcodes of this group hold code addresses."""


def split_words(code: bytes) -> list[int]:
    return [high << 64 | low for low, high in struct.iter_unpack("<QQ", code)]


def join_words(words: Iterable[int]) -> bytes:
    return b"".join([word.to_bytes(INSTRUCTION_BYTES, "little") for word in words])


def decode_raw(words: Iterable[int], arch: str) -> dict[int, Decoded]:
    """In one start. A word that it prints nothing for is left out, and one that it refuses is a ToolError."""
    shown = shown_words(words)
    decoded: dict[int, Decoded] = {}
    for digits, text in _LINE.findall(disassemble_raw(require("nvdisasm"), join_words(shown), arch)):
        address = int(digits, 16)
        word, statement = shown[address // INSTRUCTION_BYTES], parse_statement(text.rstrip())
        if statement is None:
            continue
        operands = statement.operands
        is_relative = word in decoded and decoded[word].operands != operands
        if is_relative:
            operands = (*operands[:-1], hex(int(operands[-1], 16) - address))
        decoded[word] = Decoded(statement.opcode, statement.modifiers, operands, statement.guard, is_relative)
    return decoded


def shown_words(words: Iterable[int]) -> list[int]:
    """Control flow stands at two addresses, which tells whether its operand is relative."""
    once = list(dict.fromkeys(words))
    return once + [word for word in once if word & _GROUP_BITS == _CONTROL_FLOW]
