"""`warpcount explain`."""

from typing import Any

import click

from warpcount.cli.launch import LaunchOptions
from warpcount.cli.options import (
    INPUT,
    Output,
    all_option,
    arch_option,
    compiler_options,
    kernel_option,
    launch_options,
    output_options,
)
from warpcount.commands.explain import explain
from warpcount.report.terminal.explain import show


@click.command()
@click.argument("profiles", metavar="PROFILE...", nargs=-1, required=True, type=INPUT)
@click.option(
    "--code",
    type=INPUT,
    metavar="FILE",
    help="Set the counts and times beside this code, or beside a result that `count`, `time` or `run` saved.",
)
@kernel_option
@arch_option
@launch_options
@click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, for a file whose numbers leave it open."
)
@compiler_options
@all_option
@output_options
def command(
    profiles: tuple[str, ...],
    code: str | None,
    kernel: str | None,
    arch: str | None,
    launch: LaunchOptions,
    decimal: str | None,
    flags: tuple[str, ...],
    everything: bool,
    output: Output,
) -> None:
    """Explain a profiler's numbers, and why they differ from each other or from the code.

    PROFILE is the output of Nsight Compute (text, CSV or .ncu-rep), `nsys stats`, nvprof, NVBit or the old
    command-line profiler. The name of a counter in its place gives that counter's definition.

    \b
    Examples:
      warpcount explain before.csv after.csv
      warpcount explain profile.txt --code increment.cu --arg _ --arg 1024
      warpcount explain inst_issued2
    """
    sizes: dict[str, Any] = {"grid": launch.grid_size(), "block": launch.block_size(), "shared": launch.shared_bytes()}
    result = explain(
        profiles, code, kernel=kernel, arch=arch, flags=flags, decimal=decimal, args=launch.values(), **sizes
    )
    output.deliver(result, lambda screen: show(screen, result, everything=everything))
