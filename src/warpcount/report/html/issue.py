"""The page of the issue model: each kernel's counts and its listing."""

from warpcount.report.html import legends
from warpcount.report.html.blocks import Block, Listing, Page, Table, heat
from warpcount.report.html.kernels import Entry, kernel_menu
from warpcount.report.terminal import advice, issue
from warpcount.report.text import kernel_key
from warpcount.results.issue import IssueResult, KernelIssue
from warpcount.results.words import plural


def fill(result: IssueResult, page: Page) -> None:
    if len(result.kernels) == 1:
        page.blocks += _blocks(result)
        return
    issue.show_answer(page, result)
    issue.show_overview(page, result.kernels)
    advice.show_further_advice(page, result.advice, names_kernels=True)
    page.heading("Inside each kernel")
    page.add(kernel_menu([_entry(kernel, place) for place, kernel in enumerate(result.kernels)]))


def _entry(kernel: KernelIssue, place: int) -> Entry:
    detail = f"{kernel.arch}, {plural(kernel.one_pass.instructions, 'instruction')}"
    keys = kernel_key(place), kernel_key(kernel.demangled)
    return Entry(kernel.demangled, detail, keys, (kernel.demangled,), _blocks(IssueResult(kernels=(kernel,))))


def _blocks(alone: IssueResult) -> list[Block]:
    page, (kernel,) = Page(), alone.kernels
    issue.show(page, alone, everything=True)
    index, code = [(index, block) for index, block in enumerate(page.blocks) if isinstance(block, Table)][-1]
    counts: dict[int | None, int] = {row.address: row.inst_executed or 0 for row in kernel.instructions}
    hottest = max(counts.values())
    for row in code.rows:
        row.heat = heat(counts.get(row.address, 0), hottest)
    page.blocks[index : index + 1] = [Listing(code), legends.legend_for(page.blocks, legends.ISSUE)]
    return page.blocks
