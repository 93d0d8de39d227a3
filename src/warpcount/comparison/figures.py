"""Puts what a kernel's code, its count and its predicted time say into its row."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from warpcount.code.model import KernelCode
from warpcount.errors import KernelFault, WarpcountError
from warpcount.results.comparison import Variant
from warpcount.results.launch import WAVEFRONTS, LaunchResult
from warpcount.results.names import demangle
from warpcount.results.timing import TimeResult


def with_code(variant: Variant, code: KernelCode) -> Variant:
    size = len(code.instructions) - len(code.padding)
    named = replace(variant, kernel=code.name, demangled=demangle(code.name), arch=code.arch)
    return replace(named, instructions=size, **asdict(code.resources))


def with_count(variant: Variant, count: LaunchResult) -> Variant:
    return replace(
        _with_launch(variant, count),
        certainty=count.certainty,
        metrics={**variant.metrics, **count.metrics},
        bank_conflicts=bank_conflicts(count.metrics),
        instructions=sum(not row.padding for row in count.instructions) or None,
        notes=(*variant.notes, *(doubt.reason for doubt in count.doubts[:1])),
    )


def with_time(variant: Variant, time: TimeResult) -> Variant:
    """What was counted stands, where the prediction has an estimate of it."""
    counted = {name: value for name, value in variant.metrics.items() if value is not None}
    return replace(
        _with_launch(variant, time),
        metrics={**variant.metrics, **time.metrics, **counted},
        gpu=time.gpu,
        caches=time.caches,
        limiter=time.limiter,
        expected_error=time.expected_error,
        notes=tuple(dict.fromkeys((*variant.notes, *time.notes))),
    )


def with_failure(variant: Variant, error: WarpcountError) -> Variant:
    return replace(variant, failure="fault" if isinstance(error, KernelFault) else "launch", error=str(error))


def bank_conflicts(metrics: Mapping[str, int | None]) -> int | None:
    actual, ideal = metrics.get(WAVEFRONTS), metrics.get(f"{WAVEFRONTS}_ideal")
    return None if actual is None or ideal is None else actual - ideal


def _with_launch(variant: Variant, result: LaunchResult | TimeResult) -> Variant:
    named = replace(variant, kernel=result.kernel, demangled=result.demangled, arch=result.arch)
    launched = replace(named, grid=result.grid, block=result.block, dynamic_shared=result.shared)
    return replace(launched, occupancy=variant.occupancy or result.occupancy, **asdict(result.resources))
