"""What to mend in a kernel, and where its registers go."""

from typing import Literal

from warpcount.results.common import Record, SourceLine

AdviceKind = Literal[
    "uncoalesced",
    "bank-conflicts",
    "atomics",
    "spills",
    "local-memory",
    "doubles",
    "division",
    "divergence",
    "partial-warps",
    "occupancy",
    "tail",
    "small-grid",
]


class Advice(Record, frozen=True):
    """One avoidable cost in one kernel."""

    kind: AdviceKind
    kernel: str
    """Demangled."""
    cost: str
    mend: str
    """Both are whole sentences."""
    speedup: float | None = None
    """The launch's predicted time over its time when mended. None if that was not simulated."""
    source: tuple[SourceLine, ...] = ()
    """The costliest line first. For a launch's shape, it is the kernel's first line."""
    text: str = ""
    """Of the first of those lines."""
    addresses: tuple[int, ...] = ()
    """The costliest instruction first."""


class LineRegisters(Record, frozen=True):
    """One source line's demand for registers."""

    source: SourceLine | None
    address: int
    """Of the instruction at which most are live."""
    live_registers: int | None
    """The most that hold a value at once. None before sm_75."""
    spill_stores: int = 0
    spill_loads: int = 0
    """Both in bytes of its code, as `ptxas -v` counts them."""
