"""One side of a diff: code of any kind, or saved results, brought to one form."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from warpcount.analysis.figures import figure_named
from warpcount.analysis.sassdiff import Line
from warpcount.results.common import SourceLine
from warpcount.results.diff import Figures, Measure
from warpcount.results.names import stable_name
from warpcount.results.program import LibraryCall
from warpcount.results.static import Level
from warpcount.results.timing import Prediction


class Part(NamedTuple):
    """What one instruction adds to a figure."""

    source: SourceLine | None
    text: str
    """That of its source line, if the input holds it."""
    amount: int


@dataclass(frozen=True)
class Entry:
    name: str
    demangled: str
    arch: str
    level: Level
    figures: Figures
    opcodes: dict[str, int]
    compiler: str = "unknown"
    is_kernel: bool = True
    file: str = ""
    checksum: str | None = None
    launches: str = ""
    """How it was launched, in words."""
    times_launched: int = 0
    listing: Callable[[], list[Line]] = list
    digests: dict[str, str] = field(default_factory=dict)
    max_threads: int | None = None
    occupancies: dict[int, float] = field(default_factory=dict)
    """As launched, by threads in a block."""
    in_fatbin: bool = False
    is_by_product: bool = False
    """PTX that warpcount kept while it compiled, and that no build ships."""
    polling: int = 0
    """Executed instructions that its figures leave out."""
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    parts: Callable[[str], Iterable[Part]] = lambda name: ()
    """Of the figure with that name."""

    def value(self, name: str) -> float | None:
        if name in Figures.__struct_fields__:
            value: int | None = getattr(self.figures, name)
            return value
        if name == "launches":
            return self.times_launched or None
        return self.metrics.get(figure_named(name).metric or name)

    @property
    def stable_name(self) -> str:
        return stable_name(self.demangled)


class Run(NamedTuple):
    """Its numbers of launches."""

    origin: str
    counted: int
    left_out: int
    refused: int


@dataclass
class Side:
    origin: str
    measure: Measure
    entries: list[Entry]
    warnings: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    """Why its counts may be too low to pass a budget."""
    runs: dict[str, Run] = field(default_factory=dict)
    """By their names in `files`, or by an empty name."""
    library_calls: tuple[LibraryCall, ...] = ()
    prediction: Prediction | None = None
    """A sum over kernels has no metrics until the kernels have been chosen."""
    tests: dict[str, "Side"] = field(default_factory=dict)
    """The same entries by test, if there are tests. Launches in no test have an empty name."""
    files: tuple[str, ...] = ()
    """The results that a folder holds."""

    @property
    def by_test(self) -> dict[str, "Side"]:
        return self.tests or {"": self}
