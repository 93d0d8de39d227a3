"""A comparison: which version is best and why, then one row for each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from warpcount.report.prediction import trust
from warpcount.report.terminal.parts import left_out
from warpcount.report.terminal.screen import Cell, Screen, Styled, Tone
from warpcount.report.text import Figure, nanoseconds, number, percent
from warpcount.results.comparison import Agreement, CompareResult, Failure, Ranking, Variant
from warpcount.results.launch import CERTAINTIES
from warpcount.results.words import listed, plural

MOST_ROWS = 40
_MOST_NAMED = 4
_MOST_REASONS = 3
_TELLING_FACTOR = 1.25
_CLOSE = 1.1
"""The timing model's order of two versions was tested on pairs that are at least this far apart."""

_CLAIMS: dict[Ranking, str] = {
    "time": "is the fastest",
    "work": "does the least work",
    "instructions": "executes the fewest instructions",
    "sectors": "moves the fewest sectors",
    "bank_conflicts": "has the fewest bank conflicts",
    "registers": "uses the fewest registers",
    "spills": "spills the least",
    "occupancy": "has the highest occupancy",
    "code": "has the smallest code",
}
_NO_TIME = "Not every version has a predicted time, which `time` saves and `compare` predicts from the code."
_BASES: dict[Ranking | None, str] = {
    "work": f"{_NO_TIME} The work is instructions / 4 + sectors + shared-memory wavefronts.",
    "instructions": f"{_NO_TIME} Instructions alone say nothing of memory: save the counts with --memory.",
    "code": "Smaller code need not be faster. Give the code and a launch, with --grid and --arg, to predict times.",
}
_FAILURES: dict[Failure, str] = {"build": "did not build", "launch": "was refused", "fault": "faulted"}
_AGREEMENT_TONES: dict[Agreement, Tone] = {
    "reference": "dim",
    "identical": "good",
    "close": "good",
    "different": "bad",
    "incomparable": "warning",
}


def show(screen: Screen, result: CompareResult, *, everything: bool = False) -> None:
    show_answer(screen, result)
    headers, rows = table(result)
    shown = None if everything else MOST_ROWS
    screen.gap()
    screen.table(headers, [*rows[:shown], *left_out(len(rows), shown)])
    show_details(screen, result)


def show_answer(screen: Screen, result: CompareResult) -> None:
    good = [variant for variant in result.variants if not variant.error]
    if result.ranked_by and len(good) > 1:
        _show_lead(screen, result.ranked_by, good)
    elif len(good) == 1:
        time = f": {nanoseconds(good[0].time)} predicted" if good[0].time else ""
        screen.line(Styled(good[0].name, "strong"), f" is the only version{' that works' * bool(result.failed)}{time}")
    else:
        screen.line(Styled("The versions have no figure in common" if good else "No version works", "strong"))
    if result.failed:
        names = listed((variant.name for variant in result.failed), _MOST_NAMED)
        screen.paragraph(f"{len(result.failed):,} of {plural(len(result.variants), 'version')} failed: {names}.", "bad")
    _show_agreement(screen, result)
    if result.best:
        screen.bullets(_reasons(good))


def _show_lead(screen: Screen, ranking: Ranking, good: Sequence[Variant]) -> None:
    best, second = good[:2]
    time = f": {nanoseconds(best.time)} on {best.gpu} ({trust(best.expected_error)})" if best.time else ""
    screen.line(Styled(best.name, "strong"), f" {_CLAIMS[ranking]} of {len(good):,} versions{time}")
    if ranking == "time" and best.time and second.time:
        factor = second.time / best.time
        closeness = ", which is too close to call" * (factor < _CLOSE)
        screen.paragraph(f"The next, {second.name}, takes {_factor(factor)} as long{closeness}.")


def _show_agreement(screen: Screen, result: CompareResult) -> None:
    by_agreement = defaultdict(list)
    for variant in result.variants:
        if variant.outputs:
            by_agreement[variant.outputs.agreement].append(variant)
    if result.outputs_agree is False:
        names = listed((variant.name for variant in by_agreement["different"]), _MOST_NAMED)
        screen.paragraph(f"The outputs of {names} differ from those of {by_agreement['reference'][0].name}.", "bad")
    elif result.outputs_agree:
        errors = [variant.outputs.error or 0 for variant in by_agreement["close"] if variant.outputs]
        how = f"agree, to a relative error of {max(errors):.1e}" if errors else "are identical"
        screen.paragraph(f"The outputs {how}.", "good")


def _reasons(good: Sequence[Variant]) -> list[str]:
    """What the runners-up have most of, against the best."""
    best, *others = good
    slower = (other for other in others if not (best.time and other.time) or other.time > _CLOSE * best.time)
    found = ((other, list(_excesses(other, best))) for other in slower)
    return [f"{other.name} {listed(excesses)}." for other, excesses in found if excesses][:_MOST_REASONS]


def _excesses(other: Variant, best: Variant) -> Iterator[str]:
    for words, theirs, ours in (
        ("moves {} the sectors", other.sectors, best.sectors),
        ("executes {} the instructions", other.executed, best.executed),
    ):
        if theirs and ours and theirs >= _TELLING_FACTOR * ours:
            yield words.format(_factor(theirs / ours))
    if best.bank_conflicts is not None and (other.bank_conflicts or 0) > _TELLING_FACTOR * best.bank_conflicts:
        yield f"has {plural(other.bank_conflicts or 0, 'bank conflict')}"
    if best.spills is not None and (other.spills or 0) > best.spills:
        yield f"spills {plural(other.spills or 0, 'byte')}"
    if other.occupancy_percent and _TELLING_FACTOR * other.occupancy_percent <= (best.occupancy_percent or 0):
        yield f"fills only {percent(other.occupancy_percent, 100)} of the warp slots"


def _factor(factor: float) -> Figure:
    return Figure(f"{factor:,.2f}x" if factor < 10 else f"{factor:,.1f}x")


def table(result: CompareResult) -> tuple[list[str], list[list[Cell]]]:
    """A column that no version has is left out."""
    least = min((variant.time for variant in result.variants if variant.time and not variant.error), default=None)
    columns: dict[str, Callable[[Variant], Cell]] = {
        "time": lambda one: one.time and nanoseconds(one.time),
        "relative": lambda one: _factor(one.time / least) if one.time and least else None,
        "limited by": lambda one: one.limiter,
        "instructions": lambda one: one.executed and _count(one),
        "sectors": lambda one: one.sectors,
        "conflicts": lambda one: one.bank_conflicts,
        "registers": lambda one: one.registers,
        "spills": lambda one: Styled(one.spills, "warning") if one.spills else one.spills,
        "occupancy": lambda one: percent(one.occupancy_percent, 100) if one.occupancy else None,
        "code": lambda one: one.instructions if result.ranked_by == "code" else None,
        "outcome": _outcome,
    }
    cells = {header: list(map(cell_of, result.variants)) for header, cell_of in columns.items()}
    cells = {header: column for header, column in cells.items() if any(cell is not None for cell in column)}
    for header in cells.keys() & {"limited by", "outcome"}:
        cells[header] = [cell or "-" for cell in cells[header]]
    names = [
        Styled(one.name, "bad" if one.error else "strong" if one is result.best else "plain") for one in result.variants
    ]
    return ["version", *cells], [list(row) for row in zip(names, *cells.values(), strict=True)]


def _count(variant: Variant) -> Cell:
    is_exact = variant.certainty == CERTAINTIES[0]
    return variant.executed if is_exact else Figure(f"~{number(round(variant.executed or 0))}")


def _outcome(variant: Variant) -> Cell:
    if variant.failure:
        return Styled(_FAILURES[variant.failure], "bad")
    return Styled(variant.outputs.agreement, _AGREEMENT_TONES[variant.outputs.agreement]) if variant.outputs else None


def show_details(screen: Screen, result: CompareResult) -> None:
    if result.failed:
        screen.heading("Failures")
        screen.bullets(_by_text(result, lambda variant: [variant.error]), "bad")
    if details := _by_text(result, lambda variant: [variant.outputs.detail] if variant.outputs else []):
        screen.heading("Outputs")
        screen.bullets(details, "warning")
    has_estimates = any(one.executed and one.certainty != CERTAINTIES[0] for one in result.variants)
    notes = [*result.notes, _BASES.get(result.ranked_by), "A count with ~ is not exact." * has_estimates]
    if notes := [*filter(None, notes), *_by_text(result, lambda variant: variant.notes)]:
        screen.heading("Notes")
        screen.bullets(map(str, notes), "dim")


def _by_text(result: CompareResult, texts_of: Callable[[Variant], Sequence[str]]) -> list[str]:
    """Each text once, after the versions that it is about."""
    names = defaultdict(list)
    for variant in result.variants:
        for text in filter(None, texts_of(variant)):
            names[text].append(variant.name)
    whole = len(result.variants)
    return [text if len(some) == whole > 1 else f"{listed(some, _MOST_NAMED)}: {text}" for text, some in names.items()]
