"""A diff in words, for the terminal and for Markdown."""

from collections import Counter
from collections.abc import Sequence

from warpcount.report.prediction import side_by_side, times, trust
from warpcount.report.text import Figure, growth, nanoseconds, number, signed
from warpcount.results.diff import DiffResult, KernelChange, TestChange
from warpcount.results.timing import DURATION
from warpcount.results.words import listed, plural

RESOURCES = ("registers", "spills", "shared", "local", "sectors", "bank_conflicts")
NO_TEST = "(no test)"
SHOWN_OPCODES = 5
_IMPLIED = ("code", "counts")
"""By a change in opcodes."""


def headline(result: DiffResult) -> str:
    return time_change(result) if result.measure == "time" else _instruction_change(result)


def time_change(result: DiffResult) -> str:
    """Nothing, unless both sides have times."""
    if not (before := result.old_prediction) or not (after := result.new_prediction):
        return ""
    old, new = before.metrics[DURATION], after.metrics[DURATION]
    errors = [before.expected_error, after.expected_error]
    label = trust(None if None in errors else max(filter(None, errors), default=0))
    if old == new:
        return f"{nanoseconds(new)} predicted, as before ({label})"
    factor = max(old, new) / max(min(old, new), 1)
    change = f"{times(factor)} {'faster' if new < old else 'slower'}" if factor >= 1.1 else growth(old, new)
    return f"{nanoseconds(old)} -> {nanoseconds(new)} predicted: {change} ({label})"


def why_time_changed(result: DiffResult) -> tuple[list[str], list[list[str]]]:
    """Headers and rows. Only two results of `time` that differ have any rows."""
    headers, before, after = ["old", "new", "change", "predicted"], result.old_prediction, result.new_prediction
    if result.measure != "time" or not before or not after or before.metrics == after.metrics:
        return headers, []
    limiters = [before.limiter or "", after.limiter or "", "", "limited by"]
    return headers, [limiters, *side_by_side(before.metrics, after.metrics)]


def _instruction_change(result: DiffResult) -> str:
    noun = "executed instructions" if result.measure == "executed" else "instructions"
    if result.old_polling or result.new_polling:
        noun += " of work"
    old, new = result.old_total, result.new_total
    if old is None or new is None:
        return "Resources only: a build log gives no instructions"
    if old == new:
        return f"{new:,} {noun}, as before" + (", but with changes" if _any_changed(result) else "")
    return f"{old:,} -> {new:,} {noun}: {signed(new - old)} ({growth(old, new)})"


def polling(result: DiffResult) -> str:
    """A sentence with a space before it, or nothing."""
    old, new = result.old_polling, result.new_polling
    return f" Polling is set aside: {old:,} -> {new:,}." if old or new else ""


def listing_scope(result: DiffResult) -> str:
    return "where only registers or addresses differ" if result.listing_is_literal else "registers and addresses aside"


def _any_changed(result: DiffResult) -> bool:
    return any(change.status != "unchanged" for change in result.kernels)


def tally(result: DiffResult) -> str:
    changes = result.tests or result.kernels
    counts = Counter(change.status for change in changes)
    statuses = listed([f"{count:,} {status}" for status, count in counts.items()])
    return f"{plural(len(changes), 'test' if result.tests else 'kernel')}: {statuses}"


def notable_tests(result: DiffResult) -> list[TestChange]:
    return [test for test in result.tests if test.status != "unchanged" or test.is_over_budget]


def table(changes: Sequence[KernelChange | TestChange]) -> tuple[list[str], list[list[str]]]:
    """Headers and rows, without the columns in which nothing changed. The name comes last."""
    rows = [_kernel_row(change) if isinstance(change, KernelChange) else _test_row(change) for change in changes]
    headers = [header for header in rows[0] if any(row[header] for row in rows)] if rows else []
    return headers, [[row[header] for header in headers] for row in rows]


def _figures(change: KernelChange | TestChange) -> dict[str, str]:
    old, new = (side.instructions if side else None for side in (change.old, change.new))
    counted = old is not None or new is not None
    is_known = all(side is None or side.instructions is not None for side in (change.old, change.new))
    return {
        "old": number(old) if counted else "",
        "new": number(new) if counted else "",
        "change": signed((new or 0) - (old or 0)) if is_known else "",
        "growth": Figure(change.status) if change.status != "changed" else growth(old, new) if counted else "",
        "predicted": _time(change),
        **{resource.replace("_", " "): _resource(change, resource) for resource in RESOURCES},
    }


def _test_row(test: TestChange) -> dict[str, str]:
    return {**_figures(test), "budget": "over" * test.is_over_budget, "test": test.name or NO_TEST}


def _kernel_row(change: KernelChange) -> dict[str, str]:
    opcodes = [f"{signed(delta)} {opcode}" for opcode, delta in change.opcodes.items() if change.status == "changed"]
    lost = change.lost_occupancy
    return {
        **_figures(change),
        "occupancy": f"{lost.old:.4g}% -> {lost.new:.4g}%" if lost else "",
        "differs in": ", ".join(aspect for aspect in change.differences if not opcodes or aspect not in _IMPLIED),
        "opcodes": ", ".join(opcodes[:SHOWN_OPCODES] + ["..."] * (len(opcodes) > SHOWN_OPCODES)),
        "arch": change.arch + (" PTX" if change.level == "ptx" else ""),
        "test": change.test,
        "kernel": change.demangled,
    }


def _time(change: KernelChange | TestChange) -> str:
    old, new = (side.time if side else None for side in (change.old, change.new))
    if old == new or (change.old and change.new and None in (old, new)):
        return ""
    return f"{nanoseconds(old)} -> {nanoseconds(new)}" + (f" ({growth(old, new)})" if old and new else "")


def _resource(change: KernelChange | TestChange, resource: str) -> str:
    old, new = (getattr(side, resource, None) for side in (change.old, change.new))
    unit = " B" if resource in ("spills", "shared", "local") else ""
    return "" if old == new or None in (old, new) else f"{old:,} -> {new:,}{unit}"
