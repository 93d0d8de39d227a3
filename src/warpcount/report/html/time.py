"""The pages of a predicted time, with source and SASS coloured by how long they wait, and of a sweep of times."""

from warpcount.report import prediction
from warpcount.report.html import legends
from warpcount.report.html.blocks import Listing, Page, Plot, Roof, heat, make_row, make_table
from warpcount.report.html.source import SourcePane
from warpcount.report.prediction import waited
from warpcount.report.terminal import time, time_sweep
from warpcount.report.text import percent
from warpcount.results.time_sweep import TimeSweepResult
from warpcount.results.timing import DURATION, TimeResult


def fill_time(result: TimeResult, page: Page) -> None:
    time.show_answer(page, result)
    time.show_causes(page, result, top=None)
    time.show_places(page, result, top=None)
    _add_listing(page, result)
    time.show_roofline(page, result)
    if (roof := result.roofline) and roof.flops and roof.dram_bytes and roof.peak_flops_per_second:
        peaks = roof.peak_flops_per_second, roof.peak_bytes_per_second
        page.add(Roof(roof.arithmetic, *peaks, roof.flops / roof.dram_bytes, prediction.achieved_flops(result, roof)))
    time.show_figures(page, result)
    time.show_metrics(page, result)


def _add_listing(page: Page, result: TimeResult) -> None:
    cycles = [waited([row]) for row in result.instructions]
    total, longest = sum(cycles), max(cycles, default=0)
    pane = SourcePane(result.sources, list(zip((row.source for row in result.instructions), cycles, strict=True)))
    source = pane.table("share", lambda weight: percent(weight, total))
    rows = []
    for row, weight in zip(result.instructions, cycles, strict=True):
        share, *others, _ = time.instruction_cells(row, total)
        rows.append(make_row([share, max(row.stalls, key=row.stalls.__getitem__, default=""), *others]))
        rows[-1].heat = heat(weight, longest)
        rows[-1].links = pane.links(row.source)
    page.heading("Source and SASS" if source else "SASS")
    listing = Listing(make_table(["share", "waits for", "executed", "address", "instruction"], rows), source)
    page.blocks += [listing, legends.legend_for([listing], legends.TIME)]


def fill_sweep(result: TimeSweepResult, page: Page) -> None:
    time_sweep.show_answer(page, result)
    times = {point.value: point.metrics[DURATION] / 1000 for point in result.points}
    points = [(float(value), us, us * (result.expected_error or 0)) for value, us in times.items()]
    page.add(Plot(result.variable, "predicted microseconds", points))
    time_sweep.show_points(page, result)
