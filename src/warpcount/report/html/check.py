"""The page of `check`: an overview, and each finding with the source around its lines."""

from collections import defaultdict
from collections.abc import Iterator

from warpcount.report.findings import whereabouts
from warpcount.report.html.blocks import Choice, Chooser, Heading, Page, TableRow, make_row, make_table
from warpcount.report.terminal import check
from warpcount.report.terminal.screen import Banner, Styled
from warpcount.report.text import Figure, KernelName, address, printable
from warpcount.results.check import CheckResult, Finding
from warpcount.results.common import users_line

_CONTEXT_LINES = 8
_MOST_SECTIONS = 20


def fill_check(result: CheckResult, page: Page) -> None:
    check.show_answer(page, result)
    numbered = list(enumerate(result.findings, 1))
    if len(numbered) > 1:
        rows = (
            (number, KernelName(one.title, number), ", ".join(map(str, one.source)), whereabouts(one))
            for number, one in numbered
        )
        page.table(["", "finding", "lines", "where"], rows)
    sections = [
        Choice(printable(f"{number}. {one.title}"), _section(result, one, number).blocks, (number,))
        for number, one in numbered
    ]
    if len(sections) > _MOST_SECTIONS:
        page.add(Chooser("Finding", sections))
    else:
        page.blocks += [block for section in sections for block in section.blocks]
    check.show_rest(page, result, result.suppressed)


def _section(result: CheckResult, finding: Finding, number: int) -> Page:
    page = Page()
    check.show_finding(page, result, finding, f"{number}. ")
    next(block for block in page.blocks if isinstance(block, Heading)).keys = (number,)
    if rows := list(_source_rows(result, finding)):
        page.add(make_table(["line", "", "source"], rows))
    ran = [one for one in finding.participants if one.address is not None]
    page.table(
        ["who", "address", "SASS"], ([one.actor, str(address(one.address or 0)), one.instruction] for one in ran)
    )
    return page


def _source_rows(result: CheckResult, finding: Finding) -> Iterator[TableRow]:
    actions: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for one in finding.participants:
        if (line := users_line(one.source)) and line.file in result.sources:
            actions[line.file][line.line].append(one.action)
    for file, marked in actions.items():
        previous = None
        for number, text in result.sources[file].items():
            if all(abs(number - line) > _CONTEXT_LINES for line in marked):
                continue
            if previous != number - 1:
                yield make_row(Banner(file))
            row = make_row([Styled(Figure(number), "dim"), Styled(", ".join(marked.get(number, ())), "bad"), text])
            row.heat, previous = 0.6 * (number in marked), number
            yield row
