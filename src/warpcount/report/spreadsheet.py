"""Each result's main table as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from functools import singledispatch

from warpcount.report.launch import own_line
from warpcount.report.prediction import STALL_MEANINGS
from warpcount.report.text import printable
from warpcount.results.check import CheckResult
from warpcount.results.common import Document, SourceLine
from warpcount.results.comparison import CompareResult
from warpcount.results.diff import DiffResult
from warpcount.results.doctor import DoctorResult
from warpcount.results.explain import ExplainResult
from warpcount.results.issue import IssueResult
from warpcount.results.launch import LaunchResult, total_of
from warpcount.results.program import ProgramResult
from warpcount.results.short_names import short_name
from warpcount.results.static import StaticResult
from warpcount.results.sweep import SweepResult
from warpcount.results.time_sweep import TimeSweepResult
from warpcount.results.timing import DURATION, TimeResult

Rows = Iterator[list[object]]
"""The header first."""

FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
AXES = [f"{extent}_{axis}" for extent in ("grid", "block") for axis in "xyz"]
_WAITING = ["work", "polling", "least"]


def to_csv(result: Document) -> str:
    text = io.StringIO()
    # Quoting all text keeps a semicolon inside it from starting a cell where that is the separator.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in _rows(result))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet takes text after an apostrophe literally. A guard such as `@P0` needs that too."""
    if isinstance(cell, bool):
        return int(cell)
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(FORMULA_STARTS) else text


def _fields(record: object, names: Iterable[str]) -> list[object]:
    return [getattr(record, name, None) for name in names]


def _where(line: SourceLine | None) -> list[object]:
    return _fields(line, ["file", "line"])


def _keys(mappings: Iterable[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(key for mapping in mappings for key in mapping))


@singledispatch
def _rows(result: Document) -> Rows:
    raise NotImplementedError(type(result))


@_rows.register
def _launch(result: LaunchResult) -> Rows:
    names = ["opcode", "text", "padding", "inst_executed", "thread_inst_executed", "thread_inst_executed_true"]
    names += ["divergent_branches", *(name for name in result.metrics if name.startswith("memory_")), "function"]
    names += ["inst_executed_polling"] * bool(result.waiting)
    yield ["address", *names, "file", "line", "kernel", "arch", "certainty"]
    launch = [result.kernel, result.arch, result.certainty]
    for row in result.instructions:
        yield [f"{row.address:#06x}", *_fields(row, names), *_where(own_line(row)), *launch]


@_rows.register
def _sweep(result: SweepResult) -> Rows:
    metrics = _keys(point.metrics for point in result.points)
    yield [result.variable, *metrics, "certainty", "margin", *AXES, "kernel", "arch"]
    for point in result.points:
        counts = [point.value, *map(point.metrics.get, metrics), point.certainty, *_fields(point.estimate, ["margin"])]
        yield [*counts, *point.grid, *point.block, result.kernel, result.arch]


@_rows.register
def _time(result: TimeResult) -> Rows:
    reasons = _keys([STALL_MEANINGS, *(row.stalls for row in result.instructions)])
    names = ["kernel", "arch", "gpu", "certainty", "expected_error", "limiter"]
    stalls = [f"stall_{reason}" for reason in reasons]
    yield ["address", "text", "inst_executed", *stalls, "file", "line", *names, DURATION]
    launch = [*_fields(result, names), result.metrics[DURATION]]
    for row in result.instructions:
        cycles = [row.stalls.get(reason, 0) for reason in reasons]
        yield [f"{row.address:#06x}", row.text, row.inst_executed, *cycles, *_where(own_line(row)), *launch]


@_rows.register
def _time_sweep(result: TimeSweepResult) -> Rows:
    metrics = _keys(point.metrics for point in result.points)
    names = ["kernel", "arch", "gpu", "certainty", "expected_error"]
    yield [result.variable, *metrics, "limiter", *AXES, *names]
    for point in result.points:
        figures = [point.value, *map(point.metrics.get, metrics), point.limiter]
        yield [*figures, *point.grid, *point.block, *_fields(result, names)]


@_rows.register
def _program(result: ProgramResult) -> Rows:
    metrics = _keys([result.metrics, *(launch.metrics for launch in result.launches)])
    names = ["kernel", "demangled", "arch", "certainty"]
    header = ["launch", *names, *AXES, *metrics, "short_name", "process", "stream", "ranges", "file", "line"]
    has_driver_calls = bool(result.driver_calls)
    header += ["children", "driver_estimate"] * has_driver_calls
    header += _WAITING * bool(result.waiting)
    header += ["test"] * bool(result.tests)
    of_calls = ["library", "function", "shapes", "calls", "flops"] if result.library_calls else []
    yield [*header, *of_calls]
    for index, launch in enumerate(result.launches):
        counts = [*_fields(launch, names), *launch.grid, *launch.block, *map(launch.metrics.get, metrics)]
        origin = [short_name(launch.demangled), *_origin(result, index)]
        if has_driver_calls:
            origin += [len(launch.children), sum(calls.estimate or 0 for calls in launch.driver_calls)]
        if result.waiting:
            origin += _fields(launch.waiting, _WAITING) if launch.waiting else [total_of(launch), 0, 0]
        if result.tests:
            test = result.launch_tests[index]
            origin.append(None if test is None else result.tests[test].name)
        yield [result.launch_numbers[index], *counts, *origin, *[None] * len(of_calls)]
    for call in result.library_calls:
        yield [*[None] * len(header), *_fields(call, of_calls)]


def _origin(result: ProgramResult, index: int) -> list[object]:
    if not result.launch_processes:
        return [None] * 5
    held = (result.ranges[at] for at in result.launch_ranges[index])
    ranges = "/".join(f"{one.domain}@{one.name}" if one.domain else one.name for one in held)
    line = result.launch_lines[index]
    place = _fields(None if line is None else result.lines[line], ["file", "line"])
    return [result.processes[result.launch_processes[index]].pid, result.launch_streams[index], ranges, *place]


@_rows.register
def _static(result: StaticResult) -> Rows:
    names = ["name", "demangled", "arch", "level", "kind", "total", "padding", "instructions", "bytes", "registers"]
    names += ["shared", "local", "constant", "spill_stores", "spill_loads", "limit_percent", "compiler", "file"]
    opcodes = sorted(_keys(kernel.opcodes for kernel in result.kernels))
    yield [*names, *(f"opcodes.{opcode}" for opcode in opcodes)]
    for kernel in result.kernels:
        absent = None if kernel.total is None else 0
        yield [*_fields(kernel, names), *(kernel.opcodes.get(opcode, absent) for opcode in opcodes)]


@_rows.register
def _diff(result: DiffResult) -> Rows:
    names = ["name", "demangled", "arch", "level", "status", "delta"]
    figures = ["instructions", "registers", "spills", "shared", "local"]
    figures += ["time"] * bool(result.new_prediction)
    has_traffic = any(kernel.new and kernel.new.sectors is not None for kernel in result.kernels)
    figures += ["sectors", "bank_conflicts"] * has_traffic
    names += ["test"] * bool(result.tests)
    yield [*names, "measure", *(f"{side}_{name}" for side in ("old", "new") for name in figures), "differences"]
    for kernel in result.kernels:
        sides = [*_fields(kernel.old, figures), *_fields(kernel.new, figures)]
        yield [*_fields(kernel, names), result.measure, *sides, ", ".join(kernel.differences)]


@_rows.register
def _compare(result: CompareResult) -> Rows:
    settings, metrics = (_keys(getattr(one, field) for one in result.variants) for field in ("settings", "metrics"))
    first = ["limiter", "bank_conflicts", "registers", "spill_stores", "spill_loads", "occupancy_percent"]
    rest = [
        "instructions",
        "shared",
        "dynamic_shared",
        "local",
        "certainty",
        "kernel",
        "arch",
        "gpu",
        "file",
        "failure",
        "error",
    ]
    yield ["name", *(f"settings.{name}" for name in settings), *first, "outputs", *metrics, *AXES, *rest]
    for one in result.variants:
        figures = [*_fields(one, first), *_fields(one.outputs, ["agreement"]), *map(one.metrics.get, metrics)]
        shape = [size for sizes in (one.grid, one.block) for size in sizes or [None] * 3]
        yield [one.name, *map(one.settings.get, settings), *figures, *shape, *_fields(one, rest)]


@_rows.register
def _issue(result: IssueResult) -> Rows:
    names = ["opcode", "text", "padding", "pipe", "read_cycles", "pair", "unpaired_because", "inst_executed"]
    control = ["stall", "yields", "write_barrier", "read_barrier"]
    yield ["kernel", "arch", "address", *names, *control, "waits", "conflicts", "reused", "file", "line"]
    for kernel in result.kernels:
        for row in kernel.instructions:
            waits = row.control.waits if row.control else ()
            clashing = [register for conflict in row.conflicts for register in conflict.registers]
            lists = [" ".join(map(str, items)) for items in (waits, clashing, row.reused)]
            place = [kernel.name, kernel.arch, f"{row.address:#06x}"]
            yield [*place, *_fields(row, names), *_fields(row.control, control), *lists, *_where(row.source)]


@_rows.register
def _explain(result: ExplainResult) -> Rows:
    if result.definitions and not result.launches:
        names = ["name", "unit", "meaning"]
        profilers = _keys(definition.names for definition in result.definitions)
        yield [*names, *profilers]
        for definition in result.definitions:
            yield [*_fields(definition, names), *(" ".join(definition.names.get(name, ())) for name in profilers)]
        return
    has_predictions = any(launch.prediction for launch in result.launches)
    yield ["file", "launch", "kernel", "metric", "value", "unit", "original_name", *["predicted"] * has_predictions]
    for launch in result.launches:
        for metric, value in launch.metrics.items():
            original = launch.original_names.get(metric, metric)
            predicted = [launch.prediction.metrics.get(metric) if launch.prediction else None] * has_predictions
            place = [launch.file, launch.index, launch.kernel]
            yield [*place, metric, value, result.units.get(metric), original, *predicted]


@_rows.register
def _doctor(result: DoctorResult) -> Rows:
    names = ["name", "needed_for", "version", "path", "problem"]
    yield [*names]
    yield from (_fields(component, names) for component in result.components)


@_rows.register
def _check(result: CheckResult) -> Rows:
    names = ["kind", "title", "demangled", "launch", "test", "message", "mend"]
    yield [*names, "file", "line", "other_file", "other_line"]
    for finding in result.findings:
        lines = [*finding.source, None, None][:2]
        yield [*_fields(finding, names), *(cell for line in lines for cell in _fields(line, ["file", "line"]))]
