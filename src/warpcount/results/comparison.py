"""Several versions of a kernel, side by side."""

from typing import Literal

from warpcount.results.common import Document, Occupancy, Record
from warpcount.results.launch import SECTORS, TOTAL, Certainty
from warpcount.results.timing import DURATION

Setting = bool | int | float | str
Agreement = Literal["reference", "identical", "close", "different", "incomparable"]
Failure = Literal["build", "launch", "fault"]
"""It did not build, its launch was refused, or it faulted."""
Ranking = Literal[
    "time", "work", "instructions", "sectors", "bank_conflicts", "registers", "spills", "occupancy", "code"
]
"""`work` stands in for a time that is missing, and `code` is the size of the code."""


class Outputs(Record, frozen=True):
    """What a version left in its buffers, held against what the reference left."""

    agreement: Agreement
    error: float | None = None
    """The greatest difference, over the size of the reference's number plus the root mean square of its buffer."""
    detail: str = ""
    """Where they differ most, or why they cannot be compared."""


class Variant(Record, frozen=True, kw_only=True):
    """One version. A figure that is not known is None."""

    name: str
    file: str = ""
    kernel: str | None = None
    """The mangled name."""
    demangled: str | None = None
    arch: str | None = None
    settings: dict[str, Setting] = {}  # noqa: RUF012  (msgspec copies it)
    """The values of what was varied."""
    failure: Failure | None = None
    error: str = ""
    """The reason for its failure."""
    grid: tuple[int, int, int] | None = None
    block: tuple[int, int, int] | None = None
    dynamic_shared: int | None = None
    certainty: Certainty | None = None
    """Of its counts."""
    metrics: dict[str, int | float | None] = {}  # noqa: RUF012
    """The counted and the predicted ones."""
    gpu: str | None = None
    caches: str | None = None
    limiter: str | None = None
    expected_error: float | None = None
    """These four are of the predicted time."""
    bank_conflicts: int | None = None
    """The wavefronts of shared memory beyond the fewest that could carry its bytes."""
    occupancy: Occupancy | None = None
    instructions: int | None = None
    """In the code, without padding."""
    registers: int | None = None
    shared: int | None = None
    local: int | None = None
    spill_stores: int | None = None
    spill_loads: int | None = None
    """Static shared memory, local memory and spills are in bytes."""
    outputs: Outputs | None = None
    """If it was executed."""
    notes: tuple[str, ...] = ()

    @property
    def time(self) -> float | None:
        """Predicted, in nanoseconds."""
        return self.metrics.get(DURATION)

    @property
    def executed(self) -> float | None:
        return self.metrics.get(TOTAL)

    @property
    def sectors(self) -> float | None:
        return self.metrics.get(SECTORS)

    @property
    def spills(self) -> int | None:
        """Stores and loads together."""
        return None if self.spill_stores is None else self.spill_stores + (self.spill_loads or 0)

    @property
    def occupancy_percent(self) -> float | None:
        """What its grid can fill, if it has one."""
        return (self.occupancy.grid_percent or self.occupancy.percent) if self.occupancy else None


class CompareResult(Document, frozen=True, kw_only=True, tag="compare"):
    variants: tuple[Variant, ...]
    """The best first, and those with an error last."""
    ranked_by: Ranking | None = None
    """None if the versions have no figure in common."""
    outputs_agree: bool | None = None
    """None unless the outputs of two or more were compared."""
    notes: tuple[str, ...] = ()

    @property
    def best(self) -> Variant | None:
        return self.variants[0] if self.ranked_by else None

    @property
    def failed(self) -> tuple[Variant, ...]:
        return tuple(variant for variant in self.variants if variant.error)
