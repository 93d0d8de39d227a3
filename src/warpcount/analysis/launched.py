"""Saved results of `count`, `time` and `run` as sides of a diff."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter, mul

from msgspec.structs import replace

from warpcount.analysis.entries import Entry, Part, Run, Side
from warpcount.analysis.figures import figure_named, work_of
from warpcount.analysis.sassdiff import Line
from warpcount.code.digests import digest, without_hashes
from warpcount.errors import InputError
from warpcount.results.common import ResourceUsage, users_line
from warpcount.results.diff import Figures
from warpcount.results.launch import COUNTED_COLUMNS, SECTORS, TOTAL, WAVEFRONTS, LaunchResult, Row, every_grid
from warpcount.results.program import LibraryCall, Metrics, ProgramResult, add_metrics
from warpcount.results.timing import DURATION, Prediction, TimeResult, prediction_of
from warpcount.results.words import extent


def of_launch(result: LaunchResult, origin: str) -> Side:
    polling = result.waiting.polling if result.waiting else 0
    entry = _of_launches([result], result.metrics, result.instructions, polling, origin)
    return Side(origin, "executed", [entry], _doubts([result], origin))


def of_time(result: TimeResult, origin: str) -> Side:
    """Its instruction counts are estimates, so they are not compared."""
    if not result.metrics.get(DURATION, 0) >= 1:
        raise InputError(f"{origin} is a damaged result: it has no {DURATION}. Save it again.")
    lines = [Line(row.address, row.text) for row in result.instructions if row.text != "NOP"]
    entry = Entry(
        result.kernel,
        result.demangled,
        result.arch,
        "sass",
        replace(_of_code(result.resources), time=round(result.metrics[DURATION])),
        {},
        compiler=result.compiler,
        launches=f"{extent(result.grid)} blocks of {extent(result.block)}",
        listing=lambda: lines,
        digests={"text": _text_digest(row.text for row in result.instructions)},
        times_launched=1,
        occupancies={math.prod(result.block): result.occupancy.percent} if result.occupancy else {},
        metrics=result.metrics,
    )
    return Side(
        origin, "time", [entry], [f"{origin}: {note}" for note in result.notes], prediction=prediction_of(result)
    )


def _text_digest(texts: Iterable[str]) -> str:
    return digest(without_hashes("\n".join(texts)).encode(errors="replace"))


def _of_code(usage: ResourceUsage) -> Figures:
    return Figures(None, usage.registers, usage.spills, usage.shared, usage.local)


def of_program(program: ProgramResult, origin: str) -> Side:
    tests = _tests_of(program, origin) if program.tests else {}
    entries = [entry for test in tests.values() for entry in test.entries] or list(_kernels_of(program, origin))
    side = Side(origin, "executed", entries, _doubts(program.launches, origin), tests=tests)
    counted = len(program.launches)
    side.runs[""] = Run(origin, counted, program.launched - counted, program.refused_launches)
    side.library_calls = program.library_calls
    if any(DURATION in entry.metrics for entry in entries):
        side.prediction = Prediction(program.gpu, "carried", program.expected_error, {})
    if program.stopped or program.faults:
        side.unfinished.append(f"{origin} is of a run that did not finish all its launches")
    elif program.exit_status:
        side.unfinished.append(f"{origin} is of a run that failed with status {program.exit_status}")
    return side


def _kernels_of(program: ProgramResult, origin: str) -> Iterator[Entry]:
    grids: defaultdict[str, list[LaunchResult]] = defaultdict(list)
    for launch in every_grid(program.launches):
        grids[launch.kernel].append(launch)
    namesakes = Counter(summary.kernel for summary in program.kernels)
    for summary in program.kernels:
        launches = grids[summary.kernel]
        if not launches:
            raise InputError(f"{origin} is a damaged result: it has no launch of {summary.demangled}. Save it again.")
        if namesakes[summary.kernel] > 1:
            code = _code_of(summary.instructions)
            launches = [launch for launch in launches if _code_of(launch.instructions) == code] or launches
        yield _of_launches(launches, summary.metrics, summary.instructions, _polling(summary.instructions), origin)


def _tests_of(program: ProgramResult, origin: str) -> dict[str, Side]:
    names: dict[int | None, str] = {index: test.name for index, test in enumerate(program.tests)}
    names[None] = ""
    events = program.timeline.library_calls
    owners = {*program.launch_tests, *(event.test for event in events)}
    is_whole = len(program.launch_tests) == len(program.launches) and owners <= names.keys()
    if not is_whole or any(not 0 <= event.call < len(program.library_calls) for event in events):
        raise InputError(f"{origin} is a damaged result: its tests do not fit its launches. Save it again.")
    tests = {name: Side(origin, "executed", []) for index, name in names.items() if index in owners}
    distinct = {id(launch): launch for launch in program.launches}  # the repeats of compact JSON are one object
    alike: defaultdict[tuple[str, str, int], list[tuple[LaunchResult, int]]] = defaultdict(list)
    for (key, index), times in Counter(zip(map(id, program.launches), program.launch_tests, strict=True)).items():
        for grid in every_grid([distinct[key]]):
            alike[names[index], grid.kernel, _code_of(grid.instructions)].append((grid, times))
    for (name, _, _), repeats in alike.items():
        tests[name].entries.append(_of_repeats(repeats, origin))
    for (index, call), times in Counter((event.test, event.call) for event in events).items():
        tests[names[index]].library_calls += (_repeated(program.library_calls[call], times),)
    return tests


def _code_of(rows: Iterable[Row]) -> int:
    """Static kernels of different files may share a name."""
    return hash(tuple(map(attrgetter("text"), rows)))


def _polling(rows: Iterable[Row]) -> int:
    return sum(row.inst_executed_polling for row in rows)


def _of_repeats(repeats: Sequence[tuple[LaunchResult, int]], origin: str) -> Entry:
    """Launches of one kernel, each with the number of times that it was made."""
    metrics: Metrics = {}
    for launch, times in repeats:
        add_metrics(metrics, launch.metrics, times)
    weights = [times for _, times in repeats]
    rows = [_added(same, weights) for same in zip(*(launch.instructions for launch, _ in repeats), strict=True)]
    launches = [launch for launch, times in repeats for _ in range(times)]
    return _of_launches(launches, metrics, rows, _polling(rows), origin)


def _added(rows: Sequence[Row], weights: list[int]) -> Row:
    if weights == [1]:
        return rows[0]
    columns = zip(COUNTED_COLUMNS, zip(*map(attrgetter(*COUNTED_COLUMNS), rows), strict=True), strict=True)
    return replace(
        rows[0], **{name: None if None in column else sum(map(mul, column, weights)) for name, column in columns}
    )


def _repeated(call: LibraryCall, times: int) -> LibraryCall:
    return replace(call, calls=times, flops=call.flops * times // max(call.calls, 1))


def _of_launches(
    launches: Sequence[LaunchResult], metrics: dict[str, int | None], rows: Sequence[Row], polling: int, origin: str
) -> Entry:
    total = metrics.get(TOTAL)
    if total is None:
        raise InputError(f"{origin} is a damaged result: it has no {TOTAL}. Save it again.")
    opcodes: Counter[str] = Counter()
    for row in rows:
        opcodes[row.opcode] += work_of(row)
    shapes = Counter(f"{extent(launch.grid)} blocks of {extent(launch.block)}" for launch in launches)
    first = launches[0]
    occupancies: dict[int, float] = {}
    for launch in launches:
        if launch.occupancy:
            threads = math.prod(launch.block)
            occupancies[threads] = min(launch.occupancy.percent, occupancies.get(threads, 100))
    code = [row for row in rows if not row.padding]
    digests = {
        "text": _text_digest(row.text for row in code),
        "counts": digest(str([(work_of(row), row.thread_inst_executed) for row in code if work_of(row)])),
    }
    return Entry(
        first.kernel,
        first.demangled,
        first.arch,
        "sass",
        _figures(first.resources, metrics, total - polling),
        dict(+opcodes),
        compiler=first.compiler,
        launches=", ".join(
            shape if times == 1 else f"{times} times {shape}" for shape, times in sorted(shapes.items())
        ),
        listing=lambda: [Line(row.address, row.text) for row in code],
        digests=digests,
        times_launched=len(launches),
        occupancies=occupancies,
        polling=polling,
        metrics=metrics,
        parts=partial(_parts, code, first.sources),
    )


def _figures(usage: ResourceUsage, metrics: Metrics, instructions: int) -> Figures:
    wavefronts, ideal = metrics.get(WAVEFRONTS), metrics.get(f"{WAVEFRONTS}_ideal")
    return replace(
        _of_code(usage),
        instructions=instructions,
        time=metrics.get(DURATION),
        sectors=metrics.get(SECTORS),
        bank_conflicts=None if wavefronts is None or ideal is None else wavefronts - ideal,
    )


def _parts(rows: Sequence[Row], sources: dict[str, dict[int, str]], name: str) -> Iterator[Part]:
    of_row = figure_named(name).of_row
    for row in rows:
        if of_row and (amount := of_row(row)):
            line = users_line(row.source)
            yield Part(line, sources.get(line.file, {}).get(line.line, "") if line else "", amount)


def _kind_of_work(launch: LaunchResult) -> str:
    if launch.estimate:
        return "an estimate from a sample"
    if launch.waiting and not launch.waiting.doubt:
        return "approximate" if any(doubt.certainty == "approximate" for doubt in launch.doubts) else "exact"
    return launch.certainty


def _doubts(launches: Iterable[LaunchResult], origin: str) -> list[str]:
    kinds = set(map(_kind_of_work, launches)) - {"exact"}
    return [f"A count in {origin} is {kind}, so a small change may not show on a GPU." for kind in sorted(kinds)]
