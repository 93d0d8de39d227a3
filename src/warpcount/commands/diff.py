"""`warpcount.diff`."""

from collections.abc import Callable, Mapping, Sequence

from warpcount.analysis.budget_settings import budgets_from
from warpcount.analysis.diff import compare
from warpcount.analysis.entries import Side
from warpcount.analysis.sides import read_side, side_of
from warpcount.analysis.sizes import Survey
from warpcount.commands.parameters import File, architecture_named
from warpcount.results.common import Document
from warpcount.results.diff import DiffResult


def diff(
    old: File | Document,
    new: File | Document,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    flags: Sequence[str] = (),
    budgets: File | None = None,
    max_increase: Mapping[str, int | str] | Sequence[str] = (),
    fail_on_change: bool = False,
    max_growth: int | str | None = None,
    max_total_growth: int | str | None = None,
    max_slowdown: str | None = None,
    max_instructions: int | None = None,
    max_registers: int | None = None,
    max_spills: int | None = None,
    progress: Callable[[int, int, str], None] | None = None,
) -> DiffResult:
    """What changed between two builds or results. A budget that is exceeded is in `violations`, and is not raised."""
    limits = budgets_from(
        budgets,
        max_increase=max_increase,
        fail_on_change=fail_on_change,
        max_growth=max_growth,
        max_total_growth=max_total_growth,
        max_slowdown=max_slowdown,
        max_instructions=max_instructions,
        max_registers=max_registers,
        max_spills=max_spills,
    )

    def side(given: File | Document, name: str) -> Side:
        survey = Survey(architecture_named(arch), kernel, flags, progress)
        return side_of(given, name, survey) if isinstance(given, Document) else read_side(given, survey)

    return compare(side(old, "the old result"), side(new, "the new result"), limits)
