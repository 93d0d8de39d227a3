"""`warpcount compare`."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from warpcount.cli.launch import LaunchOptions
from warpcount.cli.options import (
    INPUT,
    Output,
    all_option,
    arch_option,
    budget_option,
    compiler_options,
    gpu_option,
    output_options,
    stack_option,
    threads_option,
    whole_launch_options,
)
from warpcount.cli.vary import constants_in, variations
from warpcount.errors import InputError
from warpcount.report.terminal.compare import show
from warpcount.report.terminal.progress import progress_bar

T = TypeVar("T")


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT)
@click.option("-k", "--kernel", multiple=True, metavar="NAME", help="A name or a glob (default: all). May be repeated.")
@click.option(
    "--vary",
    multiple=True,
    metavar="NAME=A,B,...",
    help="A macro, a name that the launch uses, or block, maxrregcount or gpu. Several multiply.",
)
@arch_option
@whole_launch_options
@gpu_option
@click.option("--warm", is_flag=True, help="Predict with the caches as an earlier run of the launch left them.")
@click.option(
    "--execute/--no-execute",
    default=None,
    help="Execute the versions and compare their outputs (default: if all data is given and the launch is small).",
)
@click.option("--tolerance", type=float, metavar="ERROR", help="The relative error up to which outputs agree.")
@click.option("--sort", metavar="FIGURE", help="Rank by this, such as sectors or registers (default: time).")
@budget_option
@stack_option
@threads_option
@compiler_options
@all_option
@output_options
def command(
    files: tuple[str, ...],
    vary: tuple[str, ...],
    launch: LaunchOptions,
    stack: int | None,
    flags: tuple[str, ...],
    everything: bool,
    output: Output,
    **others: Any,
) -> None:
    """Compare versions of a kernel in one table, best first. The exit status is 1 if one does not build or faults.

    FILE is code as for `count`, a result that `count`, `time`, `run` or `static` saved, or a Python file with a
    Triton autotuner. All code gets the same launch, whose sizes and arguments may use the varied names.

    \b
    Examples:
      warpcount compare naive.json tiled.json
      warpcount compare transpose.cu --grid 32,32 --block 32,8 --arg _ --arg _ --arg 1024
      warpcount compare matmul.cu --vary TILE=8,16,32 --grid 512/TILE,512/TILE --block TILE,TILE --arg ...
      warpcount compare matmul.cu --vary block=128,256 --vary maxrregcount=32,64 --grid 65536/block --arg ...
    """
    if launch.grid is None and launch.arguments and not any(file.endswith(".py") for file in files):
        raise InputError("A launch needs both --grid and --block, such as `--grid 4 --block 256`.")
    varied = variations(vary)
    from warpcount.comparison.comparing import compare  # help and mistakes need not wait for the engine
    from warpcount.engine.planning.options import DEFAULT_STACK

    has_block = launch.block is not None and not (launch.block == "block" and "block" in varied)
    with progress_bar("Comparing") as update:
        result = compare(
            files,
            _of_settings(launch.grid_size) if launch.grid is not None else None,
            _of_settings(launch.block_size) if has_block else None,
            _of_settings(launch.values),
            _of_settings(launch.shared_bytes),
            vary=varied,
            constants=constants_in(flags) if all(file.endswith(".py") for file in files) else None,
            flags=flags,
            cluster=_of_settings(launch.cluster_size),
            symbols=_of_settings(launch.symbol_values),
            stack=stack or DEFAULT_STACK,
            progress=update,
            **others,
        )
    output.deliver(result, lambda screen: show(screen, result, everything=everything))
    if result.failed:
        click.get_current_context().exit(1)


def _of_settings(read: Callable[[Mapping[str, Any]], T]) -> Callable[[Mapping[str, Any]], T]:
    def evaluate(settings: Mapping[str, Any]) -> T:
        try:
            return read(settings)
        except InputError as error:
            raise InputError(str(error).replace("`--sweep ", "`--vary ")) from None

    return evaluate
