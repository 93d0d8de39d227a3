"""Keeps some of a run's launches, in memory that grows only by a summary for each."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import add, attrgetter, mul

from msgspec.structs import replace

from warpcount.certainty import verdict
from warpcount.gpus.devices import Gpu
from warpcount.host.attribution import Attribution
from warpcount.host.origins import Lines, Origin
from warpcount.results.launch import (
    COUNTED_COLUMNS,
    TOTAL,
    Doubt,
    LaunchResult,
    Row,
    every_grid,
    sum_of_calls,
    waiting_of,
)
from warpcount.results.program import Fault, KernelSummary, Metrics, ProcessSummary, ProgramResult, add_metrics, added
from warpcount.results.short_names import short_name
from warpcount.results.timing import CYCLES

KEPT_ROWS = 100_000
"""Past this many distinct rows, launches are kept without theirs. The kernels' sums still have them all."""

_RECENT_ROWS = 50_000


@dataclass
class _Repeated:
    """A result, and how often it came since it was last added to its kernel's sum."""

    result: LaunchResult
    kept: LaunchResult
    times: int = 0


@dataclass
class _Sum:
    worst: LaunchResult
    rows: tuple[Row, ...]
    counts: dict[str, list[int | None]]
    launches: int = 0
    metrics: Metrics = field(default_factory=dict)

    def add(self, result: LaunchResult, times: int) -> None:
        self.launches += times
        add_metrics(self.metrics, result.metrics, times)
        for name, sums in list(self.counts.items()):
            column = list(map(attrgetter(name), result.instructions))
            if None in column or None in sums:
                self.counts[name] = list(map(added, sums, column, repeat(times)))
            else:
                self.counts[name] = list(map(add, sums, map(mul, column, repeat(times))))
        self.worst = verdict.worst([self.worst, result]) or result

    def summary(self) -> KernelSummary:
        columns = (self.counts.get(name) or map(attrgetter(name), self.rows) for name in Row.__struct_fields__)
        rows = tuple(map(Row, *columns))
        worst = self.worst
        figures = (self.launches, worst.certainty, dict(self.metrics), rows, worst.doubts)
        return KernelSummary(worst.kernel, worst.demangled, *figures, short_name(worst.demangled))


class Selection:
    """Those that the options chose, or those of a `warpcount.profile()` block."""

    def __init__(self, lines: Lines) -> None:
        self.numbers: list[int] = []
        self.launches: list[LaunchResult] = []
        self.faults: list[Fault] = []
        self.attribution = Attribution(lines)
        self._doubted_late: dict[str, LaunchResult] = {}
        self._kept_rows = self._recent_rows = 0
        self._recent: dict[tuple[object, ...], _Repeated] = {}
        self._sums: dict[tuple[str, object], _Sum] = {}

    def add(self, number: int, result: LaunchResult, origin: Origin) -> None:
        # The engine gives equal counts the same rows, and `_recent` keeps those alive.
        counts = id(result.instructions), id(result.children), result.driver_calls, result.waiting
        key = (
            counts,
            result.grid,
            result.block,
            result.shared,
            result.doubts,
            result.notes,
            result.metrics.get(CYCLES),
        )
        repeated = self._recent.get(key)
        if repeated is None:
            if self._recent_rows > _RECENT_ROWS:
                self._settle()
            repeated = self._recent[key] = _Repeated(result, self._to_keep(result))
            self._recent_rows += len(result.instructions)
        repeated.times += 1
        self.attribution.add_launch(origin)
        self.numbers.append(number)
        self.launches.append(repeated.kept)

    def doubt(self, number: int, doubt: Doubt) -> None:
        """On a launch that has been added."""
        index = bisect_left(self.numbers, number)
        if self.numbers[index : index + 1] != [number]:
            return
        kept = self.launches[index]
        self.launches[index] = verdict.with_doubt(kept, doubt)
        for grid in every_grid([self.launches[index]]):
            self._doubted_late[grid.kernel] = verdict.worst([self._doubted_late.get(grid.kernel), grid]) or grid

    def result(
        self, command: Sequence[str], processes: Sequence[ProcessSummary], gpu: Gpu, doubts: Sequence[Doubt]
    ) -> ProgramResult:
        """As if these were all the launches of a program that ended well. The `doubts` are on their total."""
        kernels = self._kernels()
        metrics: Metrics = {TOTAL: 0}
        for kernel in kernels:
            add_metrics(metrics, kernel.metrics)
        waiting = waiting_of(self.launches)
        counted = ProgramResult(
            program=command[0],
            arguments=tuple(command[1:]),
            arch=self.launches[0].arch if self.launches else gpu.arch,
            gpu=gpu.name,
            exit_status=0,
            launched=len(self.launches),
            certainty=verdict.verdict([*kernels, *doubts]),
            metrics=metrics,
            kernels=kernels,
            launch_numbers=tuple(self.numbers),
            launches=tuple(self.launches),
            processes=tuple(processes),
            faults=tuple(self.faults),
            notes=tuple(doubt.reason for doubt in doubts),
            driver_calls=sum_of_calls(calls for launch in self.launches for calls in launch.driver_calls),
            waiting=waiting and verdict.with_doubts_on_work(waiting, doubts),
        )
        return self.attribution.added_to(counted)

    def _kernels(self) -> tuple[KernelSummary, ...]:
        self._settle()
        for (kernel, _), total in self._sums.items():
            total.worst = verdict.worst([total.worst, self._doubted_late.get(kernel)]) or total.worst
        summaries = (total.summary() for total in self._sums.values())
        return tuple(sorted(summaries, key=lambda summary: -(summary.metrics[TOTAL] or 0)))

    def _to_keep(self, result: LaunchResult) -> LaunchResult:
        """What it printed has gone to the program's output."""
        self._kept_rows += len(result.instructions)
        if self._kept_rows > KEPT_ROWS:
            result = replace(result, instructions=(), loops=())
        children = tuple(replace(child, result=self._to_keep(child.result)) for child in result.children)
        return replace(result, output="", children=children)

    def _settle(self) -> None:
        for repeated in self._recent.values():
            for result in every_grid([repeated.result]):
                self._sum_for(result).add(result, repeated.times)
        self._recent.clear()
        self._recent_rows = 0

    def _sum_for(self, result: LaunchResult) -> _Sum:
        # Static kernels of different files may share a name.
        key = (result.kernel, hash(tuple(map(attrgetter("text"), result.instructions))))
        if key not in self._sums:
            zeros: dict[str, list[int | None]] = {
                name: [0] * len(result.instructions)
                for name in COUNTED_COLUMNS
                if name in result.metrics or "memory" not in name
            }
            self._sums[key] = _Sum(result, result.instructions, zeros)
        return self._sums[key]
