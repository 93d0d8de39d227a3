"""`warpcount issue`."""

import math
from typing import TYPE_CHECKING

import click
from msgspec.structs import replace

from warpcount.advice.unlaunched import advice_for
from warpcount.cli.launch import Launch, LaunchOptions
from warpcount.cli.options import (
    INPUT,
    Output,
    all_option,
    arch_option,
    compiler_options,
    gpu_option,
    kernel_option,
    launch_options,
    output_options,
)
from warpcount.code.library import Library, open_library
from warpcount.engine.inputs.limits import MAX_SHARED
from warpcount.errors import InputError, WarpcountError
from warpcount.gpus.devices import default_gpu, gpu_named
from warpcount.models.issue.kernels import check_runs_on, model_kernels
from warpcount.models.issue.model import model_issue
from warpcount.report.terminal.issue import show
from warpcount.results.issue import IssueResult, KernelIssue
from warpcount.results.timing import prediction_of

if TYPE_CHECKING:
    from warpcount.api.kernels import Kernel

MOST_ADVISED = 50_000
"""Instructions of all kernels."""
MOST_PREDICTED = 20_000_000
"""Warp instructions of one block. A prediction runs several blocks, where a count may skip their loops."""


@click.command()
@click.argument("file", type=INPUT)
@kernel_option
@arch_option
@launch_options
@gpu_option
@compiler_options
@all_option
@output_options
def command(
    file: str,
    kernel: str | None,
    arch: str | None,
    launch: LaunchOptions,
    gpu: str | None,
    flags: tuple[str, ...],
    everything: bool,
    output: Output,
) -> None:
    """Show how the instructions issue: pairs, register-bank conflicts, stalls and occupancy.

    FILE is CUDA source, PTX, a cubin, a binary that holds one, or a SASS listing of any generation.
    --block alone gives occupancy. A whole launch adds executed counts, pipes, a bound on cycles and a predicted time.

    \b
    Examples:
      warpcount issue kernel.sm_52.sass
      warpcount issue kernel.cu --gpu A100 --block 128
      warpcount issue increment.cu --grid 1 --block 1024 --arg _ --arg 1024
    """
    device = gpu_named(gpu) if gpu else default_gpu(arch) if arch else None
    resolved = launch.resolve() if launch.grid is not None or launch.arguments else None
    block, shared = launch.block_size(), launch.shared_bytes() or 0
    if shared > MAX_SHARED:
        raise InputError(f"--shared {launch.shared} is over the limit of 16 MiB. Give a block's bytes.")
    threads = math.prod(block) if block else None
    library = open_library(file, arch or (device.arch if device else None), flags)
    if resolved:
        from warpcount.api.kernels import Module  # the engine is slow to import

        chosen = Module(library).kernel(kernel)
        check_runs_on(chosen.code, device)
        name = device.name if device else None
        counted = chosen.count(resolved.grid, resolved.block, resolved.args, shared, gpu=name, advice=True)
        modelled = model_issue(chosen.code, device, threads, shared, counted)
        kernels = (_with_time(modelled, chosen, resolved, name),)
        result = IssueResult(kernels=kernels, advice=counted.advice, advice_gap=counted.advice_gap)
    else:
        result = IssueResult(kernels=tuple(model_kernels(library, kernel, device, threads, shared)))
        result = _with_advice(result, library, kernel)
    output.deliver(result, lambda screen: show(screen, result, everything=everything))


def _with_advice(result: IssueResult, library: Library, pattern: str | None) -> IssueResult:
    if sum(len(kernel.instructions) for kernel in result.kernels) > MOST_ADVISED:
        return replace(result, advice=(), advice_gap="With so much code there is no advice. Choose with --kernel.")
    return replace(result, advice=advice_for(library.map_kernels(lambda code: code, pattern)))


def _with_time(modelled: KernelIssue, kernel: "Kernel", launch: Launch, gpu: str | None) -> KernelIssue:
    """The rest of the report stands where no time can be predicted."""
    weighed = modelled.launch
    assert weighed is not None
    if weighed.counts.instructions > MOST_PREDICTED * math.prod(launch.grid):
        reason = "Its blocks are too long to simulate in passing: use `warpcount time`."
        return replace(modelled, launch=replace(weighed, unpredicted_because=reason))
    try:
        timed = kernel.time(launch.grid, launch.block, launch.args, launch.shared, gpu=gpu, what_ifs=False)
    except WarpcountError as error:
        return replace(modelled, launch=replace(weighed, unpredicted_because=str(error)))
    weighed = replace(weighed, prediction=prediction_of(timed))
    return replace(modelled, launch=weighed, notes=modelled.notes + timed.notes)
