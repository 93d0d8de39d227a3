"""Compares the work that two runs left to closed libraries, which no count holds."""

from collections.abc import Iterator
from typing import NamedTuple

from warpcount.analysis.budgets import Budgets
from warpcount.analysis.differences import TestComparison
from warpcount.analysis.figures import figure_named


class _Work(NamedTuple):
    calls: int
    flops: int

    def __str__(self) -> str:
        return f"{self.calls:,} call{'s' * (self.calls != 1)} and {self.flops:,} FLOPs"


def changed_library_work(test: TestComparison, budgets: Budgets) -> Iterator[tuple[str, bool]]:
    """A sentence for each library whose calls differ, and whether that fails the gate."""
    old, new = (side.library_calls if side else () for side in (test.old, test.new))
    for library in sorted({call.library for call in (*old, *new)}):
        theirs = [{call for call in calls if call.library == library} for calls in (old, new)]
        if theirs[0] == theirs[1]:
            continue
        before, after = (_Work(sum(c.calls for c in calls), sum(c.flops for c in calls)) for calls in theirs)
        change = f"went from {before} to {after}" if before != after else "has other functions or shapes"
        fails = budgets.no_change or any(_outgrows(*pair, test, budgets) for pair in zip(before, after, strict=True))
        yield f"The work in {library}, which is in no count, {change}.", fails


def _outgrows(old: int, new: int, test: TestComparison, budgets: Budgets) -> bool:
    """A budget in instructions or seconds cannot be applied to calls or FLOPs, and so allows them no growth."""
    limits = budgets.limits_for(test.name)
    of_work = [growth for name, growth in limits.increases.items() if figure_named(name).adds_up]
    growths = filter(None, (budgets.total_growth, *([budgets.growth, *of_work] if test.old else ())))
    exceeded = (growth.is_exceeded(old, new) if growth.is_percent else new > old for growth in growths)
    return any(exceeded) or ("instructions" in limits.ceilings and new > old)
