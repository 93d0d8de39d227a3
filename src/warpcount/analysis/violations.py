"""Checks the tests and kernels of a diff against its budgets."""

from collections.abc import Iterator, Sequence

from warpcount.analysis.blame import where_it_grew
from warpcount.analysis.budgets import Budgets, Growth
from warpcount.analysis.differences import Comparison, TestComparison, changed_figures
from warpcount.analysis.entries import Entry, Side
from warpcount.analysis.figures import FIGURES, figure_named, no_such_figure
from warpcount.analysis.matching import are_namesakes, is_renamed
from warpcount.errors import InputError
from warpcount.results.diff import KernelChange
from warpcount.results.words import duration, figure, listed, plural

_MOST_DISASSEMBLED = 5
"""Kernels of a build that are disassembled only to name the lines of a violation."""
_MOST_NAMES = 5


class Gate:
    """Each check gives a sentence for each violation, and an InputError for a budget that cannot be checked."""

    def __init__(self, budgets: Budgets, old: Side, new: Side) -> None:
        self._budgets, self._old, self._new = budgets, old, new
        self._baseline = {_identity(entry): entry for entry in old.entries}
        self._has_kernel = any(entry.is_kernel for entry in new.entries)
        self._blamed = 0

    def check_inputs(self, tests: Sequence[TestComparison]) -> None:
        metrics = {name for side in (self._old, self._new) for entry in side.entries for name in entry.metrics}
        increased = self._budgets.increased
        for name in increased:
            if name not in FIGURES and name not in metrics:
                raise no_such_figure(name, metrics)
        if (increased or self._budgets.growth) and not any(test.old and test.new for test in tests):
            raise InputError(
                f"{self._old.origin} and {self._new.origin} have no test in common, so no increase can be checked. "
                "Save both from the same tests."
            )
        if any(old and new and are_namesakes(old, new) for test in tests for _, old, new, _ in test.kernels):
            return
        if self._budgets.growth or not all(map(self._is_totalled, increased)):
            option = "--max-growth" if self._budgets.growth else "--max-increase"
            raise InputError(
                f"The two sides have no kernel in common, so {option} would check nothing. "
                "--max-total-growth does not go by names."
            )

    def check_test(self, test: TestComparison) -> Iterator[str]:
        for compared in test.kernels:
            yield from self._check_kernel(test.name, compared)
        is_one_pair = len(test.kernels) == 1 and test.kernels[0].old and test.kernels[0].new
        if not test.old or not test.new or is_one_pair:
            return
        for name, growth in self._budgets.limits_for(test.name).increases.items():
            if growth and self._is_totalled(name):
                # A kernel with a budget of its own is in no total.
                held = [one for one in test.kernels if self._growth_for(test.name, one, name) is growth]
                yield from self._check_sum(held, growth)

    def check_total(self, compared: Sequence[Comparison]) -> Iterator[str]:
        if growth := self._budgets.total_growth:
            yield from self._check_sum(compared, growth)

    def unchecked(self, tests: Sequence[TestComparison]) -> Iterator[str]:
        """Warnings of what the budgets did not reach."""
        if self._budgets.increased or self._budgets.growth:
            added = [test.name for test in tests if test.name and not test.old]
            removed = [test.name for test in tests if test.name and not test.new]
            for names, side in ((added, self._old), (removed, self._new)):
                if names:
                    some = f"{plural(len(names), 'test')}, whose work is not checked: {listed(names, _MOST_NAMES)}"
                    yield f"{side.origin} lacks {some}."
        for override in self._budgets.overrides:
            if not any(override.applies(test.name, one.change.name) for test in tests for one in test.kernels):
                yield f"The override for {override} matches nothing."

    def _check_sum(self, compared: Sequence[Comparison], growth: Growth) -> Iterator[str]:
        before = sum(self._value(self._old, one.old, growth.name) for one in compared if one.old)
        after = sum(self._value(self._new, one.new, growth.name) for one in compared if one.new)
        if growth.is_exceeded(before, after):
            yield _grown("The total", before, after, growth)

    def _check_kernel(self, test: str, compared: Comparison) -> Iterator[str]:
        change, old, new, _ = compared
        subject, limits = _subject(change), self._budgets.limits_for(test, change.name)
        if self._budgets.no_change and (how := _how_changed(compared)):
            yield f"{subject} {how}."
        if new is None:
            return
        for growth in filter(None, (self._budgets.growth, *limits.increases.values())):
            if self._has_own(new, growth.name):
                yield from self._check_growth(old, new, growth)
        for name, most in limits.ceilings.items():
            if self._has_own(new, name) and (value := self._value(self._new, new, name)) > most:
                lines = self._lines(name, None, new) if name == "spills" else ""
                yield f"{subject} has {value:,} {FIGURES[name].unit}, more than {most:,}.{lines}"

    def _check_growth(self, old: Entry | None, new: Entry, growth: Growth) -> Iterator[str]:
        name = growth.name
        if old is None and not figure_named(name).adds_up:
            old = self._baseline.get(_identity(new))  # another test may have launched it
        if old is None and name != "spills":  # all the spills of a new kernel are new
            return
        before, after = self._value(self._old, old, name) if old else 0, self._value(self._new, new, name)
        if growth.is_exceeded(before, after):
            yield _grown(_subject(new), before, after, growth) + self._lines(name, old, new)

    def _lines(self, name: str, old: Entry | None, new: Entry) -> str:
        self._blamed += 1
        return where_it_grew(name, old, new) if new.launches or self._blamed <= _MOST_DISASSEMBLED else ""

    def _growth_for(self, test: str, compared: Comparison, name: str) -> Growth | None:
        return self._budgets.limits_for(test, compared.change.name).increases[name]

    def _is_totalled(self, name: str) -> bool:
        return self._new.measure != "static" and figure_named(name).adds_up

    def _has_own(self, entry: Entry, name: str) -> bool:
        """A log gives a device function's registers only as part of each kernel that calls it."""
        return name != "registers" or entry.is_kernel or not self._has_kernel or entry.value(name) is not None

    def _value(self, side: Side, entry: Entry, name: str) -> float:
        value = entry.value(name)
        if value is None:
            which = "old" if side is self._old else "new"
            raise InputError(
                f"The {which} side does not give the {name} of {_subject(entry)}. {figure_named(name).mend}"
            )
        return value


def _identity(entry: Entry) -> tuple[str, str, str]:
    return entry.stable_name, entry.arch, entry.level


def _subject(kernel: Entry | KernelChange) -> str:
    return f"{kernel.demangled} ({kernel.arch})"


def _how_changed(compared: Comparison) -> str:
    change, old, new, _ = compared
    if old is None or new is None:
        return f"was {change.status}"
    aspects = [*change.differences, *changed_figures(old, new), *["occupancy"] * bool(change.lost_occupancy)]
    aspects += ["name"] * is_renamed(old, new)
    return f"differs in {listed(aspects)}" if aspects else ""


def _grown(subject: str, old: float, new: float, growth: Growth) -> str:
    share = f" ({100 * (new - old) / old:+,.2f}%)" if old else ""
    if growth.name == "time":
        change = f"is predicted to slow from {duration(old / 1e9)} to {duration(new / 1e9)}"
    else:
        change = f"grew from {figure(old)} to {figure(new)} {figure_named(growth.name).unit}"
    limit = f"by more than {growth}" if growth.amount else "and may not grow at all"
    return f"{subject} {change}{share}, {limit}."
