"""Which page each result gets. A page is the terminal's view, whole, with what only a page can draw."""

from functools import singledispatch

from warpcount.report.html import check, compare, diff, explain, issue, launch, static, time
from warpcount.report.html.blocks import Page, Plot
from warpcount.report.terminal import doctor, sweep
from warpcount.results.common import Document
from warpcount.results.doctor import DoctorResult
from warpcount.results.launch import TOTAL
from warpcount.results.sweep import SweepResult


@singledispatch
def fill(result: Document, page: Page) -> None:
    raise NotImplementedError(type(result))


fill.register(check.fill_check)
fill.register(launch.fill_launch)
fill.register(launch.fill_program)
fill.register(static.fill)
fill.register(issue.fill)
fill.register(explain.fill)
fill.register(diff.fill)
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
