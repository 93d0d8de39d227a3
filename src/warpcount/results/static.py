"""The size of kernels' code."""

from collections.abc import Iterable
from typing import Literal

from warpcount.results.advice import Advice, LineRegisters
from warpcount.results.common import Document, Record, SourceLine

Level = Literal["sass", "ptx"]

BREAKDOWNS = ("line", "function", "opcode", "file")

UNATTRIBUTED = "(no line information)"
"""The label of what a breakdown cannot place."""


class Share(Record, frozen=True):
    """One entry of a breakdown."""

    label: str
    instructions: int
    source: SourceLine | None = None
    text: str = ""
    """The source line's text, if the file belongs to the build."""
    parts: tuple["Share", ...] = ()
    """What was inlined here, largest first. If there are parts, they add up to `instructions`."""


class KernelSize(Record, frozen=True, kw_only=True):
    """One kernel for one architecture. A figure that the input does not give is None."""

    name: str
    """Mangled."""
    demangled: str
    arch: str
    level: Level
    total: int | None
    padding: int | None
    instructions: int | None
    """All three are None for a build log, which gives only resources."""
    opcodes: dict[str, int]
    """Largest first. Like `classes` and each breakdown, it adds up to `instructions`."""
    classes: dict[str, int]
    kind: Literal["kernel", "function", "fragment"] = "kernel"
    """A function is separately compiled device code; a fragment is a paste with no header."""
    file: str = ""
    compiler: str = "unknown"
    bytes: int | None = None
    """With padding and control words."""
    registers: int | None = None
    shared: int | None = None
    local: int | None = None
    constant: int | None = None
    spill_stores: int | None = None
    spill_loads: int | None = None
    """Memory and spills are in bytes, spills as `ptxas -v` gives them."""
    limit: int | None = None
    """The most instructions that a kernel may have on this architecture."""
    limit_percent: float | None = None
    checksum: str | None = None
    """Of the machine code: equal for duplicates."""
    digests: dict[str, str] = {}  # noqa: RUF012
    """Of what else `diff` compares, as far as the input holds it: `text`, `data` and `launch bounds`."""
    max_threads: int | None = None
    """The largest block that the kernel's own bounds allow."""
    in_fatbin: bool = False
    breakdowns: dict[str, tuple[Share, ...]] = {}  # noqa: RUF012  (msgspec copies it)
    """By `line`, `function`, `opcode` or `file`: those that were asked for, largest first."""
    registers_by_line: tuple[LineRegisters, ...] = ()
    """These come with the breakdown by line."""

    @property
    def spills(self) -> int | None:
        """Stores and loads together."""
        return None if self.spill_stores is None else self.spill_stores + (self.spill_loads or 0)


class Group(Record, frozen=True):
    """Kernels taken together: an architecture, a template's instances, or copies of the same code."""

    name: str
    arch: str
    level: Level
    kernels: int
    instructions: int | None
    bytes: int | None = None


class Compile(Record, frozen=True):
    file: str
    compiler: str
    seconds: float
    """As measured when it was really compiled, and not taken from the cache."""


class StaticResult(Document, frozen=True, kw_only=True, tag="static"):
    files: tuple[str, ...]
    kernels: tuple[KernelSize, ...]
    """In the order of the input, SASS before PTX."""
    architectures: tuple[Group, ...] = ()
    families: tuple[Group, ...] = ()
    """Names that several kernels share, such as a template's, largest first."""
    duplicates: tuple[Group, ...] = ()
    """Kernels with the same machine code, named after the first, largest first."""
    compiles: tuple[Compile, ...] = ()
    notes: tuple[str, ...] = ()
    omissions: tuple[str, ...] = ()
    """Why code may be missing: a log is of a build that failed, or lines of a listing were skipped."""
    advice: tuple[Advice, ...] | None = None
    """From the code alone. None if it was not asked for."""
    advice_gap: str = ""
    """What the advice leaves out, and why."""


def instructions_of(sized: Iterable[KernelSize]) -> int | None:
    """Their sum, unless one is not known."""
    counts = [size.instructions for size in sized]
    return None if None in counts else sum(filter(None, counts))
