"""Compare two sides: what changed, what to beware of, and whether the gate passes."""

from collections.abc import Iterable, Iterator, Sequence

from warpcount.analysis.budgets import Budgets
from warpcount.analysis.differences import Comparison, TestComparison, compare_kernels
from warpcount.analysis.entries import Entry, Side
from warpcount.analysis.figures import FIGURES
from warpcount.analysis.library_calls import changed_library_work
from warpcount.analysis.likeness import check_alike
from warpcount.analysis.matching import is_renamed, match
from warpcount.analysis.sassdiff import MAX_LINES, diff_listings
from warpcount.analysis.targets import changed_ptx, lost_targets
from warpcount.analysis.violations import Gate
from warpcount.errors import InputError
from warpcount.results.diff import DiffLine, DiffResult, Figures, Status, TestChange
from warpcount.results.words import listed

_MOST_TESTS_NAMED = 5
_LAST = (True, 0, 0, "")


class _Sentences:
    """What is said of several tests is said once, after their names."""

    def __init__(self) -> None:
        self.tests: dict[str, dict[str, None]] = {}

    def add(self, sentences: Iterable[str], test: str = "") -> None:
        for sentence in sentences:
            self.tests.setdefault(sentence, {})[test] = None

    def __iter__(self) -> Iterator[str]:
        for sentence, tests in self.tests.items():
            names = listed(sorted(filter(None, tests)), _MOST_TESTS_NAMED)
            yield f"{names}: {sentence}" if names else sentence


def compare(old: Side, new: Side, budgets: Budgets) -> DiffResult:
    warnings = [*old.warnings, *new.warnings, *check_alike(old, new, budgets)]
    tests = sorted(_compare_tests(old, new), key=lambda test: min(map(_importance, test.kernels), default=_LAST))
    violations, remarks, failing = _judge(old, new, tests, budgets)
    tests.sort(key=lambda test: test.name not in failing)
    compared = [each for test in tests for each in test.kernels]
    warnings += remarks
    unseen = list(dict.fromkeys(each.unseen for each in compared if each.unseen))
    if unseen and budgets.no_change and not violations:
        raise InputError(
            f"--fail-on-change cannot pass: {old.origin} and {new.origin} do not both hold {unseen[0]}. "
            "Compare source or binaries, or save the result again from the build."
        )
    warnings += (f"A change in {what} would not show: the two sides do not both hold it." for what in unseen)
    listing, is_literal = _listing(compared[0], warnings) if _is_one_kernel(compared) else ((), False)
    old_total, new_total = (_together(entries) or Figures(0) for entries in _entries(compared))
    return DiffResult(
        old=old.origin,
        new=new.origin,
        measure=old.measure,
        old_total=old_total.instructions,
        new_total=new_total.instructions,
        kernels=tuple(each.change for each in compared),
        budgets=budgets.descriptions,
        violations=tuple(violations),
        listing=listing,
        listing_is_literal=is_literal,
        old_polling=sum(entry.polling for entry in old.entries),
        new_polling=sum(entry.polling for entry in new.entries),
        old_prediction=new.prediction and old.prediction,
        new_prediction=old.prediction and new.prediction,
        warnings=tuple(dict.fromkeys(warnings)),
        tests=tuple(_test_change(test, test.name in failing) for test in tests if old.tests or new.tests),
    )


def _compare_tests(old: Side, new: Side) -> Iterator[TestComparison]:
    for name in sorted(old.by_test | new.by_test):
        before, after = old.by_test.get(name), new.by_test.get(name)
        kernels = sorted((compare_kernels(*pair, name) for pair in match(before, after)), key=_importance)
        yield TestComparison(name, before, after, kernels)


def _judge(
    old: Side, new: Side, tests: Sequence[TestComparison], budgets: Budgets
) -> tuple[list[str], list[str], set[str]]:
    """The violations, the warnings, and the names of the tests that fail."""
    violations, warnings = _Sentences(), _Sentences()
    losses = violations if budgets.descriptions else warnings
    for name in sorted(set(old.files) - set(new.files)) if new.files else ():
        losses.add([f"{new.origin} has no such result. Save it, or remove it from {old.origin}."], name)
    for test in tests:
        if test.old and test.new:
            losses.add(lost_targets(test.old, test.new), test.name)
    has_losses = bool(violations.tests)
    gate = Gate(budgets, old, new)
    for test in tests:
        if test.old and test.new:
            (violations if budgets.no_change else warnings).add(changed_ptx(test.old, test.new), test.name)
        for sentence, fails in changed_library_work(test, budgets):
            (violations if fails else warnings).add([sentence], test.name)
        warnings.add(_warnings(test.kernels), test.name)
    try:
        gate.check_inputs(tests)
        for test in tests:
            violations.add(gate.check_test(test), test.name)
        violations.add(gate.check_total([each for test in tests for each in test.kernels]))
    except InputError:
        if not has_losses:  # which are the cause, and the more use to know
            raise
    warnings.add(gate.unchecked(tests))
    return list(violations), list(warnings), {name for names in violations.tests.values() for name in names}


def _is_one_kernel(compared: Sequence[Comparison]) -> bool:
    """Whether only one has changed, although several tests may launch it."""
    changed = [each.change for each in compared if each.change.status != "unchanged"]
    is_one = len({(change.name, change.arch, change.status) for change in changed}) == 1
    return is_one and len({change.test for change in changed}) == len(changed)


def _entries(compared: Sequence[Comparison]) -> tuple[list[Entry], list[Entry]]:
    return [each.old for each in compared if each.old], [each.new for each in compared if each.new]


def _together(entries: Sequence[Entry]) -> Figures | None:
    def figure(name: str) -> int | None:
        values: list[int | None] = [getattr(entry.figures, name) for entry in entries]
        known = [value for value in values if value is not None]
        return None if None in values else sum(known) if FIGURES[name].adds_up else max(known)

    return Figures(*map(figure, Figures.__struct_fields__)) if entries else None


def _test_change(test: TestComparison, is_over_budget: bool) -> TestChange:
    is_changed = any(each.change.status != "unchanged" for each in test.kernels)
    status: Status = "added" if not test.old else "removed" if not test.new else "unchanged"
    if test.old and test.new and (is_changed or set(test.old.library_calls) != set(test.new.library_calls)):
        status = "changed"
    old, new = map(_together, _entries(test.kernels))
    return TestChange(test.name, status, old, new, is_over_budget)


def _importance(compared: Comparison) -> tuple[bool, int, int, str]:
    change = compared.change
    before, after = (side.time if side else 0 for side in (change.old, change.new))
    time = 0 if before is None or after is None else after - before
    return change.status == "unchanged", -abs(time), -abs(change.delta or 0), change.demangled


def _warnings(compared: Sequence[Comparison]) -> Iterator[str]:
    for change, old, new, _ in compared:
        if old is None or new is None:
            continue
        old_release, new_release = (entry.compiler.rpartition(" ")[2].split(".") for entry in (old, new))
        differ = any(before != after for before, after in zip(old_release, new_release, strict=False))
        if differ and "unknown" not in (old.compiler, new.compiler):
            yield f"The compilers differ ({old.compiler} and {new.compiler}), and that alone changes counts."
        if old.arch != new.arch:
            yield f"The architectures differ ({old.arch} and {new.arch}), and that alone changes counts."
        if old.launches != new.launches:
            yield f"{new.demangled} was launched differently: {old.launches[:200]} before, {new.launches[:200]} now."
        if bool(old.polling) != bool(new.polling) and "code" not in change.differences:
            yield (
                f"Only one side sets polling aside in {new.demangled}. "
                "If the other is from a release that did not, save it again."
            )
        if is_renamed(old, new):
            yield f"{new.demangled} is compared with {old.demangled}."
        if lost := change.lost_occupancy:
            yield (
                f"The occupancy of {new.demangled} ({new.arch}) falls from {lost.old:.4g}% to {lost.new:.4g}% "
                f"with blocks of {lost.threads:,} threads."
            )


def _listing(compared: Comparison, warnings: list[str]) -> tuple[tuple[DiffLine, ...], bool]:
    """The SASS diff, and whether it shows registers and addresses because nothing else differs."""
    change, old, new, _ = compared
    if old is None or new is None or "code" not in change.differences:
        return (), False
    if max(old.figures.instructions or 0, new.figures.instructions or 0) > MAX_LINES and not new.launches:
        warnings.append(f"There is no SASS diff for a kernel of more than {MAX_LINES:,} instructions.")
        return (), False
    before = old.listing()
    after = new.listing() if before else []
    if not after:
        return (), False
    if lines := diff_listings(before, after):
        return lines, False
    lines = diff_listings(before, after, is_literal=True)
    return lines, bool(lines)
