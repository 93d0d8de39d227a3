"""The size of every function in one image, each kind measured in the cheapest way that it allows."""

import contextlib
import math
from collections import Counter
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct, field

from warpcount.code import arch as archs
from warpcount.code import digests, ptx
from warpcount.code.census import Census, take_census
from warpcount.code.cubin import Cubin, Function
from warpcount.code.images import Image, check_size
from warpcount.code.listed import ListedFunction
from warpcount.code.listing import read_listing
from warpcount.code.names import is_meant
from warpcount.code.opcodes import UNKNOWN
from warpcount.code.ptx_tables import abridged
from warpcount.code.resource_logs import LoggedFunction, read_resource_log
from warpcount.code.spills import spills
from warpcount.code.textcubin import read_text_cubin, tesla_count
from warpcount.code.unread import Unread
from warpcount.gpus.architectures import find_architecture
from warpcount.results.names import demangle
from warpcount.results.static import KernelSize, Level
from warpcount.results.words import shorten
from warpcount.toolchain.compiler import Build
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL, disassembler_for

_NEWEST_LIMIT = 512_000_000
_LISTING_HEADER_LINES = 100
"""`cuobjdump -sass -res-usage` prints the resources first."""


class Job(NamedTuple):
    image: Image
    arch: str | None
    pattern: str | None
    build: Build | None = None
    """Where the image was compiled just now."""
    has_digests: bool = True


class Findings(Struct):
    sizes: dict[int, KernelSize] = {}
    """By place among the image's functions."""
    other_archs: set[str] = set()
    other_names: list[str] = []
    """What the job did not ask for."""
    unread: Unread = field(default_factory=Unread)
    notes: list[str] = []
    failure: str = ""
    """Of the build whose log this is."""


def measure(job: Job) -> Findings:
    measuring = _Measuring(job)
    kinds = {
        "cubin": measuring.cubin,
        "ptx": measuring.ptx,
        "listing": measuring.listing,
        "text cubin": measuring.text_cubin,
        "resource log": measuring.resource_log,
    }
    kinds[job.image.kind]()
    return measuring.findings


class _Measuring:
    def __init__(self, job: Job) -> None:
        self.job, self.image = job, job.image
        self.findings = Findings()

    def cubin(self) -> None:
        cubin, build = Cubin(self.image.read(), self.image.origin), self.job.build
        arch = self.image.arch if self.image.arch and self.image.arch.endswith("f") else cubin.arch
        functions = enumerate(cubin.functions.values())
        chosen = {place: function for place, function in functions if self._wants(function.name, arch)}
        code, others = memoryview(cubin.elf.data), digests.CubinDigests(cubin)
        for (place, function), census in zip(chosen.items(), _censuses(cubin, list(chosen.values())), strict=True):
            resources, section = cubin.resources(function), function.section
            spilled = _spills(cubin, function, build)
            stores, loads = spilled or ((0, 0) if resources.local == 0 else (None, None))
            self.findings.sizes[place] = self._size(
                function.name,
                arch,
                "sass",
                census,
                kind=_kind(function.is_kernel, is_fragment=False),
                compiler=build.compiler if build else cubin.compiler,
                bytes=section.size,
                registers=resources.registers,
                shared=resources.shared,
                local=resources.local,
                constant=resources.constant,
                spill_stores=stores,
                spill_loads=loads,
                checksum=digests.checksum(code[section.offset : section.offset + section.size]),
                digests=others.of(function) if self.job.has_digests else {},
                max_threads=_max_threads(cubin, function),
            )

    def ptx(self) -> None:
        text, tables = abridged(ptx.text_of(self.image))
        arch, compiler = self.image.arch or ptx.target_of(text), ptx.compiler_of(text)
        texts = digests.PtxDigests(text, tables) if self.job.has_digests else None
        for place, function in enumerate(ptx.read_ptx(text, self.image.origin, self.findings.unread)):
            if self._wants(function.name, arch):
                self.findings.sizes[place] = self._size(
                    function.name,
                    arch,
                    "ptx",
                    Census.of(function.opcodes),
                    kind=_kind(function.is_kernel, function.is_fragment),
                    compiler=compiler,
                    shared=function.memory("shared") or None,
                    local=function.memory("local") or None,
                    digests=texts.of(function) if texts else {},
                )

    def listing(self) -> None:
        logged = {}
        if any("Resource usage:" in line for line in islice(self.image.lines(), _LISTING_HEADER_LINES)):
            log = read_resource_log(self.image.lines(), self.image.origin, self.job.arch)
            logged = {(function.name, function.arch): _resources(function) for function in log.functions}
        listed = read_listing(self.image.lines(), self.image.origin, self.job.arch, self.findings.unread)
        for place, function in enumerate(listed):
            if self._wants(function.name, function.arch):
                self.findings.sizes[place] = self._size(
                    function.name,
                    function.arch,
                    "sass",
                    _listed_census(function),
                    kind=_kind(function.is_kernel, function.is_fragment),
                    bytes=function.size,
                    checksum=digests.listed_checksum(function),
                    digests={"text": digests.listed_text(function)},
                    **logged.get((function.name, function.arch), {"registers": function.registers}),
                )

    def text_cubin(self) -> None:
        for place, function in enumerate(read_text_cubin(self.image.lines(), self.image.origin)):
            if self._wants(function.name, function.arch):
                self.findings.sizes[place] = self._size(
                    function.name,
                    function.arch,
                    "sass",
                    Census.of({UNKNOWN: tesla_count(function.words, self.image.origin)}),
                    kind=_kind(True, function.is_fragment),
                    bytes=4 * len(function.words),
                    digests={"text": digests.digest(str(function.words))},
                    registers=function.settings.get("reg"),
                    shared=function.settings.get("smem"),
                    local=function.settings.get("lmem"),
                )

    def resource_log(self) -> None:
        origin = self.image.origin
        check_size(len(self.image.stored), origin)
        log = read_resource_log(self.image.lines(), origin, self.job.arch)
        self.findings.notes.append(
            f"{origin} gives resources only. To count instructions, give the source or the binary."
        )
        if log.failure:
            self.findings.failure = f"{origin} is of a build that failed ({shorten(log.failure, 200)})"
        if log.may_count_reserved_shared:
            self.findings.notes.append(
                f"{origin} names no architecture. From sm_90 on, its shared memory includes 1 KiB that the system "
                "reserves: give --arch to leave that out."
            )
        for place, function in enumerate(log.functions):
            if self._wants(function.name, function.arch):
                self.findings.sizes[place] = KernelSize(
                    name=function.name,
                    demangled=demangle(function.name),
                    arch=function.arch,
                    level="sass",
                    total=None,
                    padding=None,
                    instructions=None,
                    opcodes={},
                    classes={},
                    kind="kernel" if function.is_kernel else "function",
                    file=origin,
                    spill_stores=function.spill_stores,
                    spill_loads=function.spill_loads,
                    **_resources(function),
                )

    def _wants(self, name: str, arch: str) -> bool:
        if self.job.arch and arch != archs.UNKNOWN and not archs.matches(arch, self.job.arch):
            self.findings.other_archs.add(arch)
        elif self.job.pattern is not None and not is_meant(name, self.job.pattern):
            self.findings.other_names.append(name)
        else:
            return True
        return False

    def _size(self, name: str, arch: str, level: Level, census: Census, **figures: Any) -> KernelSize:
        limit = _limit(arch) if level == "sass" else None
        return KernelSize(
            name=name,
            demangled=demangle(name),
            arch=arch,
            level=level,
            total=census.total,
            padding=census.padding,
            instructions=census.total - census.padding,
            opcodes=census.opcodes,
            classes=census.classes,
            file=self.image.origin,
            in_fatbin=self.image.arch is not None and self.image.kind != "listing",
            limit=limit,
            limit_percent=limit and 100 * census.total / limit,
            **figures,
        )


def _spills(cubin: Cubin, function: Function, build: Build | None) -> tuple[int, int] | None:
    """With those of the functions inside its section, which the compiler logs apart."""
    logged = build.spills.get(function.name) if build else None
    if build is None or logged is None:
        return spills(cubin, function)
    inside = [build.spills.get(name.rpartition("$")[2], (0, 0)) for _, name in cubin.called_inside(function)]
    if not any(map(any, inside)):
        return logged
    stores, loads = map(sum, zip(logged, *inside, strict=True))
    return spills(cubin, function) or (stores, loads)


def _max_threads(cubin: Cubin, function: Function) -> int | None:
    required, largest, _ = cubin.launch_bounds(function)
    return math.prod(cubin.unpack("<3I", required or largest)) if required or largest else None


def _resources(function: LoggedFunction) -> dict[str, Any]:
    return {name: getattr(function, name) for name in ("registers", "shared", "local", "constant")}


def _censuses(cubin: Cubin, functions: list[Function]) -> list[Census]:
    censuses = take_census(cubin, functions)
    number = archs.number(cubin.arch)
    if number < OLDEST_IN_WHEEL and disassembler_for(number):
        from warpcount.code.modules import CubinModule, NoDisassembler

        module = CubinModule(cubin)
        with contextlib.suppress(NoDisassembler):  # the counts stand, and a note says what would read the code
            module.prepare([function.name for function in functions])
            return [_listed_census(module.listed(function.name)) for function in functions]
    return censuses


def _listed_census(function: ListedFunction) -> Census:
    padding = function.padding
    opcodes = Counter(line.statement.opcode for line in function.lines[: len(function.lines) - padding])
    return Census.of(opcodes, padding)


def _kind(is_kernel: bool, is_fragment: bool) -> str:
    return "fragment" if is_fragment else "kernel" if is_kernel else "function"


@cache
def _limit(arch: str) -> int | None:
    if arch == archs.UNKNOWN:
        return None
    known = find_architecture(arch)
    return known.kernel_size_limit if known else _NEWEST_LIMIT
