"""The kernels of one cubin or one listing, made on demand."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import msgspec

from warpcount import storage
from warpcount.code import arch as archs
from warpcount.code import elf
from warpcount.code.cubin import Attribute, Cubin, Function
from warpcount.code.damage import Damaged
from warpcount.code.linking import Linked, Symbols, callee_addresses, link, reachable, symbols_in
from warpcount.code.listed import ListedFunction
from warpcount.code.listing import read_listing
from warpcount.code.model import ALLOCATOR_MBARRIER, DEVICE_RUNTIME, KernelCode, ModuleData
from warpcount.code.plain import is_plain, link_plain
from warpcount.code.raw import split_words
from warpcount.code.spills import spills
from warpcount.code.templates import Decoded
from warpcount.code.variables import Variables
from warpcount.code.vocabulary import vocabulary_of
from warpcount.errors import InputError
from warpcount.gpus.architectures import OLDEST_EXECUTED
from warpcount.patterns import regex
from warpcount.toolchain.disassembler import advice_for, disassemble, disassembler_for
from warpcount.toolchain.tools import Tool, ToolError

_BYTES_FOR_A_START = 256 * 1024
"""Disassembling so much code takes about as long as starting nvdisasm once more."""
_SECTION_START = regex(r"^(?=\s*\.section\s)", re.MULTILINE)
_TEXT_SECTION = regex(r"\s*\.section\s+\.text\.([^\s,]+)")
_RUN_OF_SPACES = regex(r"  +")


class NoDisassembler(InputError):
    """The code is older than any nvdisasm at hand."""


class _Stored(msgspec.Struct, frozen=True):
    linked: Linked
    sections: tuple[str, ...]
    shared: int | None


class CubinModule:
    def __init__(self, cubin: Cubin, compiler: str | None = None) -> None:
        self.cubin = cubin
        self.arch = cubin.arch
        self._compiler = compiler or cubin.compiler
        self._variables = Variables(cubin)
        self._kernels: dict[str, KernelCode] = {}
        self._texts: dict[str, bytes] = {}
        self._unlinked: dict[str, tuple[list[int], list[Decoded]]] = {}
        self._calls = 0

    @property
    def names(self) -> list[str]:
        return [name for name, function in self.cubin.functions.items() if function.is_kernel]

    @property
    def data(self) -> ModuleData:
        return self._variables.module

    def fingerprint(self, name: str) -> str:
        return storage.digest(self.cubin.code(self.cubin.functions[name]))

    def kernel(self, name: str) -> KernelCode:
        if name not in self._kernels:
            self._kernels[name] = self._kernel(self.cubin.functions[name])
        return self._kernels[name]

    def is_plain(self, name: str) -> bool:
        """Whether it is read from its bytes, with no listing."""
        return not self._linked and is_plain(self.cubin, self.cubin.functions[name])

    def unread_words(self, names: Iterable[str]) -> Iterator[list[int]]:
        """The code of those plain kernels that nvdisasm has yet to be asked about."""
        unmade = (name for name in names if name not in self._kernels and self.is_plain(name))
        return (self._words(name) for name in unmade if not self._read(name))

    def listed(self, name: str) -> ListedFunction:
        """One section as nvdisasm prints it."""
        self.prepare([name])
        text = zlib.decompress(self._texts[name]).decode()
        functions = list(read_listing(text.splitlines(), self.cubin.origin, self.arch))
        if len(functions) != 1:
            raise Damaged(self.cubin.origin, f"nvdisasm finds no code for {name[:80]}")
        return functions[0]

    def prepare(self, names: Sequence[str]) -> None:
        """Disassemble these functions in one call, if they have not been."""
        missing = [name for name in names if name not in self._texts]
        if not missing:
            return
        functions = self.cubin.functions
        whole_key = self._tool.key(self._digest)
        stored = storage.recall("listings-1", whole_key)
        if stored is None:
            is_whole = self._start_covers_all() or len(missing) > min(len(functions) // 2, 1000)
            symbols = [] if is_whole else [functions[name].symbol for name in missing]
            key = storage.digest(whole_key, str(symbols)) if symbols else whole_key
            stored = storage.cached("listings-1", key, lambda: self._disassemble(symbols))
        self._texts |= msgspec.msgpack.decode(stored, type=dict[str, bytes])
        if lost := [name for name in missing if name not in self._texts]:
            raise Damaged(self.cubin.origin, f"nvdisasm finds no code for {lost[0][:80]}")

    def _start_covers_all(self) -> bool:
        """Counts a start of nvdisasm, and says whether the whole module would cost no more than the starts so far."""
        self._calls += 1
        return sum(each.section.size for each in self.cubin.functions.values()) <= _BYTES_FOR_A_START * self._calls

    def _disassemble(self, symbols: list[int]) -> bytes:
        try:
            listing = disassemble(self._tool, self.cubin.elf.data, symbols)
        except ToolError as error:
            reason = " ".join(str(error).splitlines()[0].split())
            if archs.number(self.arch) < 75 or "SM" in reason or "sm_" in reason:
                raise NoDisassembler(f"{self._tool.path} does not read {self.arch} code ({reason}).") from error
            raise Damaged(self.cubin.origin, f"nvdisasm refuses it ({reason})") from error
        # Static functions of several files can share a name. Their sections are listed in the file's order.
        namesakes: dict[str, list[str]] = {}
        for name, function in sorted(self.cubin.functions.items(), key=lambda item: item[1].section.offset):
            if not symbols or function.symbol in symbols:
                namesakes.setdefault(function.section.name[6:], []).append(name)
        texts = {}
        for text in _SECTION_START.split(_RUN_OF_SPACES.sub(" ", listing)):
            if (section := _TEXT_SECTION.match(text)) and namesakes.get(section[1]):
                texts[namesakes[section[1]].pop(0)] = zlib.compress(text.encode(), 1)
        return msgspec.msgpack.encode(texts)

    @cached_property
    def _tool(self) -> Tool:
        number = archs.number(self.arch)
        tool = disassembler_for(number)
        if tool is not None:
            return tool
        holds = f"{self.cubin.origin} holds {self.arch} code"
        if number >= OLDEST_EXECUTED.number:
            raise NoDisassembler(f"{holds}, which no nvdisasm at hand reads. To execute it, {advice_for(number)}.")
        raise NoDisassembler(
            f"{holds}. Code older than {OLDEST_EXECUTED.name} is not executed: recompile it for a newer target, or "
            f"count it statically with `warpcount static`. To see its instructions, {advice_for(number)}."
        )

    @cached_property
    def _allocator_mbarrier(self) -> int:
        name = "__nv_reservedSMEM_tmem_allocation_pipeline_mbarrier"
        return next((symbol.value for symbol in self.cubin.elf.symbols if symbol.name == name), ALLOCATOR_MBARRIER)

    @cached_property
    def _digest(self) -> str:
        return storage.digest(self.cubin.elf.data)

    @cached_property
    def _callees(self) -> dict[str, ListedFunction]:
        self.prepare(list(self._linked))
        return {name: self.listed(name) for name in self._linked}

    @cached_property
    def _linked(self) -> dict[str, Function]:
        """The functions that a kernel can have in its code. The device runtime's only lead on into the driver."""
        functions = self.cubin.functions.items()
        return {name: each for name, each in functions if not each.is_kernel and not name.startswith(DEVICE_RUNTIME)}

    def _kernel(self, function: Function) -> KernelCode:
        cubin = self.cubin
        stored = self._from_bytes(function) or self._from_listing(function)
        attributes = cubin.attributes(function)
        values = dict(attributes)
        resources = cubin.resources(function)
        callees = [cubin.functions[name] for name in stored.sections[1:]]
        bank = values.get(Attribute.PARAMETER_BANK)
        bounds, required = (values.get(key) for key in (Attribute.MAX_THREADS, Attribute.REQUIRED_BLOCK))
        cluster = values.get(Attribute.CLUSTER)
        x, y, z = cubin.unpack("<3I", required) if required else (0, 0, 0)
        width, height, depth = cubin.unpack("<3I", cluster) if cluster else (0, 0, 0)
        return KernelCode(
            name=function.name,
            arch=self.arch,
            instructions=stored.linked.instructions,
            padding=stored.linked.padding,
            compiler=self._compiler,
            parameters=cubin.parameters(attributes),
            parameter_base=cubin.unpack("<IH", bank)[1] if bank else None,
            registers=resources.registers,
            shared=resources.shared if stored.shared is None else stored.shared,
            local=max(resources.local, sum(cubin.stack(part) for part in [function, *callees])),
            spills=_spills(cubin, [function, *callees]),
            barriers=max(map(cubin.barriers, [function, *callees])),
            mask_registers=cubin.mask_registers(function),
            max_threads=math.prod(cubin.unpack("<3I", bounds)) if bounds else None,
            required_block=(x, y, z) if required else None,
            cluster=(width, height, depth) if cluster else None,
            needs_cluster=Attribute.EXPLICIT_CLUSTER in values,
            max_cluster=int.from_bytes(values.get(Attribute.MAX_CLUSTER, b""), "little") or None,
            allocator_mbarrier=self._allocator_mbarrier,
            banks=self._variables.own_banks(stored.sections)[0],
            functions=stored.linked.functions,
            data=self.data,
        )

    def _from_bytes(self, function: Function) -> _Stored | None:
        if not self.is_plain(function.name):
            return None
        name = function.name
        if not self._read(name):
            names = self.cubin.functions if self._start_covers_all() else [name]
            vocabulary_of(self.arch).learn(map(self._words, filter(self.is_plain, names)))
        linked = link_plain(self.cubin, function, *self._unlinked.pop(name)) if self._read(name) else None
        return _Stored(linked, (name,), None) if linked else None

    def _read(self, name: str) -> bool:
        """Whether the vocabulary has all of a plain kernel."""
        if name not in self._unlinked and (decoded := vocabulary_of(self.arch).read(words := self._words(name))):
            self._unlinked[name] = words, decoded
        return name in self._unlinked

    def _words(self, name: str) -> list[int]:
        return split_words(self.cubin.code(self.cubin.functions[name]))

    def _from_listing(self, function: Function) -> _Stored:
        key = self._tool.key(storage.digest_of_sources("code"), self._digest, function.name)
        if encoded := storage.recall("kernels", key):
            return msgspec.json.decode(encoded, type=_Stored)
        stored = self._link(function)
        storage.remember("kernels", key, msgspec.json.encode(stored))
        return stored

    def _link(self, function: Function) -> _Stored:
        callees = self._callees
        parts = reachable(self.listed(function.name), callees) if function.is_kernel else [self.listed(function.name)]
        unique = {id(listed): name for name, listed in callees.items()}
        sections = (function.name, *(unique[id(part)] for part in parts[1:]))
        for part, name in zip(parts, sections, strict=True):
            part.name = name
        symbols, shared = Symbols(renamed=self._renamed), None
        if self.cubin.elf.header.type == elf.RELOCATABLE:
            symbols.constants = self._variables.unlinked_constants(self._variables.own_banks(sections)[1])
            symbols.numbers, shared = self._variables.unlinked_shared(set().union(*map(symbols_in, parts)))
        return _Stored(link(parts, self._addresses, symbols), sections, shared)

    @cached_property
    def _addresses(self) -> dict[str, int]:
        functions = self.cubin.functions.values()
        kernels = [function.section.size for function in functions if function.is_kernel]
        return callee_addresses(kernels, {name: each.section.size for name, each in self._linked.items()})

    @cached_property
    def _renamed(self) -> dict[tuple[str, int], str]:
        names, symbols = self._variables.names, self.cubin.elf.symbols
        return {
            (function.name, entry.offset): names[entry.symbol]
            for function in self.cubin.functions.values()
            for entry in self.cubin.elf.relocations.get(symbols[function.symbol].section, ())
        }


class ListingModule:
    """The functions that a listing has for one architecture."""

    def __init__(self, functions: Iterable[ListedFunction], arch: str) -> None:
        self.arch = arch
        self._functions = {function.name: function for function in functions}
        self._callees = {name: function for name, function in self._functions.items() if not function.is_kernel}
        sizes = {name: function.lines[-1].address + 16 for name, function in self._functions.items()}
        callee_sizes = {name: sizes[name] for name in self._callees}
        self._addresses = callee_addresses([sizes[name] for name in self.names], callee_sizes)
        self._kernels: dict[str, KernelCode] = {}

    @property
    def names(self) -> list[str]:
        kernels = [name for name, function in self._functions.items() if function.is_kernel]
        return kernels or list(self._functions)

    def fingerprint(self, name: str) -> str:
        return storage.digest(repr([line.statement for line in self._functions[name].lines]))

    def kernel(self, name: str) -> KernelCode:
        if name not in self._kernels:
            function = self._functions[name]
            linked = link(reachable(function, self._callees), self._addresses)
            self._kernels[name] = KernelCode(
                name=name,
                arch=self.arch,
                instructions=linked.instructions,
                padding=linked.padding,
                registers=function.registers,
                barriers=function.barriers,
                functions=linked.functions,
                gap=function.gap,
            )
        return self._kernels[name]


def _spills(cubin: Cubin, functions: Sequence[Function]) -> tuple[int, int] | None:
    stores = loads = 0
    for function in functions:
        spilled = spills(cubin, function) or (None if cubin.stack(function) else (0, 0))
        if spilled is None:
            return None
        stores, loads = stores + spilled[0], loads + spilled[1]
    return stores, loads
