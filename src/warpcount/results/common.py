"""What every result is built from."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from warpcount.results.paths import SYSTEM

SCHEMA = 1

_HEADLINES = {"demangled", "program", "old", "new", "arch", "grid", "block", "certainty", "metrics", "growth"}
_HEADLINES |= {"instructions", "kernels", "launches", "findings", "violations", "version"}


class Record(msgspec.Struct, frozen=True):
    """Plain, immutable data."""


class Document(msgspec.Struct, frozen=True, kw_only=True, tag_field="command"):
    """A whole result. Subclasses name their command with `tag=`, and new fields need defaults."""

    schema: int = SCHEMA

    def __repr__(self) -> str:
        """One line: a launch alone can have thousands of rows."""
        shown = (f"{name}={_abridged(getattr(self, name))}" for name in self.__struct_fields__ if name in _HEADLINES)
        return f"<{type(self).__name__} {' '.join(shown)}>"

    # Python and Jupyter ask the object itself, so these three are where results reach up to reports.

    def __str__(self) -> str:
        """The command's report, as plain text."""
        from warpcount.report.terminal.console import to_text

        return to_text(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As `-o` does: the name's ending chooses JSON, CSV, HTML, Markdown or callgrind."""
        from warpcount.report.formats import save

        save(self, Path(path))

    def _repr_html_(self) -> str:
        from warpcount.report.notebook import to_fragment

        return to_fragment(self)


def _abridged(value: object) -> str:
    if isinstance(value, dict):  # the metrics, by their first: the warp total
        return "{" + "".join(f"{name!r}: {count}, ..." for name, count in list(value.items())[:1]) + "}"
    if isinstance(value, tuple) and not all(isinstance(item, int) for item in value):
        return f"({len(value)} items)"
    return repr(value)


class SourceLine(Record, frozen=True, gc=False):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file.rpartition('/')[2]}:{self.line}"


def users_line(source: Sequence[SourceLine]) -> SourceLine | None:
    """The innermost line that the user wrote: an inlined toolkit header counts towards its caller."""
    return next((line for line in source if not line.file.startswith(SYSTEM)), source[-1] if source else None)


class ResourceUsage(Record, frozen=True):
    """What a kernel's code takes, with memory and spills in bytes. A figure that the input does not give is None."""

    registers: int | None = None
    shared: int | None = None
    """Static shared memory."""
    local: int | None = None
    spill_stores: int | None = None
    spill_loads: int | None = None

    @property
    def spills(self) -> int | None:
        """Stores and loads together."""
        return None if self.spill_stores is None else self.spill_stores + (self.spill_loads or 0)


class Occupancy(Record, frozen=True):
    gpu: str
    percent: float
    blocks_per_sm: int
    warps_per_sm: int
    limiters: tuple[str, ...]
    """Of: registers, shared memory, warps, blocks, barriers."""
    advice: str = ""
    sms: int | None = None
    waves: float | None = None
    """The grid's blocks over those that the whole GPU holds at once. None where there is no grid."""
    grid_percent: float | None = None
    """The share of the GPU's warp slots that this grid can fill. `percent` is that of a grid large enough."""
