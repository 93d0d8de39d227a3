"""What a cubin says about its functions, without disassembling them."""

import re
import struct
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from msgspec import Struct

from warpcount.code import arch as archs
from warpcount.code import elf
from warpcount.code.damage import Damaged
from warpcount.code.model import Parameter

_ENTRY = 0x10
_RESERVED_SHARED = 1024
_UNKNOWN_STACK = 0xFFFFFFFF
_SIZED_VALUE = 4
_ACCELERATOR_TARGET = 9
_GENERAL_REGISTER = b"\0\0\5"
_SPILL_NOTE = 1


class Attribute(IntEnum):
    """The keys of `.nv.info`."""

    MAX_THREADS = 0x05
    PARAMETER_BANK = 0x0A
    REQUIRED_BLOCK = 0x10
    FRAME_SIZE = 0x11
    MIN_STACK_SIZE = 0x12
    PARAMETER = 0x17
    SYNC_ADDRESSES = 0x28
    SYNC_MASKS = 0x29
    REGISTERS = 0x2F
    BRANCH_TARGETS = 0x34
    CLUSTER = 0x3D
    EXPLICIT_CLUSTER = 0x3E
    MAX_CLUSTER = 0x3F
    LARGE_PARAMETER = 0x45
    BARRIERS = 0x4C
    ANNOTATIONS = 0x55


_BOUNDS = tuple(
    bytes((_SIZED_VALUE, key, 12, 0)) for key in (Attribute.REQUIRED_BLOCK, Attribute.MAX_THREADS, Attribute.CLUSTER)
)
"""How each of these attributes starts."""


class Function(Struct):
    """The owner of one `.text` section."""

    name: str
    is_kernel: bool
    symbol: int
    section: elf.Section


class Resources(Struct):
    registers: int | None
    shared: int
    local: int
    constant: int
    """The function's own constant banks, without bank 0."""


def header_arch(header: elf.Header) -> str:
    """The architecture as far as the ELF header tells: newer cubins keep the `a` elsewhere."""
    if header.abi >= 8:
        return f"sm_{header.flags >> 8 & 0xFF}{'a' if header.flags & 0x8 else ''}"
    number = header.flags & 0xFF
    return f"sm_{number}{'a' if header.flags & 0x800 and number >= 90 else ''}"


class Cubin:
    def __init__(self, data: bytes, origin: str) -> None:
        self.elf = elf.Elf(data, origin)
        self.origin = origin
        self.arch = header_arch(self.elf.header)
        if self.elf.header.machine != elf.MACHINE_CUDA or archs.number(self.arch) < 10 or not self.elf.sections:
            raise Damaged(origin, "its ELF header is not a cubin's")
        specific = any(key == _ACCELERATOR_TARGET and value[:1] == b"\1" for key, value in self._info(".nv.compat"))
        if specific and not self.arch.endswith("a"):
            self.arch += "a"

    @cached_property
    def functions(self) -> dict[str, Function]:
        functions = {}
        sections = self.elf.sections
        for index, symbol in enumerate(self.elf.symbols):
            if symbol.type == elf.FUNCTION and 0 < symbol.section < len(sections):
                section = sections[symbol.section]
                if section.name[6:] == symbol.name and section.name.startswith(".text."):
                    name = symbol.name if symbol.name not in functions else f"{symbol.name}#{index}"
                    functions[name] = Function(name, bool(symbol.other & _ENTRY), index, section)
        if len(functions) != sum(section.name.startswith(".text.") for section in sections):
            raise Damaged(self.origin, "its code sections and its symbols do not agree")
        if sum(function.section.size for function in functions.values()) > len(self.elf.data):
            raise Damaged(self.origin, "its code sections overlap")
        return functions

    @cached_property
    def compiler(self) -> str:
        note = self.elf.content(self.elf.by_name.get(".note.nv.tkinfo"))
        if found := re.search(rb"\0(\w{1,20})\0Cuda compilation tools, release [\d.]{1,9}, V([\d.]{1,20})", note):
            return f"{found[1].decode()} {found[2].decode()}"
        (version,) = struct.unpack_from("<I", self.elf.data, 20)  # older cubins keep the release here: 118 for 11.8
        return f"ptxas {version // 10}.{version % 10}" if 20 <= version < 200 else "unknown"

    @cached_property
    def marks_spills(self) -> bool:
        """Whether a function with no spill notes is known to have no spills."""
        release = re.search(r" (\d{1,3})\.", self.compiler)
        return release is not None and int(release[1]) >= 13

    def called_inside(self, function: Function) -> list[tuple[int, str]]:
        """The address and name of each function that shares this one's section."""
        return self._inner_functions.get(self.elf.symbols[function.symbol].section, [])

    def code(self, function: Function) -> bytes:
        return self.elf.content(function.section)

    def attributes(self, function: Function) -> list[tuple[int, bytes]]:
        return list(self._info(f".nv.info.{function.name}"))

    def values(self, function: Function, wanted: Attribute) -> list[bytes]:
        """An attribute of any length. Most functions lack the rare ones, which shows without walking the list."""
        name = f".nv.info.{function.name}"
        if bytes((_SIZED_VALUE, wanted)) not in self.elf.content(self.elf.by_name.get(name)):
            return []
        return [value for key, value in self._info(name) if key == wanted]

    def spill_offsets(self, function: Function) -> list[int] | None:
        """Of the instructions that the compiler has marked as spills or refills. None if it has other notes."""
        notes = b"".join(self.values(function, Attribute.ANNOTATIONS))
        if len(notes) % 8:
            return None
        pairs = list(struct.iter_unpack("<II", notes))
        are_spills = all(kind == _SPILL_NOTE and offset + 16 <= function.section.size for kind, offset in pairs)
        return [offset for _, offset in pairs] if are_spills else None

    def launch_bounds(self, function: Function) -> tuple[bytes, ...]:
        """Its required block, largest block and cluster: three u32 each, or nothing.

        They are searched for, because a library has too many kernels to walk each one's attributes.
        """
        info = self.elf.content(self.elf.by_name.get(f".nv.info.{function.name}"))
        return tuple([info.partition(start)[2][:12] for start in _BOUNDS])

    def mask_registers(self, function: Function) -> dict[int, int]:
        addresses, masks = (
            b"".join(self.values(function, key)) for key in (Attribute.SYNC_ADDRESSES, Attribute.SYNC_MASKS)
        )
        if len(addresses) != len(masks) or len(masks) % 4:
            return {}
        pairs = zip(struct.iter_unpack("<I", addresses), struct.iter_unpack("<B3s", masks), strict=True)
        return {address: register for (address,), (register, file) in pairs if file == _GENERAL_REGISTER}

    def barriers(self, function: Function) -> int:
        counts = (value[0] for key, value in self.attributes(function) if key == Attribute.BARRIERS and value)
        return next(counts, function.section.flags >> 20 & 0x1F)

    def resources(self, function: Function) -> Resources:
        name, section = function.name, function.section
        shared = self._size(f".nv.shared.{name}")
        if archs.number(self.arch) >= 90 and self.elf.header.type != elf.RELOCATABLE:
            shared = max(0, shared - _RESERVED_SHARED)
        return Resources(
            registers=self._by_symbol.get((Attribute.REGISTERS, function.symbol)) or section.info >> 24 or None,
            shared=shared,
            local=self.stack(function) + self._size(f".nv.local.{name}"),
            constant=self._own_constants.get(name, 0),
        )

    def stack(self, function: Function) -> int:
        """With the functions that it calls, where the compiler could add them up."""
        stack = self._by_symbol.get((Attribute.MIN_STACK_SIZE, function.symbol), _UNKNOWN_STACK)
        frame = self._by_symbol.get((Attribute.FRAME_SIZE, function.symbol), 0)
        return frame if stack == _UNKNOWN_STACK else max(stack, frame)

    def parameters(self, attributes: list[tuple[int, bytes]]) -> tuple[Parameter, ...]:
        found = {}
        for key, value in attributes:
            if key in (Attribute.PARAMETER, Attribute.LARGE_PARAMETER):
                _, ordinal, offset, packed = self.unpack("<IHHI", value)
                found[ordinal] = Parameter(offset, packed >> 18 if key == Attribute.PARAMETER else packed & 0xFFFF)
        return tuple(found[ordinal] for ordinal in sorted(found))

    def unpack(self, layout: str, value: bytes) -> tuple[int, ...]:
        if len(value) < struct.calcsize(layout):
            raise Damaged(self.origin, "an attribute in .nv.info is too short")
        return struct.unpack_from(layout, value)

    @cached_property
    def _inner_functions(self) -> dict[int, list[tuple[int, str]]]:
        inner: dict[int, list[tuple[int, str]]] = {}
        for symbol in self.elf.symbols:
            if symbol.type == elf.FUNCTION and symbol.value:
                inner.setdefault(symbol.section, []).append((symbol.value, symbol.name))
        return inner

    @cached_property
    def _by_symbol(self) -> dict[tuple[int, int], int]:
        pairs = ((key, struct.unpack("<II", value)) for key, value in self._info(".nv.info") if len(value) == 8)
        return {(key, symbol): amount for key, (symbol, amount) in pairs}

    @cached_property
    def _own_constants(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        for section in self.elf.sections:
            if section.name.startswith(".nv.constant") and not section.name.startswith(".nv.constant0."):
                owner = section.name[4:].partition(".")[2]
                sizes[owner] = sizes.get(owner, 0) + section.size
        return sizes

    def _size(self, name: str) -> int:
        section = self.elf.by_name.get(name)
        return section.size if section else 0

    def _info(self, name: str) -> Iterator[tuple[int, bytes]]:
        data = self.elf.content(self.elf.by_name.get(name))
        at, end = 0, len(data)
        while at + 4 <= end:
            if data[at] == _SIZED_VALUE:
                following = at + 4 + data[at + 2] + (data[at + 3] << 8)
                yield data[at + 1], data[at + 4 : following]
                at = following
            else:
                yield data[at + 1], data[at + 2 : at + 4]
                at += 4
        if at > end:
            raise Damaged(self.origin, f"{name[:60]} ends in the middle of an attribute")
