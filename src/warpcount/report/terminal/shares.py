"""A program's launches, grouped: by kernel, test, process, NVTX range and line of Python. And its library calls."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from warpcount.report.terminal.parts import certainty_cell, launched_kernel, left_out
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled
from warpcount.report.text import percent
from warpcount.results.launch import CERTAINTIES, TOTAL, LaunchResult
from warpcount.results.program import Metrics, ProgramResult, Range, Share, add_metrics
from warpcount.results.words import shorten

Columns = Sequence[tuple[str, str]]
"""Pairs of a metric and its heading."""

_LONGEST_TEXT = 70
_DEEPEST_INDENT = 12


class _Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[tuple[Share, list[Cell]]]
    length: int
    """Of the rows that there would be with no limit."""
    rest: tuple[str, Share] | None = None
    """The launches that belong to no row, so that the table adds up."""


def show(screen: Screen, result: ProgramResult, columns: Columns, most: int | None) -> None:
    if len(result.launches) > 1 or len(result.kernels) > 1:
        _draw(screen, result, columns, _kernels(result, most))
    if result.library_calls:
        _library_calls(screen, result, most)
    if result.tests:
        _draw(screen, result, columns, _tests(result, most))
    processes = {*result.launch_processes, *(event.process for event in result.timeline.library_calls)}
    if len(processes) > 1 and (most is None or not result.tests):
        _draw(screen, result, columns, _processes(result, most))
    if result.ranges:
        _draw(screen, result, columns, _ranges(result, most))
    if result.lines:
        _draw(screen, result, columns, _lines(result, most))


def _draw(screen: Screen, result: ProgramResult, columns: Columns, table: _Table) -> None:
    has_calls = any(share.library_calls for share, _ in table.rows)

    def cells(share: Share, names: list[Cell]) -> list[Cell]:
        values = (share.metrics.get(metric) if share.launches else "" for metric, _ in columns)
        part = percent(share.metrics.get(TOTAL), result.metrics[TOTAL]) if share.launches else ""
        label = certainty_cell(share.certainty) if share.launches else ""
        return [share.launches, *values, part, label, *[share.library_calls or ""] * has_calls, *names]

    rows: list[Sequence[Cell] | Banner] = [cells(*row) for row in table.rows]
    rows += left_out(table.length, len(table.rows))
    if table.rest and table.rest[1].launches:
        rows.append(cells(table.rest[1], [Styled(table.rest[0], "dim")]))
    figures = ["launches", *(heading for _, heading in columns), "share", "certainty", *["library calls"] * has_calls]
    screen.heading(table.title)
    screen.table([*figures, *table.headers], rows)


def _kernels(result: ProgramResult, most: int | None) -> _Table:
    rows: list[tuple[Share, list[Cell]]] = [
        (Share(launches=one.launches, certainty=one.certainty, metrics=one.metrics), [launched_kernel(one)])
        for one in result.kernels[:most]
    ]
    return _Table("Kernels", ["kernel"], rows, len(result.kernels))


def _library_calls(screen: Screen, result: ProgramResult, most: int | None) -> None:
    calls = result.library_calls
    rows: list[Sequence[Cell] | Banner] = [
        [call.calls, call.flops, call.library, call.function, call.shapes] for call in calls[:most]
    ]
    screen.heading("Library calls (computed on the host, and not counted)")
    screen.table(["calls", "FLOPs", "library", "function", "shapes"], rows + left_out(len(calls), most))


def _tests(result: ProgramResult, most: int | None) -> _Table:
    heaviest = sorted(result.tests, key=lambda test: (_lightness(test), test.name))[:most]
    rows: list[tuple[Share, list[Cell]]] = [(test, [test.name]) for test in heaviest]
    others = (launch for launch, test in zip(result.launches, result.launch_tests, strict=True) if test is None)
    return _Table("Tests", ["test"], rows, len(result.tests), ("in no test", _added_up(others)))


def _processes(result: ProgramResult, most: int | None) -> _Table:
    calls = Counter(event.process for event in result.timeline.library_calls)
    launches: dict[int, list[LaunchResult]] = {index: [] for index in calls}
    for index, launch in zip(result.launch_processes, result.launches, strict=True):
        launches.setdefault(index, []).append(launch)
    rows: list[tuple[Share, list[Cell]]] = []
    for index, own in launches.items():
        process = result.processes[index]
        command = shorten(" ".join([*map(os.path.basename, process.command[:1]), *process.command[1:]]), _LONGEST_TEXT)
        rows.append((_added_up(own, calls[index]), [str(process.pid), str(process.parent or ""), command]))
    rows.sort(key=lambda row: _lightness(row[0]))
    return _Table("Processes", ["process", "parent", "command"], rows[:most], len(rows))


def _ranges(result: ProgramResult, most: int | None) -> _Table:
    """No range is heavier than its parent or comes before it, so the heaviest ones make a whole tree."""
    ranges = result.ranges
    shown = sorted(sorted(range(len(ranges)), key=lambda index: _lightness(ranges[index]))[:most])
    rows: list[tuple[Share, list[Cell]]] = [
        (one, ["  " * min(depth, _DEEPEST_INDENT) + shorten(_range_label(one), _LONGEST_TEXT)])
        for one, depth in _as_tree(ranges, shown)
    ]
    outside = (launch for launch, held in zip(result.launches, result.launch_ranges, strict=True) if not held)
    title = "NVTX ranges (each includes those inside it)"
    return _Table(title, ["range"], rows, len(ranges), ("in no range", _added_up(outside)))


def _as_tree(ranges: Sequence[Range], shown: list[int]) -> Iterator[tuple[Range, int]]:
    children: dict[int | None, list[int]] = {}
    for index in reversed(shown):
        children.setdefault(ranges[index].parent, []).append(index)
    waiting = [(index, 0) for index in children.get(None, ())]
    while waiting:
        index, depth = waiting.pop()
        yield ranges[index], depth
        waiting += [(child, depth + 1) for child in children.get(index, ())]


def _range_label(one: Range) -> str:
    domain = f"{one.domain}@" if one.domain and one.parent is None else ""
    return f"{domain}{one.name or '(no name)'}{'' if one.is_pushed else ' (start/end)'}"


def _lines(result: ProgramResult, most: int | None) -> _Table:
    rows: list[tuple[Share, list[Cell]]] = [
        (one, [f"{one.file.rpartition('/')[2]}:{one.line}", shorten(one.text, _LONGEST_TEXT) or f"in {one.function}"])
        for one in sorted(result.lines, key=_lightness)[:most]
    ]
    others = (launch for launch, line in zip(result.launches, result.launch_lines, strict=True) if line is None)
    return _Table("Python lines", ["line", "source"], rows, len(result.lines), ("no line", _added_up(others)))


def _lightness(share: Share) -> tuple[int, int, int]:
    return -(share.metrics.get(TOTAL) or 0), -share.launches, -share.library_calls


def _added_up(launches: Iterable[LaunchResult], library_calls: int = 0) -> Share:
    """In a long run, most launches are the very same object as another."""
    every = list(launches)
    distinct = {id(launch): launch for launch in every}
    metrics: Metrics = {}
    for key, times in Counter(map(id, every)).items():
        add_metrics(metrics, distinct[key].metrics, times)
    worst = max((launch.certainty for launch in distinct.values()), key=CERTAINTIES.index, default=CERTAINTIES[0])
    return Share(launches=len(every), library_calls=library_calls, certainty=worst, metrics=metrics)
