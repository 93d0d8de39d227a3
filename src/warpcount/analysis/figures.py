"""The figures that a budget can name."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import NamedTuple

from warpcount.errors import InputError
from warpcount.results.launch import SECTORS, TOTAL, WAVEFRONTS, Row
from warpcount.results.timing import DURATION

DIVERGENT_BRANCHES = "smsp__sass_branch_targets_threads_divergent.sum"

_FROM_CODE = "Compare source or binaries, or save the result again with this release."
_FROM_LAUNCHES = "Save it with `count` or `run`."
_FROM_MEMORY = "Save it with `count --memory` or `run --memory`."


class Figure(NamedTuple):
    unit: str
    mend: str
    """For an input that lacks it."""
    adds_up: bool = True
    """Over launches. The others belong to a kernel's code."""
    metric: str = ""
    """Nsight Compute's name for it."""
    of_row: Callable[[Row], int | None] | None = None
    """One instruction's part in it."""


def work_of(row: Row) -> int:
    return row.inst_executed - row.inst_executed_polling


def _conflicts_of(row: Row) -> int:
    return (row.memory_l1_wavefronts_shared or 0) - (row.memory_l1_wavefronts_shared_ideal or 0)


FIGURES = {
    "instructions": Figure("instructions", "Compare source or binaries.", metric=TOTAL, of_row=work_of),
    "time": Figure("predicted time", "Save it with `time` or `run --time`.", metric=DURATION),
    "registers": Figure("registers", _FROM_CODE, adds_up=False),
    "spills": Figure("bytes of spills", _FROM_CODE, adds_up=False, of_row=lambda row: row.is_spill),
    "shared": Figure("bytes of static shared memory", _FROM_CODE, adds_up=False),
    "local": Figure("bytes of local memory", _FROM_CODE, adds_up=False),
    "sectors": Figure("sectors", _FROM_MEMORY, metric=SECTORS, of_row=lambda row: getattr(row, SECTORS)),
    "wavefronts": Figure("wavefronts", _FROM_MEMORY, metric=WAVEFRONTS, of_row=lambda row: getattr(row, WAVEFRONTS)),
    "bank_conflicts": Figure("bank conflicts", _FROM_MEMORY, of_row=_conflicts_of),
    "divergent_branches": Figure(
        "divergent branches", _FROM_LAUNCHES, metric=DIVERGENT_BRANCHES, of_row=lambda row: row.divergent_branches
    ),
    "launches": Figure("launches", _FROM_LAUNCHES),
}
_METRIC_STARTS = ("flop_", "thread_", "memory_")


def figure_named(name: str) -> Figure:
    """Any name beyond the table is a key of a result's `metrics`."""
    return FIGURES.get(name) or Figure(name, "Save both sides with the same command and options.")


def canonical_name(written: str) -> str:
    """Which metrics there are depends on the results, so a name that looks like one is checked later."""
    name = written.strip().replace("-", "_")
    name = next((known for known, figure in FIGURES.items() if name and name == figure.metric), name)
    if name not in FIGURES and "__" not in name and not name.startswith(_METRIC_STARTS):
        raise no_such_figure(written)
    return name


def no_such_figure(name: str, metrics: Iterable[str] = ()) -> InputError:
    others = sorted(metrics)
    close = get_close_matches(name.lower(), [*FIGURES, *others], n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    rest = f"these results' metrics: {', '.join(others)}" if others else "any key of a saved result's `metrics`"
    return InputError(f"There is no figure {name!r}.{hint} The figures are {', '.join(FIGURES)}, and {rest}.")
