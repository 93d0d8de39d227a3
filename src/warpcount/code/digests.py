"""Digests that tell whether two builds of a function differ. Paths, line tables and nvcc's name hashes do not count."""

import re
import string
import zlib
from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np

from warpcount import storage
from warpcount.code import arch as archs
from warpcount.code.cubin import Cubin, Function
from warpcount.code.listed import ListedFunction
from warpcount.code.model import Segment
from warpcount.code.opcodes import OPCODE_MASK
from warpcount.code.ptx import RECENT_FUNCTIONS, PtxFunction
from warpcount.code.slots import slots_of
from warpcount.code.variables import Variables
from warpcount.gpus.architectures import find_architecture
from warpcount.gpus.driver_constants import Field
from warpcount.patterns import regex
from warpcount.results.names import demangle, stable_name

_LENGTH = 16
_FEW_VARIABLES = 16
_ADDRESS_BANK = 4
_DATA_SECTIONS = (".nv.constant", ".nv.global", ".rel.text", ".rela.text")
_LDCU = 0x7AC
_NAMES_A_CONSTANT = np.array([form in (3, 5) for form in range(8)]).repeat(512)
"""By opcode, whose bits 9 to 11 tell. Bits 54 to 58 are then the bank."""

_NUMBERED = regex(r"[$#]\d+")
_PRIVATE_MARKS = ("_GLOBAL__N_", "_INTERNAL", "__nv_static_", "$str", "__unnamed_")
_WORD_LETTERS = string.ascii_letters + string.digits + "_$"
_WORD = regex(r"[\w$]++", re.ASCII)
_SOURCE_PATH = regex(rb"[^\0%\n]+\.(?:cuh?|[ch](?:pp|xx|c|h)?|inl|inc)\0")
"""`assert` keeps `__FILE__` among the strings."""
_LABEL = regex(r"`\(([^()]+)\)")

_PTX_LINE_NOTE = regex(r"\.loc\s[^\n]*")
_PTX_DEBUG_LABEL = regex(r"\$L__(?:tmp|func_begin|func_end)\d+:")
_PTX_BLOCK_NUMBER = regex(r"BB\d+_")
_PTX_DEPOT = regex(r"__local_depot\d+")
_PTX_OPERAND = regex(r"[,\[]\s*+([A-Za-z_$][\w$]*+)")
_PTX_BYTES = regex(r"(?:(?:[12]\d\d|\d\d?)(?: |\Z))*+")
_PTX_VARIABLE = regex(r"\.(?:const|global)\s[^;=(){}]{0,4000}?([\w$]++)(?:\[\d*+\])*+\s*+=([^;]*+);")


def checksum(code: bytes | bytearray | memoryview) -> str:
    return f"{zlib.crc32(code):08x}"


def without_hashes(text: str) -> str:
    """Each name that is private to a file, reduced to what stays when the file is moved or renamed."""
    present = (mark for mark in _PRIVATE_MARKS if mark in text)
    marks = sorted(found.start() for mark in present for found in re.finditer(re.escape(mark), text))
    parts: list[str] = []
    done = 0
    for mark in marks:
        if mark >= done:
            before = text[done:mark].rstrip(_WORD_LETTERS)
            word = _WORD.match(text, done + len(before))
            assert word is not None
            parts += (before, _stable(word[0]))
            done = word.end()
    return "".join(parts) + text[done:]


def digest(*parts: bytes | str) -> str:
    """Empty for nothing at all."""
    return storage.digest(*parts)[:_LENGTH] if parts else ""


class CubinDigests:
    """What a function's own bytes do not show."""

    def __init__(self, cubin: Cubin) -> None:
        self._cubin, self._variables = cubin, Variables(cubin)
        self._of_symbols: dict[str, str] = {}

    def of(self, function: Function) -> dict[str, str]:
        return {
            "data": digest(*self._data(function)) if self._has_data else "",
            "launch bounds": _of_bounds(self._cubin.launch_bounds(function)),
        }

    def _data(self, function: Function) -> list[str]:
        """The initial values of the constants and variables that it reads, and the names that it is linked to."""
        cubin, module = self._cubin, self._variables.module
        parts = [self._segment(bank) for bank in self._variables.own_banks([function.name])[0].values()]
        relocations = cubin.elf.relocations.get(cubin.elf.symbols[function.symbol].section, ())
        for entry in sorted(relocations, key=lambda entry: entry.offset):
            parts.append(f"{entry.offset} {entry.addend} {self._symbol(self._variables.names[entry.symbol])}")
        read = self._constants_read(function) if module.banks else None
        for number in sorted(module.banks):
            offsets = sorted([place & 0xFFFF for place in read or () if place >> 16 == number])
            if number == _ADDRESS_BANK and read is not None:
                parts += (self._addresses.get(offset & ~7, "") for offset in offsets)
            elif read is None or offsets or self._may_point_to_constants(read):
                parts.append(self._banks[number])
        return parts

    def _constants_read(self, function: Function) -> set[int] | None:
        """Each as its bank times 2 ** 16 plus its offset. None where the encoding does not tell."""
        if slots_of(self._cubin.arch).width != 16:
            return None
        section = function.section
        words = np.frombuffer(self._cubin.elf.data, "<i8", section.size // 8, section.offset)[::2]
        words = words[_NAMES_A_CONSTANT.take(words & OPCODE_MASK)].tolist()
        return {word >> 38 & 0x1F0000 | word >> (37 if word & OPCODE_MASK == _LDCU else 38) & 0xFFFF for word in words}

    def _may_point_to_constants(self, read: set[int]) -> bool:
        """Whether it reads the generic address of the `__constant__` variables, which the driver keeps in bank 0."""
        known = find_architecture(self._cubin.arch)
        offset = known.driver_constants.get(Field.BANK_3) if known else None
        return offset is None or offset in read

    @cached_property
    def _has_data(self) -> bool:
        """Many of a library's cubins have none, which shows without reading their symbols."""
        names = (section.name for section in self._cubin.elf.sections if section.size)
        return any(name.startswith(_DATA_SECTIONS) and not name.startswith(".nv.constant0.") for name in names)

    @cached_property
    def _banks(self) -> dict[int, str]:
        return {number: self._segment(bank) for number, bank in self._variables.module.banks.items()}

    @cached_property
    def _addresses(self) -> dict[int, str]:
        bank = self._variables.module.banks[_ADDRESS_BANK]
        return {entry.offset: f"{entry.addend} {self._symbol(entry.symbol)}" for entry in bank.relocations}

    def _segment(self, segment: Segment) -> str:
        return digest(_initial(segment), *(self._symbol(entry.symbol) for entry in segment.relocations))

    def _symbol(self, name: str) -> str:
        if name not in self._of_symbols:
            module, parts = self._variables.module, [_stable(name)]
            if variable := module.variables.get(name):
                parts += [_initial(variable), self._all_variables if variable.relocations else ""]
            elif constant := module.constants.get(name):
                bank = module.banks[constant.bank]
                parts += [digest(bank.data[constant.offset : constant.offset + constant.size])]
                parts += [self._all_variables if bank.relocations else ""]
            self._of_symbols[name] = digest(*parts)
        return self._of_symbols[name]

    @cached_property
    def _all_variables(self) -> str:
        """A variable that holds addresses may lead to any other."""
        module = self._variables.module
        constants = (bank.data for number, bank in module.banks.items() if number != _ADDRESS_BANK)
        return digest(*constants, *sorted(_stable(name) + _initial(each) for name, each in module.variables.items()))


@lru_cache(maxsize=256)
def _of_bounds(bounds: tuple[bytes, ...]) -> str:
    return digest(*bounds) if any(bounds) else ""


def listed_checksum(function: ListedFunction) -> str | None:
    """The same as its cubin's, if the listing has all the hex."""
    slots, code = function.slots, bytearray()
    if function.is_fragment or archs.number(function.arch) < 20:
        return None
    for line in function.lines:
        if slots.group and line.address % slots.group == slots.width and line.control_word is not None:
            code += (line.control_word % 2**64).to_bytes(8, "little")
        is_whole = line.encoding is not None and bool(line.encoding >> 64) == (slots.width == 16)
        if line.encoding is None or not is_whole or line.encoding >> 128 or line.address != len(code):
            return None
        code += line.encoding.to_bytes(slots.width, "little")
    return checksum(code)


def listed_text(function: ListedFunction) -> str:
    """Labels are numbered through a whole file, so their addresses stand for them."""

    def address(label: str) -> str:
        return hex(function.label_address(label)) if label in function.labels else label

    texts = []
    for line in function.lines[: len(function.lines) - function.padding]:
        each = line.statement
        text = " ".join((each.guard, each.opcode, *each.modifiers, ",", *each.operands))
        texts.append(_LABEL.sub(lambda found: address(found[1]), text) if each.symbolic else text)
    return digest(without_hashes("\n".join(texts)).encode(errors="replace"))


class PtxDigests:
    def __init__(self, text: str, tables: Mapping[str, str]) -> None:
        """The text is abridged, and these are its tables."""
        last = text.rfind("=")
        declarations = _PTX_VARIABLE.findall(text, 0, text.find(";", last) + 1 or len(text)) if last >= 0 else ()
        self._variables = {name: _ptx_initial(tables.get(value.strip(), value)) for name, value in declarations}
        self._names = frozenset(self._variables)

    def of(self, function: PtxFunction) -> dict[str, str]:
        text, named = _ptx_code(function.name, function.header, function.body, self._names)
        return {"text": text, "data": digest(*map(self._variables.__getitem__, named))}


@lru_cache(maxsize=RECENT_FUNCTIONS)
def _ptx_code(name: str, header: str, body: str, variables: frozenset[str]) -> tuple[str, list[str]]:
    """Its digest, and those of the variables that it names."""
    text = f"{header}{{{body}".replace(f"{name}_param_", "param_")
    for pattern in (_PTX_LINE_NOTE, _PTX_DEBUG_LABEL, _PTX_BLOCK_NUMBER, _PTX_DEPOT):
        text = pattern.sub("", text)
    may_name_one = len(variables) > _FEW_VARIABLES or any(variable in text for variable in variables)
    words = dict.fromkeys(_PTX_OPERAND.findall(text) if may_name_one else ())
    named = [word for word in words if word in variables]
    return digest(without_hashes(text).encode().translate(None, b" \t\r\n")), named


@lru_cache(maxsize=16)  # the modules of a library repeat its tables
def _ptx_initial(value: str) -> str:
    numbers = value.strip().strip("{}").replace(",", " ").split()
    text = " ".join(numbers)
    is_short_text = len(numbers) < 4096 and _PTX_BYTES.fullmatch(text)
    if is_short_text and _SOURCE_PATH.fullmatch(bytes(int(number) % 256 for number in numbers).rstrip(b"\0") + b"\0"):
        return ""
    return digest(without_hashes(text).encode())


def _initial(segment: Segment) -> str:
    if len(segment.data) < 4096 and _SOURCE_PATH.fullmatch(segment.data):
        return ""
    targets = (f"{entry.offset} {_stable(entry.symbol)} {entry.addend}" for entry in segment.relocations)
    return digest(segment.data, str(segment.size), *targets)


def _stable(symbol: str) -> str:
    """The compiler numbers its literals and its copies of functions through a whole file."""
    if "$str" in symbol or "__unnamed_" in symbol:
        return ""
    name = _NUMBERED.sub("", symbol)
    kernel, _, rest = name.partition("_param_")
    return stable_name(demangle(kernel)) + rest
