"""The view of `warpcount check`."""

from collections.abc import Sequence

from warpcount.report.findings import code_of, verdict, whereabouts
from warpcount.report.terminal.screen import Cell, Screen, Styled, Tone
from warpcount.report.text import address
from warpcount.results.check import CheckResult, Finding
from warpcount.results.common import users_line
from warpcount.results.names import plain_name
from warpcount.results.words import shorten

_SHOWN = 20
_LONGEST_CODE = 120


def show(screen: Screen, result: CheckResult, everything: bool = False) -> None:
    show_answer(screen, result)
    for number, finding in enumerate(result.findings[: None if everything else _SHOWN], 1):
        show_finding(screen, result, finding, f"{number}. ")
    if not everything and len(result.findings) > _SHOWN:
        screen.gap()
        screen.line(Styled(f"and {len(result.findings) - _SHOWN:,} more: --all shows them", "dim"))
    show_rest(screen, result, result.suppressed if everything else ())


def show_answer(screen: Screen, result: CheckResult) -> None:
    screen.gap()
    tone: Tone = (
        "bad" if result.findings or result.faults else "good" if result.passed and result.launches else "warning"
    )
    name = shorten(" ".join((result.program, *result.arguments)), _LONGEST_CODE)
    screen.line(Styled(f"{name} on {result.arch}:", "strong"), " ", Styled(verdict(result), tone))
    if result.stopped or result.exit_status:
        screen.paragraph(result.stopped or f"The program ended with status {result.exit_status}.", "warning")


def show_finding(screen: Screen, result: CheckResult, finding: Finding, label: str = "") -> None:
    screen.heading(
        " ".join(filter(None, [f"{label}{finding.title}", (where := whereabouts(finding)) and f"({where})"]))
    )
    screen.paragraph(finding.message)
    rows: list[list[Cell]] = []
    for one in finding.participants:
        line, text = code_of(result, one)
        if line or one.address is not None:
            place = str(line) if line else address(one.address or 0)
            rows.append([Styled(place, "accent"), one.action, shorten(text, _LONGEST_CODE)])
        callers = one.source[one.source.index(line) + 1 :] if line else ()
        if caller := users_line(callers):
            rows.append([Styled(str(caller), "dim"), Styled("calls it", "dim"), ""])
    if rows:
        screen.table([], rows)
    screen.paragraph(finding.mend, "good")
    screen.line(Styled(f"If it is intended: --suppress {finding.suppression}", "dim"))


def show_rest(screen: Screen, result: CheckResult, suppressed: Sequence[Finding]) -> None:
    for fault in result.faults:
        screen.heading(f"Fault (in {plain_name(fault.kernel)}, launch {fault.launch:,})")
        screen.paragraph(fault.message, "bad")
    if suppressed:
        screen.heading("Suppressed")
        screen.table(["place", "finding"], [[one.suppression, f"{one.title} {whereabouts(one)}"] for one in suppressed])
    if result.notes:
        screen.gap()
        screen.bullets(result.notes, "warning")
