"""`warpcount.issue`."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from warpcount.advice.unlaunched import advice_for
from warpcount.code.library import Library, open_library
from warpcount.commands.parameters import File, architecture_named
from warpcount.engine.inputs.limits import MAX_SHARED
from warpcount.engine.inputs.shapes import Shape, dimensions
from warpcount.errors import InputError, WarpcountError
from warpcount.gpus.devices import default_gpu, gpu_named
from warpcount.models.issue.kernels import check_runs_on, model_kernels
from warpcount.models.issue.model import model_issue
from warpcount.results.issue import IssueResult, KernelIssue
from warpcount.results.launch import LaunchResult
from warpcount.results.timing import prediction_of

if TYPE_CHECKING:
    from warpcount.api.kernels import Kernel

MOST_ADVISED = 50_000
"""Instructions of all kernels."""
MOST_PREDICTED = 20_000_000
"""Warp instructions of one block. A prediction runs several blocks, where a count may skip their loops."""


def issue(
    file: File,
    grid: Shape | None = None,
    block: Shape | None = None,
    args: Sequence[Any] = (),
    shared: int = 0,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
) -> IssueResult:
    """How the instructions issue. A block adds the occupancy, and a whole launch adds counts and a predicted time."""
    arch = architecture_named(arch)
    device = gpu_named(gpu) if gpu else default_gpu(arch) if arch else None
    if not 0 <= shared <= MAX_SHARED:
        raise InputError(f"{shared:,} bytes of shared memory are outside the limit of 16 MiB. Give a block's bytes.")
    if args and grid is None:
        raise InputError("Arguments belong to a launch. Give its grid too.")
    threads = None if block is None else math.prod(dimensions("block", block))
    library = open_library(file, arch or (device.arch if device else None), flags)
    if grid is None:
        result = IssueResult(kernels=tuple(model_kernels(library, kernel, device, threads, shared)))
        return _with_advice(result, library, kernel)
    from warpcount.api.kernels import Module  # the engine is slow to import

    chosen = Module(library).kernel(kernel)
    check_runs_on(chosen.code, device)
    launch: dict[str, Any] = {
        "grid": grid,
        "block": block,
        "args": args,
        "shared": shared,
        "gpu": device.name if device else None,
    }
    counted = chosen.count(**launch, advice=True)
    modelled = _with_time(model_issue(chosen.code, device, threads, shared, counted), chosen, launch, counted)
    return IssueResult(kernels=(modelled,), advice=counted.advice, advice_gap=counted.advice_gap)


def _with_advice(result: IssueResult, library: Library, pattern: str | None) -> IssueResult:
    if sum(len(kernel.instructions) for kernel in result.kernels) > MOST_ADVISED:
        return replace(result, advice=(), advice_gap="With so much code there is no advice. Choose with --kernel.")
    return replace(result, advice=advice_for(library.map_kernels(lambda code: code, pattern)))


def _with_time(modelled: KernelIssue, kernel: "Kernel", launch: dict[str, Any], counted: LaunchResult) -> KernelIssue:
    """The rest of the report stands where no time can be predicted."""
    weighed = modelled.launch
    assert weighed is not None
    if weighed.counts.instructions > MOST_PREDICTED * math.prod(counted.grid):
        reason = "Its blocks are too long to simulate in passing: use `warpcount time`."
        return replace(modelled, launch=replace(weighed, unpredicted_because=reason))
    try:
        timed = kernel.time(**launch, what_ifs=False)
    except WarpcountError as error:
        return replace(modelled, launch=replace(weighed, unpredicted_because=str(error)))
    weighed = replace(weighed, prediction=prediction_of(timed))
    return replace(modelled, launch=weighed, notes=modelled.notes + timed.notes)
