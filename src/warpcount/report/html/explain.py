"""The page of explained profiles."""

import itertools

from warpcount.report.html import legends
from warpcount.report.html.blocks import Choice, Chooser, Heading, Listing, Page, Table
from warpcount.report.terminal import explain
from warpcount.report.terminal.screen import Styled
from warpcount.results.explain import ExplainResult
from warpcount.results.words import plural

MOST_SECTIONS = 20


def fill(result: ExplainResult, page: Page) -> None:
    if result.profiles:
        page.line(Styled(plural(len(result.launches), "profiled launch", "profiled launches"), "strong"))
    explain.show(page, result, everything=True)
    legend = legends.legend_for(page.blocks, legends.EXPLAIN)
    if any(finding.basis != "arithmetic" for finding in result.findings):
        legend.terms += legends.BASES
    blocks = [Listing(block) if isinstance(block, Table) and _lists_code(block) else block for block in page.blocks]
    starts = [index for index, block in enumerate(blocks) if isinstance(block, Heading)]
    sections = [blocks[start:end] for start, end in itertools.pairwise([*starts, None])]
    last = len(sections) - len(result.launches)  # the view ends with one section of metrics for each launch
    findings, metrics = sections[:last], sections[last:]
    page.blocks = blocks[: min(starts, default=None)] + [legend] * bool(legend.terms)
    for title, parts, most in (("Findings", findings, MOST_SECTIONS), ("Every metric", metrics, 1)):
        if len(parts) > most:
            page.heading(title)
            page.add(Chooser(title, [Choice(first.text, rest) for first, *rest in parts if isinstance(first, Heading)]))
        else:
            page.blocks += itertools.chain(*parts)


def _lists_code(table: Table) -> bool:
    return table.columns[-1].header == "instruction"
