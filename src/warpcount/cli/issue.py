"""`warpcount issue`."""

import click

from warpcount.cli.launch import LaunchOptions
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
from warpcount.commands.issue import issue
from warpcount.report.terminal.issue import show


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
    if launch.grid is not None or launch.arguments:
        one = launch.resolve()
        result = issue(file, one.grid, one.block, one.args, one.shared, kernel=kernel, arch=arch, gpu=gpu, flags=flags)
    else:
        block, shared = launch.block_size(), launch.shared_bytes() or 0
        result = issue(file, block=block, shared=shared, kernel=kernel, arch=arch, gpu=gpu, flags=flags)
    output.deliver(result, lambda screen: show(screen, result, everything=everything))
