"""The terminal view of a diff."""

from collections.abc import Sequence

from warpcount.report import changes
from warpcount.report.terminal.parts import left_out
from warpcount.report.terminal.screen import Cell, Screen, Styled, Tone, toned
from warpcount.report.text import address
from warpcount.results.diff import DiffLine, DiffResult
from warpcount.results.words import listed, shorten

ROWS = 20
LISTING_LINES = 80
NAME_WIDTH = 110

_TONES: dict[str, Tone] = {"+": "good", "-": "bad", " ": "plain", "...": "dim"}


def show(screen: Screen, result: DiffResult, *, everything: bool = False) -> None:
    def rest(count: int, shown: int | None) -> None:
        for banner in left_out(count, shown):
            screen.paragraph(banner.text, banner.tone, marker="  ")

    rows_shown, lines_shown = (None, None) if everything else (ROWS, LISTING_LINES)
    screen.line(Styled(changes.headline(result), "strong"))
    if result.measure != "time" and (times := changes.time_change(result)):
        screen.line(Styled(times, "strong"))
    screen.line(Styled(f"{result.old} -> {result.new}. {changes.tally(result)}.{changes.polling(result)}", "dim"))

    changed = [change for change in result.kernels if change.status != "unchanged"]
    for some in (changes.notable_tests(result), changed):
        if some:
            headers, rows = changes.table(some[:rows_shown])
            screen.gap()
            screen.table(headers, rows if everything else [[*row[:-1], shorten(row[-1], NAME_WIDTH)] for row in rows])
            rest(len(some), rows_shown)
    headers, rows = changes.why_time_changed(result)
    if rows:
        screen.gap()
        screen.table(headers, rows)
    if result.listing and result.tests and not everything:
        screen.gap()
        screen.paragraph("--all shows how the SASS changed.", "dim")
    elif result.listing:
        screen.heading(f"SASS of {shorten(result.kernels[0].demangled, NAME_WIDTH)}, {changes.listing_scope(result)}")
        screen.table([], map(_listing_row, result.listing[:lines_shown]))
        rest(len(result.listing), lines_shown)

    sections: tuple[tuple[str, Sequence[str], Tone], ...] = (
        ("Warnings", result.warnings, "warning"),
        ("Over budget", result.violations, "bad"),
    )
    for title, sentences, tone in sections:
        if sentences:
            screen.heading(title)
            screen.bullets(sentences[:rows_shown], tone)
            rest(len(sentences), rows_shown)
    if result.budgets and not result.violations:
        screen.gap()
        screen.paragraph(f"Within budget: {listed(result.budgets)}.", "good")


def _listing_row(line: DiffLine) -> list[Cell]:
    old, new = ("" if place is None else address(place) for place in (line.old_address, line.new_address))
    text = line.mark if line.mark == "..." else f"{line.mark} {line.text}"
    return [*toned("dim", (old, new)), Styled(text, _TONES[line.mark])]
