"""Which page each result gets. A page is the terminal's view, whole, with what only a page can draw."""

import itertools
from collections.abc import Iterator, Sequence
from functools import singledispatch

from msgspec.structs import replace

from warpcount.report.html import check, compare, launch, static, time
from warpcount.report.html.blocks import (
    Block,
    Choice,
    Chooser,
    Heading,
    Listing,
    Page,
    Plot,
    Table,
    TableRow,
    heat,
    kernel_choice,
    make_row,
    make_table,
)
from warpcount.report.terminal import diff, doctor, explain, issue, sweep
from warpcount.report.terminal.screen import Banner, Cell, Styled, Tone
from warpcount.report.text import address
from warpcount.results.common import Document
from warpcount.results.diff import DiffLine, DiffResult
from warpcount.results.doctor import DoctorResult
from warpcount.results.explain import ExplainResult
from warpcount.results.issue import IssueResult
from warpcount.results.launch import TOTAL
from warpcount.results.sweep import SweepResult
from warpcount.results.words import plural

MOST_SECTIONS = 20


@singledispatch
def fill(result: Document, page: Page) -> None:
    raise NotImplementedError(type(result))


fill.register(check.fill_check)
fill.register(launch.fill_launch)
fill.register(launch.fill_program)
fill.register(static.fill)
fill.register(compare.fill)
fill.register(time.fill_time)
fill.register(time.fill_sweep)


@fill.register
def _doctor(result: DoctorResult, page: Page) -> None:
    doctor.show(page, result)


@fill.register
def _sweep(result: SweepResult, page: Page) -> None:
    sweep.show_answer(page, result)
    points = [
        (float(point.value), float(point.metrics[TOTAL] or 0), point.estimate.margin if point.estimate else 0.0)
        for point in result.points
    ]
    page.add(Plot(result.variable, "warp instructions executed", points))
    sweep.show_points(page, result)


@fill.register
def _issue(result: IssueResult, page: Page) -> None:
    if len(result.kernels) == 1:
        page.blocks += _kernel_issue(result)
        return
    (issue.show if len(result.kernels) > issue.MOST_LISTED else issue.show_answer)(page, result)
    choices = [
        kernel_choice(kernel.demangled, kernel.arch, _kernel_issue(IssueResult(kernels=(kernel,))))
        for kernel in result.kernels
    ]
    page.add(Chooser("Kernel", choices))


def _kernel_issue(alone: IssueResult) -> list[Block]:
    page, (kernel,) = Page(), alone.kernels
    issue.show(page, alone, everything=True)
    index, code = [(index, block) for index, block in enumerate(page.blocks) if isinstance(block, Table)][-1]
    counts: dict[int | None, int] = {row.address: row.inst_executed or 0 for row in kernel.instructions}
    hottest = max(counts.values())
    for row in code.rows:
        row.heat = heat(counts.get(row.address, 0), hottest)
    page.blocks[index] = Listing(code)
    return page.blocks


@fill.register
def _explain(result: ExplainResult, page: Page) -> None:
    if result.profiles:
        page.line(Styled(plural(len(result.launches), "profiled launch", "profiled launches"), "strong"))
    explain.show(page, result, everything=True)
    starts = [index for index, block in enumerate(page.blocks) if isinstance(block, Heading)]
    sections = [page.blocks[start:end] for start, end in itertools.pairwise([*starts, None])]
    last = len(sections) - len(result.launches)  # the view ends with one section of metrics for each launch
    findings, metrics = sections[:last], sections[last:]
    page.blocks = page.blocks[: min(starts, default=None)]
    for title, parts, most in (("Findings", findings, MOST_SECTIONS), ("Every metric", metrics, 1)):
        if len(parts) > most:
            page.heading(title)
            page.add(Chooser(title, [Choice(first.text, rest) for first, *rest in parts if isinstance(first, Heading)]))
        else:
            page.blocks += itertools.chain(*parts)


@fill.register
def _diff(result: DiffResult, page: Page) -> None:
    diff.show(page, replace(result, listing=()), everything=True)
    if result.listing:
        page.heading("Old and new code")
        page.add(make_table(["address", "old", "address", "new"], list(_side_by_side(result.listing))))


def _side_by_side(lines: Sequence[DiffLine]) -> Iterator[TableRow]:
    for changed, run in itertools.groupby(lines, lambda line: line.mark in ("-", "+")):
        hunk = list(run)
        olds = [line for line in hunk if line.mark != "+"]
        news = [line for line in hunk if line.mark != "-"]
        for old, new in itertools.zip_longest(olds, news):
            if old and old.mark == "...":
                yield make_row(Banner("...", "dim"))
                continue
            left = _side(old.old_address, old.text, "bad" if changed else "plain") if old else ["", ""]
            right = _side(new.new_address, new.text, "good" if changed else "plain") if new else ["", ""]
            yield make_row([*left, *right])


def _side(place: int | None, text: str, tone: Tone) -> Sequence[Cell]:
    return [Styled("" if place is None else address(place), "dim"), Styled(text, tone)]
