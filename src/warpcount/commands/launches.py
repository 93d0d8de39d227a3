"""`warpcount.count` and `warpcount.time`: one launch from a file, or a sweep of launches."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from warpcount.analysis.growth import MOST_POINTS, at_each, summarise_sweep, summarise_time_sweep
from warpcount.api.kernels import Kernel, Varying, load
from warpcount.engine.inputs.shapes import Shape
from warpcount.errors import InputError
from warpcount.gpus.devices import gpu_named
from warpcount.results.launch import LaunchResult
from warpcount.results.sweep import SweepResult
from warpcount.results.time_sweep import TimeSweepResult
from warpcount.results.timing import TimeResult

Result = TypeVar("Result")
Arguments = Varying[Sequence[Any]]
Sweep = Mapping[str, Iterable[int]]


def count(
    source: Any,
    grid: Varying[Shape],
    block: Varying[Shape] | None = None,
    args: Arguments = (),
    shared: Varying[int] = 0,
    **options: Any,
) -> LaunchResult | SweepResult:
    """`Kernel.count` for anything that `load` opens, with advice. It also takes `kernel`, `arch`, `flags` and `sweep`.

    In a sweep, each part of the launch may be a function.
    """
    chosen, sweep, launch = _kernel_and_launch(source, grid=grid, block=block, args=args, shared=shared, **options)
    launch.setdefault("advice", not sweep)
    return summarise_sweep(*_swept(chosen.count, launch, sweep)) if sweep else chosen.count(**launch)


def time(
    source: Any,
    grid: Varying[Shape],
    block: Varying[Shape] | None = None,
    args: Arguments = (),
    shared: Varying[int] = 0,
    **options: Any,
) -> TimeResult | TimeSweepResult:
    """The same for `Kernel.time`."""
    chosen, sweep, launch = _kernel_and_launch(source, grid=grid, block=block, args=args, shared=shared, **options)
    launch.setdefault("what_ifs", not sweep)
    return summarise_time_sweep(*_swept(chosen.time, launch, sweep)) if sweep else chosen.time(**launch)


def _kernel_and_launch(
    source: Any,
    kernel: str | None = None,
    arch: str | None = None,
    flags: Sequence[str] = (),
    sweep: Sweep | None = None,
    **launch: Any,
) -> tuple[Kernel, Sweep | None, dict[str, Any]]:
    return chosen_kernel(source, kernel, arch, launch.get("gpu"), flags), sweep, launch


def chosen_kernel(source: Any, name: str | None, arch: str | None, gpu: str | None, flags: Sequence[str]) -> Kernel:
    """With no `arch`, it is the code for the GPU."""
    if isinstance(source, Kernel):
        return source
    return load(source, arch=arch or (gpu_named(gpu).arch if gpu else None), flags=flags).kernel(name)


def _swept(
    work: Callable[..., Result], launch: Mapping[str, Any], sweep: Sweep
) -> tuple[str, Iterator[tuple[int, Result]]]:
    (variable, given), *others = sweep.items()
    values = sorted(set(given))
    if others or not 0 < len(values) <= MOST_POINTS or not all(isinstance(value, int) for value in values):
        raise InputError(f"A sweep is one name with 1 to {MOST_POINTS} whole numbers, such as {{'n': [256, 512]}}.")

    def at(value: int) -> Result:
        parts = {
            name: part({variable: value}) for name, part in launch.items() if callable(part) and name != "progress"
        }
        return work(**{**launch, **parts})

    return variable, at_each(variable, values, at)
