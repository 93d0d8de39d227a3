"""The launches of a whole program."""

from msgspec.structs import replace

from warpcount.results.advice import Advice
from warpcount.results.common import Document, Record
from warpcount.results.launch import CERTAINTIES, Certainty, Doubt, DriverCalls, LaunchResult, Row, Waiting

Metrics = dict[str, int | None]


class KernelSummary(Record, frozen=True):
    """The chosen launches of one kernel, added up."""

    kernel: str
    """The mangled name."""
    demangled: str
    launches: int
    certainty: Certainty
    """The worst among them."""
    metrics: dict[str, int | None]
    instructions: tuple[Row, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    """Those of the first launch with that certainty."""
    short_name: str = ""


class Fault(Record, frozen=True):
    """A launch that did not finish, and so has no counts."""

    launch: int
    kernel: str
    demangled: str
    error: str
    """What the program was told, such as `cudaErrorIllegalAddress`."""
    message: str


class LibraryCall(Record, frozen=True):
    """Equal calls of a closed library. Its kernels cannot be counted, so they are in no total."""

    library: str
    """Such as `cuBLAS`."""
    function: str
    shapes: str
    """The sizes and types, such as `m=96 n=64 k=80 float32`."""
    calls: int = 1
    flops: int = 0
    """Of all these calls, by the textbook formula. A multiply-add is two."""


class ProcessSummary(Record, frozen=True):
    """A process of the program that called CUDA."""

    pid: int
    parent: int
    """Its parent's `pid`, or 0 for the process that warpcount started."""
    command: tuple[str, ...]


class Share(Record, frozen=True, kw_only=True):
    """Some of the chosen launches, added up."""

    launches: int = 0
    library_calls: int = 0
    certainty: Certainty = CERTAINTIES[0]
    metrics: dict[str, int | None] = {}  # noqa: RUF012  (msgspec copies it)


class Range(Share, frozen=True):
    """The NVTX ranges with one name and one parent. It includes the ranges inside it."""

    name: str
    domain: str = ""
    parent: int | None = None
    """An index in `ranges`, and always an earlier one."""
    is_pushed: bool = True
    """False for a start/end range, which has no parent."""


class PythonLine(Share, frozen=True):
    """A line of the user's own that launched, itself or through the libraries that it called."""

    file: str
    line: int
    function: str
    text: str = ""


class TestCase(Share, frozen=True):
    """A test of ctest's or pytest's, or one that WARPCOUNT_TEST named."""

    name: str


class RangeSpan(Record, frozen=True):
    """One time that a range was open."""

    range: int
    process: int
    thread: int
    """Numbered within the process, from 0."""
    start: int
    end: int


class Mark(Record, frozen=True):
    name: str
    domain: str
    process: int
    position: int


class LibraryEvent(Record, frozen=True):
    call: int
    """An index in `library_calls`."""
    process: int
    stream: int
    position: int
    test: int | None = None
    """An index in `tests`."""


class Timeline(Record, frozen=True):
    """What happened among the launches. A position, start or end is the number of `launches` that came before."""

    ranges: tuple[RangeSpan, ...] = ()
    marks: tuple[Mark, ...] = ()
    library_calls: tuple[LibraryEvent, ...] = ()


class ProgramResult(Document, frozen=True, kw_only=True, tag="run"):
    program: str
    arguments: tuple[str, ...]
    arch: str
    gpu: str
    exit_status: int
    """The program's own, 128 plus the signal that ended it, or 2 if warpcount had to stop it."""
    stopped: str = ""
    """Why the program did not reach its own end, as a whole sentence."""
    launched: int
    """All finished launches, chosen or not."""
    certainty: Certainty
    metrics: dict[str, int | None]
    """Summed over the chosen launches."""
    kernels: tuple[KernelSummary, ...]
    """Hottest first."""
    launch_numbers: tuple[int, ...]
    """Where each of `launches` came among all of the program's, counted from 0."""
    launches: tuple[LaunchResult, ...]
    """The chosen ones, in order. In a long run the later ones have no `instructions`, except in saved JSON."""
    processes: tuple[ProcessSummary, ...] = ()
    launch_processes: tuple[int, ...] = ()
    """Which of `processes` made each of `launches`."""
    faults: tuple[Fault, ...] = ()
    notes: tuple[str, ...] = ()
    refused_launches: int = 0
    """Those that never started, because CUDA does not allow their configuration."""
    library_calls: tuple[LibraryCall, ...] = ()
    """The most FLOPs first."""
    launch_streams: tuple[int, ...] = ()
    """For each of `launches`. 0 is the legacy default stream. A process's others are numbered as it first uses them."""
    launch_ranges: tuple[tuple[int, ...], ...] = ()
    """The indices in `ranges` of all that held the launch."""
    launch_lines: tuple[int | None, ...] = ()
    """An index in `lines`."""
    ranges: tuple[Range, ...] = ()
    lines: tuple[PythonLine, ...] = ()
    """Both in the order of their first use."""
    timeline: Timeline = Timeline()
    driver_calls: tuple[DriverCalls, ...] = ()
    """Summed over the chosen launches."""
    waiting: Waiting | None = None
    """If any of `launches` ran a wait."""
    expected_error: float | None = None
    """Of the predicted times among the metrics, unless the GPU is uncalibrated."""
    advice: tuple[Advice, ...] | None = None
    """The greatest saving over all launches first. None if it was not asked for."""
    advice_gap: str = ""
    """What the advice leaves out, and why."""
    tests: tuple[TestCase, ...] = ()
    """Those that launched or called a closed library, in the order of their first use."""
    launch_tests: tuple[int | None, ...] = ()
    """An index in `tests` for each of `launches`. Empty if there are no tests."""
    launch_order: tuple[int, ...] = ()
    """Only in compact JSON, whose `launches` has equal launches once: the index there of each launch in turn."""


def expanded(result: ProgramResult) -> ProgramResult:
    """With every launch, if it was compact. A ValueError says that it is damaged."""
    if not result.launch_order:
        return result
    if not 0 <= min(result.launch_order) <= max(result.launch_order) < len(result.launches):
        raise ValueError("`launch_order` names a launch that is not there")
    return replace(result, launches=tuple(result.launches[place] for place in result.launch_order), launch_order=())


def add_metrics(sums: Metrics, metrics: Metrics, times: int = 1) -> None:
    for name, value in metrics.items():
        sums[name] = added(sums.get(name, 0), value, times)


def added(total: int | None, value: int | None, times: int) -> int | None:
    return None if total is None or value is None else total + value * times
