"""What changed between two builds or two saved results."""

from typing import Literal

from warpcount.results.common import Document, Record
from warpcount.results.static import Level
from warpcount.results.timing import Prediction

Status = Literal["added", "removed", "changed", "unchanged"]
Measure = Literal["static", "executed", "time"]


class Figures(Record, frozen=True):
    """One side of a comparison. A figure that the input does not give is None."""

    instructions: int | None
    """In the code, or executed by warps as work: see the result's `measure`."""
    registers: int | None = None
    spills: int | None = None
    """Bytes of spill stores and loads together."""
    shared: int | None = None
    local: int | None = None
    time: int | None = None
    """Predicted nanoseconds."""
    sectors: int | None = None
    """Of global memory."""
    bank_conflicts: int | None = None
    """Wavefronts of shared memory beyond the ideal."""


class LostOccupancy(Record, frozen=True):
    threads: int
    """In a block."""
    old: float
    new: float
    """Theoretical occupancy, in percent."""


class KernelChange(Record, frozen=True, kw_only=True):
    name: str
    """Mangled, as on the new side if it is there."""
    demangled: str
    arch: str
    level: Level
    status: Status
    old: Figures | None
    new: Figures | None
    delta: int | None
    """New instructions minus old."""
    opcodes: dict[str, int]
    """The same for each opcode that changed, largest change first."""
    differences: tuple[str, ...] = ()
    """What differs beside the figures. Of: code, data, launch bounds, counts, launches, architecture."""
    lost_occupancy: LostOccupancy | None = None
    test: str = ""


class TestChange(Record, frozen=True):
    """A test of a run, or a result in a folder."""

    name: str
    """Empty for the launches that are in no test."""
    status: Status
    old: Figures | None
    new: Figures | None
    """Its kernels added up. Of the figures that belong to code, the largest."""
    is_over_budget: bool = False


class DiffLine(Record, frozen=True):
    """One line of a SASS diff. Only changes and the lines around them are kept."""

    mark: Literal[" ", "-", "+", "..."]
    text: str = ""
    old_address: int | None = None
    new_address: int | None = None
    old_text: str = ""
    """Of a line that matches. Its registers and addresses may differ from those in `text`, which is the new one."""


class DiffResult(Document, frozen=True, kw_only=True, tag="diff"):
    old: str
    new: str
    """The inputs' names."""
    measure: Measure
    old_total: int | None
    new_total: int | None
    kernels: tuple[KernelChange, ...]
    """The largest change first, test by test."""
    budgets: tuple[str, ...] = ()
    """The budgets that were checked, in words."""
    violations: tuple[str, ...] = ()
    """A sentence for each budget that a kernel exceeds."""
    warnings: tuple[str, ...] = ()
    listing: tuple[DiffLine, ...] = ()
    """The SASS diff of the first kernel, when only that one changed."""
    listing_is_literal: bool = False
    """Whether it shows changed registers and addresses, which it does when nothing else differs."""
    old_polling: int = 0
    new_polling: int = 0
    """Executed instructions that are in no other figure, since timing decides them."""
    old_prediction: Prediction | None = None
    new_prediction: Prediction | None = None
    """If both sides have times. A program's hold only the sum of its kernels' times."""
    tests: tuple[TestChange, ...] = ()
    """Those over budget first, and then the largest change."""
