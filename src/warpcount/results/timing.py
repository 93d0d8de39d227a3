"""The predicted time of one launch."""

from typing import Literal

from warpcount.results.advice import Advice, AdviceKind
from warpcount.results.common import Document, Occupancy, Record, ResourceUsage, SourceLine

CYCLES, DURATION = "gpc__cycles_elapsed.max", "gpu__time_duration.sum"
EXECUTED, ISSUED = "smsp__inst_executed.sum", "smsp__inst_issued.sum"
DRAM_READ, DRAM_WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"
L1_HIT_RATE, L2_HIT_RATE = "l1tex__t_sector_hit_rate.pct", "lts__t_sector_hit_rate.pct"
ACHIEVED_OCCUPANCY = "sm__warps_active.avg.pct_of_peak_sustained_active"
ISSUE_ACTIVE = "smsp__issue_active.avg.pct_of_peak_sustained_active"

Calibration = Literal["measured", "derived", "uncalibrated"]
"""A GPU's constants are its own, scaled from another GPU of its architecture, or scaled from another architecture."""


def stall_metric(reason: str) -> str:
    return f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio"


def throughput_metric(unit: str) -> str:
    return f"{unit}__throughput.avg.pct_of_peak_sustained_elapsed"


class UnitLoad(Record, frozen=True):
    name: str
    percent: float
    """Of the launch's time, in which it is busy."""


class TimedRow(Record, frozen=True):
    """One instruction, with estimates for the whole launch."""

    address: int
    text: str
    inst_executed: int
    stalls: dict[str, int]
    """By reason, the cycles for which warps wait to issue it."""
    source: tuple[SourceLine, ...] = ()


class Roofline(Record, frozen=True):
    """Of the kind of arithmetic that comes closest to its peak."""

    arithmetic: str
    flops: float
    dram_bytes: float
    peak_flops_per_second: float
    peak_bytes_per_second: float


class WhatIf(Record, frozen=True):
    """The same launch, simulated again without one cost."""

    kind: AdviceKind
    change: str
    """Such as `without the bank conflicts on transpose.cu:41`."""
    speedup: float
    addresses: tuple[int, ...] = ()
    source: tuple[SourceLine, ...] = ()


class TimeResult(Document, frozen=True, kw_only=True, tag="time"):
    kernel: str
    """The mangled name."""
    demangled: str
    arch: str
    compiler: str
    gpu: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared: int
    metrics: dict[str, float]
    expected_error: float | None
    """The mean relative error of the cycles in a blind test. None for a GPU that is uncalibrated."""
    calibration: Calibration
    limiter: str
    """A unit's name, `latency` if none is busy for most of the time, or `launch` if the fixed cost is most of it."""
    certainty: Literal["predicted"] = "predicted"
    caches: Literal["cold", "warm", "carried"] = "cold"
    units: tuple[UnitLoad, ...] = ()
    """The busiest first."""
    instructions: tuple[TimedRow, ...] = ()
    what_ifs: tuple[WhatIf, ...] = ()
    advice: tuple[Advice, ...] | None = None
    """Both have the greatest gain first. Advice has only those worth a mend, and is None if not asked for."""
    roofline: Roofline | None = None
    occupancy: Occupancy | None = None
    resources: ResourceUsage = ResourceUsage()
    simulated_blocks: int = 0
    notes: tuple[str, ...] = ()
    sources: dict[str, dict[int, str]] = {}  # noqa: RUF012  (msgspec copies it)


class Prediction(Record, frozen=True):
    """The figures of a predicted time, inside another result."""

    gpu: str
    caches: str
    expected_error: float | None
    metrics: dict[str, float]
    limiter: str | None = None


def prediction_of(result: TimeResult) -> Prediction:
    return Prediction(result.gpu, result.caches, result.expected_error, result.metrics, result.limiter)


def stall_reason(metric: str) -> str | None:
    opening, ending = stall_metric("\0").split("\0")
    return metric[len(opening) : -len(ending)] if metric.startswith(opening) and metric.endswith(ending) else None


def stalls_of(result: TimeResult) -> list[tuple[str, float]]:
    """Each reason with its cycles for one issued instruction, the longest first."""
    found = ((reason, value) for name, value in result.metrics.items() if value and (reason := stall_reason(name)))
    return sorted(found, key=lambda pair: -pair[1])
