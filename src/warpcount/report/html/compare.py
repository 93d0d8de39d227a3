"""The page of a comparison: its table with bars, what the warps wait for, and each version beside the best."""

import math
from collections.abc import Sequence

from warpcount.report.html.blocks import Block, Choice, Chooser, Page, Plot, make_row, make_table
from warpcount.report.terminal import compare
from warpcount.report.terminal.parts import occupancy_sentence
from warpcount.report.terminal.screen import Cell, Styled
from warpcount.report.text import growth, kernel_key, printable
from warpcount.results.comparison import CompareResult, Variant
from warpcount.results.timing import stall_metric, stall_reason
from warpcount.results.words import extent

_MOST_STALLS = 6
_LEGEND = (
    "Times are predicted, and relative is a time over the least. Instructions are executed warp instructions, sectors "
    "are 32 bytes of global memory, conflicts are extra wavefronts of shared memory, and spills are bytes of code. "
    "A header sorts its column, and a row leads to its version."
)


def fill(result: CompareResult, page: Page) -> None:
    compare.show_answer(page, result)
    timed = [variant for variant in result.variants if variant.time and not variant.failure]
    page.heading("Versions")
    _add_table(page, result, timed)
    page.paragraph(_LEGEND, "dim")
    _add_plot(page, timed)
    compare.show_details(page, result)
    _add_stalls(page, timed)
    if measured := [variant for variant in result.variants if variant.kernel]:
        page.heading("Each version")
        choices = (Choice(printable(one.name), _details(one, result.best), (kernel_key(one.name),)) for one in measured)
        page.add(Chooser("Version", list(choices)))


def _add_table(page: Page, result: CompareResult, timed: Sequence[Variant]) -> None:
    headers, rows = compare.table(result)
    table, times = make_table(headers, list(map(make_row, rows))), [variant.time or 0 for variant in timed]
    longest = {
        "relative": max(times) / min(times) if times else 0,
        "instructions": max(variant.executed or 0 for variant in result.variants),
        "sectors": max(variant.sectors or 0 for variant in result.variants),
        "conflicts": max(variant.bank_conflicts or 0 for variant in result.variants),
        "occupancy": 100,
    }
    for column in table.columns:
        column.full_bar = math.ceil(longest.get(column.header, 0))
    for row, variant in zip(table.rows, result.variants, strict=True):
        row.kernel = kernel_key(variant.name)
    table.sortable = True
    page.add(table)


def _add_plot(page: Page, timed: Sequence[Variant]) -> None:
    """If one number alone tells the versions apart."""
    names = {name for variant in timed for name in variant.settings}
    varied = [name for name in names if len({variant.settings.get(name) for variant in timed}) > 1]
    values = [variant.settings.get(name) for name in varied for variant in timed]
    if len(varied) == 1 and len(set(values)) == len(timed) > 2 and all(type(value) is int for value in values):
        points = [(float(one.settings[varied[0]]), (one.time or 0) / 1000, one.expected_error or 0) for one in timed]
        page.add(Plot(varied[0], "predicted microseconds", sorted((x, us, us * error) for x, us, error in points)))


def _add_stalls(page: Page, timed: Sequence[Variant]) -> None:
    stalls = ((value, stall_reason(name)) for variant in timed for name, value in variant.metrics.items() if value)
    longest = sorted(((value, reason) for value, reason in stalls if reason), reverse=True)
    if reasons := list(dict.fromkeys(reason for _, reason in longest))[:_MOST_STALLS]:
        page.heading("What warps wait for (cycles for each issued instruction)")
        rows = ([variant.name, *(variant.metrics.get(stall_metric(one)) for one in reasons)] for variant in timed)
        page.table(["version", *reasons], rows)


def _details(variant: Variant, best: Variant | None) -> list[Block]:
    page = Page()
    page.line(Styled(variant.demangled, "strong"))
    launch = f"grid {extent(variant.grid)}, block {extent(variant.block)}" if variant.grid and variant.block else ""
    settings = (f"{name}={value}" for name, value in variant.settings.items())
    page.paragraph("; ".join(filter(None, [variant.file, variant.arch, launch, *settings, variant.certainty])), "dim")
    if variant.error:
        page.paragraph(variant.error, "bad")
    if variant.occupancy:
        page.paragraph(f"Occupancy: {occupancy_sentence(variant.occupancy)}")
    other = _figures(best) if best and best is not variant else None
    rows: list[list[Cell]] = [
        [value, *([other.get(name), growth(other.get(name), value)] if other else []), name]
        for name, value in _figures(variant).items()
        if value or (other and other.get(name))
    ]
    page.table(["this version", *(["the best", "change"] if other else []), "figure"], rows)
    return page.blocks


def _figures(variant: Variant) -> dict[str, float | None]:
    return {
        "instructions in the code": variant.instructions,
        "registers": variant.registers,
        "bytes of spill stores": variant.spill_stores,
        "bytes of spill loads": variant.spill_loads,
        "bytes of local memory": variant.local,
        "bytes of static shared memory": variant.shared,
        "bytes of dynamic shared memory": variant.dynamic_shared,
        **variant.metrics,
    }
