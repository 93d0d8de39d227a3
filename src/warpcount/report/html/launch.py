"""The pages of a launch and a program: source and SASS side by side, then the breakdowns."""

from msgspec.structs import replace

from warpcount.report import launch
from warpcount.report.html import legends
from warpcount.report.html.blocks import Listing, Page, heat, make_row, make_table
from warpcount.report.html.kernels import Entry, kernel_menu
from warpcount.report.html.source import SourcePane
from warpcount.report.terminal import count, run, trace
from warpcount.report.terminal.parts import launched_kernel
from warpcount.report.terminal.screen import Banner
from warpcount.report.text import kernel_key, number
from warpcount.results.launch import TOTAL, LaunchResult, every_grid
from warpcount.results.names import demangle
from warpcount.results.program import KernelSummary, ProgramResult
from warpcount.results.words import extent, plural


def fill_launch(result: LaunchResult, page: Page) -> None:
    count.show_answer(page, result)
    count.show_reasons(page, result)
    add_listing(page, result)
    if result.trace:
        trace.show(page, result, result.trace, everything=True)
    count.show_breakdowns(page, result, top=None)


def fill_program(result: ProgramResult, page: Page) -> None:
    run.show(page, result, everything=True)
    firsts: dict[int, LaunchResult] = {}
    for one in every_grid(result.launches):
        firsts.setdefault(kernel_key(one.kernel), one)
        firsts.setdefault(launched_kernel(one).key, one)
    if result.kernels:
        page.heading("Inside each kernel (over all its launches)")
        page.add(kernel_menu([_entry(kernel, firsts) for kernel in result.kernels]))


def _entry(kernel: KernelSummary, firsts: dict[int, LaunchResult]) -> Entry:
    """`firsts` has the first launch with each key."""
    name, keys = launched_kernel(kernel), (kernel_key(kernel.kernel), kernel_key(kernel.demangled))
    first = firsts.get(name.key) or firsts[keys[0]]
    together, inside = replace(first, instructions=kernel.instructions, metrics=kernel.metrics), Page()
    if name != kernel.demangled:
        inside.paragraph(kernel.demangled, "dim")
    add_listing(inside, together)
    count.show_rows_summed(inside, together, top=None)
    detail = f"{number(kernel.metrics.get(TOTAL))} in {plural(kernel.launches, 'launch', 'launches')}"
    line = next(filter(None, map(launch.own_line, kernel.instructions)), None)
    size = f"{plural(len(kernel.instructions), 'instruction')} of code"
    traits = kernel.demangled, str(line or "no lines"), f"block {extent(first.block)}", size
    return Entry(name, detail, (name.key, *keys), traits, inside.blocks)


def add_listing(page: Page, result: LaunchResult) -> None:
    pane = SourcePane(
        result.sources, [(row.source, row.inst_executed) for row in result.instructions if not row.padding]
    )
    source = pane.table("executed", number)
    memory = launch.has_memory_counts(result)
    hottest = max((row.inst_executed for row in result.instructions), default=0)
    rows, function = [], ""
    for row in result.instructions:
        if row.function != function:
            function = row.function
            rows.append(make_row(Banner(f"{demangle(function) or result.demangled}:", "strong")))
        shown = make_row(count.instruction_cells(row, memory))
        shown.heat = heat(row.inst_executed, hottest)
        shown.links = () if row.padding else pane.links(row.source)
        rows.append(shown)
    page.heading("Source and SASS" if source else "SASS")
    listing = Listing(make_table(count.instruction_headers(memory), rows), source)
    page.blocks += [listing, legends.legend_for([listing], legends.COUNT)]
