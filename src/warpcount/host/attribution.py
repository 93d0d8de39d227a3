"""Which process, stream, test, NVTX ranges and line of Python each launch belongs to, in five words a launch."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from warpcount.certainty.verdict import verdict
from warpcount.host.origins import Lines, OpenRange, Origin
from warpcount.results.launch import TOTAL, LaunchResult
from warpcount.results.program import (
    LibraryCall,
    LibraryEvent,
    Mark,
    Metrics,
    ProgramResult,
    Range,
    RangeSpan,
    Share,
    TestCase,
    Timeline,
    add_metrics,
)

MOST_MARKS = 100_000

Shared = TypeVar("Shared", bound=Share)
_Indices = tuple[int, ...]


class Attribution:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._processes: list[int] = []
        self._streams: list[int] = []
        self._launch_ranges: list[_Indices] = []
        self._launch_lines: list[int | None] = []
        self._line_indices: dict[int, int] = {}
        self._launch_tests: list[int | None] = []
        self._tests: dict[str, int] = {}
        self._ranges: dict[tuple[str, str, int | None, bool], int] = {}
        self._nestings: dict[_Indices, _Indices] = {}
        """So that launches in the same ranges share one tuple."""
        self._spans: dict[tuple[int, int], RangeSpan] = {}
        self._marks: list[Mark] = []
        self._calls: dict[LibraryCall, int] = {}
        self._events: list[LibraryEvent] = []
        self._calls_by_place: Counter[tuple[_Indices, int | None]] = Counter()

    def add_launch(self, origin: Origin) -> None:
        self._launch_ranges.append(self._enter(origin, 1) if origin.ranges else ())
        self._launch_lines.append(self._line(origin))
        self._launch_tests.append(self._test(origin))
        self._streams.append(origin.stream)
        self._processes.append(origin.process)

    def add_library_call(self, call: LibraryCall, origin: Origin) -> None:
        index = self._calls.setdefault(call, len(self._calls))
        self._events.append(
            LibraryEvent(index, origin.process, origin.stream, len(self._processes), self._test(origin))
        )
        self._calls_by_place[self._enter(origin, 0), self._line(origin)] += 1

    def add_mark(self, domain: str, name: str, process: int) -> bool:
        """False if there are too many."""
        if has_room := len(self._marks) < MOST_MARKS:
            self._marks.append(Mark(name, domain, process, len(self._processes)))
        return has_room

    def added_to(self, result: ProgramResult) -> ProgramResult:
        ranges = [Range(*key) for key in self._ranges]
        lines = [self._lines.found[index] for index in self._line_indices]
        calls = self._calls_by_place.items()
        of_line: list[_Indices] = [(index,) for index in range(len(lines))]
        by_line = (() if line is None else of_line[line] for line in self._launch_lines)
        calls_by_line = ((of_line[line], times) for (_, line), times in calls if line is not None)
        calls_by_range = ((held, times) for (held, _), times in calls)
        library_calls, events = self._library_calls()
        return replace(
            result,
            library_calls=library_calls,
            launch_processes=tuple(self._processes),
            launch_streams=tuple(self._streams),
            launch_ranges=tuple(self._launch_ranges),
            launch_lines=tuple(self._launch_lines),
            ranges=_added_up(ranges, result.launches, self._launch_ranges, calls_by_range),
            lines=_added_up(lines, result.launches, by_line, calls_by_line),
            tests=self._test_cases(result.launches),
            launch_tests=tuple(self._launch_tests) if self._tests else (),
            timeline=Timeline(tuple(self._spans.values()), tuple(self._marks), events),
        )

    def _test_cases(self, launches: Sequence[LaunchResult]) -> tuple[TestCase, ...]:
        owners = (() if test is None else (test,) for test in self._launch_tests)
        calls = (((event.test,), 1) for event in self._events if event.test is not None)
        return _added_up([TestCase(name) for name in self._tests], launches, owners, calls)

    def _test(self, origin: Origin) -> int | None:
        return self._tests.setdefault(origin.test, len(self._tests)) if origin.test else None

    def _line(self, origin: Origin) -> int | None:
        return None if origin.line is None else self._line_indices.setdefault(origin.line, len(self._line_indices))

    def _enter(self, origin: Origin, launches: int) -> _Indices:
        """Stretches the open ranges over so many launches to come, and gives their indices."""
        position, indices = len(self._processes), []
        innermost: dict[str, int] = {}
        for one in origin.ranges:
            index = self._range(one, innermost)
            earlier = self._spans.get((origin.process, one.serial))
            start = earlier.start if earlier else position
            span = RangeSpan(index, origin.process, one.thread or 0, start, position + launches)
            self._spans[origin.process, one.serial] = span
            indices.append(index)
        nesting = tuple(dict.fromkeys(indices))
        return self._nestings.setdefault(nesting, nesting)

    def _range(self, one: OpenRange, innermost: dict[str, int]) -> int:
        is_pushed = one.thread is not None
        parent = innermost.get(one.domain) if is_pushed else None
        index = self._ranges.setdefault((one.name, one.domain, parent, is_pushed), len(self._ranges))
        if is_pushed:
            innermost[one.domain] = index
        return index

    def _library_calls(self) -> tuple[tuple[LibraryCall, ...], tuple[LibraryEvent, ...]]:
        times = Counter(event.call for event in self._events)
        grouped = [replace(call, calls=times[at], flops=call.flops * times[at]) for call, at in self._calls.items()]
        order = sorted(range(len(grouped)), key=lambda at: -grouped[at].flops)
        places = {at: place for place, at in enumerate(order)}
        events = (replace(event, call=places[event.call]) for event in self._events)
        return tuple(grouped[at] for at in order), tuple(events)


def _added_up(
    shares: Sequence[Shared],
    launches: Sequence[LaunchResult],
    owners: Iterable[_Indices],
    calls: Iterable[tuple[_Indices, int]],
) -> tuple[Shared, ...]:
    """`owners` gives, for each launch, the shares that it counts towards. Equal launches are one object."""
    if not shares:
        return ()
    distinct = {id(launch): launch for launch in launches}
    owned: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for (launch, indices), times in Counter(zip(map(id, launches), owners, strict=True)).items():
        for index in indices:
            owned[index][launch] += times
    called: Counter[int] = Counter()
    for indices, times in calls:
        called.update(dict.fromkeys(indices, times))

    def total(index: int, share: Shared) -> Shared:
        metrics: Metrics = {TOTAL: 0}
        for launch, times in owned[index].items():
            add_metrics(metrics, distinct[launch].metrics, times)
        certainty = verdict(distinct[launch] for launch in owned[index])
        count = owned[index].total()
        return replace(share, launches=count, library_calls=called[index], certainty=certainty, metrics=metrics)

    return tuple(total(index, share) for index, share in enumerate(shares))
