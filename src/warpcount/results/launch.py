"""The counts of one launch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from warpcount.results.advice import Advice, LineRegisters
from warpcount.results.common import Document, Occupancy, Record, ResourceUsage, SourceLine
from warpcount.results.trace import Trace

WARP_SIZE = 32
TOTAL = "smsp__inst_executed.sum"
SECTORS = "memory_l2_theoretical_sectors_global"
WAVEFRONTS = "memory_l1_wavefronts_shared"
SPECIAL_OPERATIONS = "flop_count_sp_special"
TENSOR_FLOPS = "flop_count_tensor"
TENSOR_OPERATIONS = {
    name: f"sm__ops_path_tensor_src_{name.lower()}{'_dst_fp32' * (name in ('BF16', 'TF32'))}.sum"
    for name in ("FP64", "TF32", "BF16", "FP16", "FP8", "FP6", "FP4", "INT8", "INT4", "INT1")
}
"""Nsight Compute's metric for each type of operand."""

Certainty = Literal["exact", "approximate", "schedule-dependent"]
CERTAINTIES: tuple[Certainty, ...] = ("exact", "approximate", "schedule-dependent")
"""From best to worst."""


class Row(Record, frozen=True, gc=False):
    """One instruction. A figure is None if it was not asked for or rests on an unknown argument."""

    address: int
    opcode: str
    text: str
    inst_executed: int
    thread_inst_executed: int
    thread_inst_executed_true: int | None
    padding: bool = False
    function: str = ""
    source: tuple[SourceLine, ...] = ()
    """The line itself, then the calls that it was inlined at."""
    divergent_branches: int = 0
    memory_l2_theoretical_sectors_global: int | None = None
    memory_l2_theoretical_sectors_global_ideal: int | None = None
    memory_l1_wavefronts_shared: int | None = None
    memory_l1_wavefronts_shared_ideal: int | None = None
    inst_executed_polling: int = 0
    """The part of `inst_executed` that is not work."""
    is_spill: bool = False
    """Whether the compiler has marked it as a spill or a refill."""


COUNTED_COLUMNS = tuple(
    name for name in Row.__struct_fields__ if "executed" in name or name.startswith(("memory_", "divergent_"))
)
"""The fields of a row that add up over launches."""


class Doubt(Record, frozen=True):
    """Why a result is not exact."""

    certainty: Certainty
    reason: str
    """A whole sentence, which names the instructions and their source lines."""
    address: int | None = None
    """The instruction that caused it."""


class Loop(Record, frozen=True):
    first: int
    last: int
    """The lowest and highest address in the loop."""
    depth: int
    instructions: int
    """Its size in the code, inner loops included."""
    entries: int
    iterations: int
    """Both in warps: `iterations / entries` is the mean number of trips."""
    inst_executed: int
    source: SourceLine | None = None


class Estimate(Record, frozen=True):
    """The totals were scaled up from a random sample of blocks."""

    sampled_blocks: int
    blocks: int
    margin: int
    """Half the width of the total's 95% confidence interval."""


class DriverCalls(Record, frozen=True):
    """Calls of one function of the driver's. A GPU counts its instructions, which are in no total here."""

    function: str
    calls: int
    """By warps, whatever their lanes. Of `cudaLaunchDevice`, by threads."""
    estimate: int | None = None
    """The warp instructions of all these calls, scaled from a recording of an H100. None if there is no recording."""


DeviceStream = Literal["default", "named", "fire-and-forget", "tail"]


class ChildLaunch(Record, frozen=True):
    """A launch that a kernel made."""

    parent: int | None
    """An earlier index among the same `children`, or None for the launch that holds them."""
    stream: DeviceStream
    result: "LaunchResult"
    """Its own instructions alone."""


class Wait(Record, frozen=True):
    """A loop that polls an mbarrier, a flag or a lock, with the tries that come before it."""

    address: int
    """Of the instruction that polls."""
    addresses: tuple[int, ...]
    entries: int
    """In warps."""
    polling: int
    least: int


class Waiting(Record, frozen=True):
    """A total in two parts."""

    work: int
    polling: int
    """In warpcount's own order of warps. A GPU's rests on timing."""
    least: int
    """The polling if every wait ends at its first try."""
    doubt: Doubt | None = None
    """Why the work too may move from run to run. Without one, it repeats."""
    waits: tuple[Wait, ...] = ()
    """Those of one launch that ran."""


class LaunchResult(Document, frozen=True, kw_only=True, tag="count"):
    kernel: str
    """The mangled name."""
    demangled: str
    arch: str
    compiler: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared: int
    certainty: Certainty
    metrics: dict[str, int | None]
    instructions: tuple[Row, ...]
    doubts: tuple[Doubt, ...] = ()
    accesses_checked: bool = True
    """False if only the instructions that decide the count were run."""
    depends_on: tuple[int, ...] = ()
    """The arguments, counted from 0, whose values or contents can reach a branch."""
    notes: tuple[str, ...] = ()
    loops: tuple[Loop, ...] = ()
    occupancy: Occupancy | None = None
    estimate: Estimate | None = None
    output: str = ""
    """What the kernel printed."""
    sources: dict[str, dict[int, str]] = {}  # noqa: RUF012  (msgspec copies it)
    """Source text by file and line, of the files that belong to the build."""
    trace: Trace | None = None
    cluster: tuple[int, int, int] | None = None
    """Its blocks, if the launch is in clusters."""
    driver_calls: tuple[DriverCalls, ...] = ()
    children: tuple[ChildLaunch, ...] = ()
    """All that descend from it, in the order that they ran. `metrics`, `certainty` and `driver_calls` include them."""
    own_metrics: dict[str, int | None] | None = None
    """Without the children, if it has any. Its `instructions` add up to these."""
    waiting: Waiting | None = None
    """If it ran a wait. It includes the children, but for its `waits`."""
    advice: tuple[Advice, ...] | None = None
    """The greatest gain first. None if it was not asked for."""
    advice_gap: str = ""
    """What the advice leaves out, and why."""
    registers_by_line: tuple[LineRegisters, ...] = ()
    """These come with the advice."""
    resources: ResourceUsage = ResourceUsage()


def own_part(result: LaunchResult) -> LaunchResult:
    """As if it had no children."""
    return replace(result, metrics=result.own_metrics, children=(), own_metrics=None) if result.own_metrics else result


def every_grid(launches: Iterable[LaunchResult]) -> Iterator[LaunchResult]:
    """Each launch's own part, and then its children."""
    for launch in launches:
        yield own_part(launch)
        yield from (child.result for child in launch.children)


def sum_of_calls(some: Iterable[DriverCalls]) -> tuple[DriverCalls, ...]:
    """One for each function."""
    sums: dict[str, DriverCalls] = {}
    for more in some:
        earlier = sums.get(more.function, DriverCalls(more.function, 0))
        estimate = more.estimate and more.estimate + (earlier.estimate or 0)
        sums[more.function] = DriverCalls(more.function, earlier.calls + more.calls, estimate)
    return tuple(sums.values())


def total_of(result: LaunchResult) -> int:
    return result.metrics.get(TOTAL) or 0


def waiting_of(launches: Sequence[LaunchResult]) -> Waiting | None:
    """Added up. All of a launch that does not wait is work."""
    parts = [launch.waiting for launch in launches if launch.waiting]
    if not parts:
        return None
    polling = sum(part.polling for part in parts)
    doubts = filter(None, map(doubt_on_work, launches))
    return Waiting(
        sum(map(total_of, launches)) - polling, polling, sum(part.least for part in parts), next(doubts, None)
    )


def doubt_on_work(result: LaunchResult) -> Doubt | None:
    if result.waiting:
        return result.waiting.doubt
    return next((doubt for doubt in result.doubts if doubt.certainty == "schedule-dependent"), None)


def warps_of(result: LaunchResult) -> int:
    return math.prod(result.grid) * -(-math.prod(result.block) // WARP_SIZE)
