"""`warpcount count`."""

import click

from warpcount.analysis.growth import summarise_sweep
from warpcount.cli.launch import Launch, LaunchOptions, chosen_kernel, traced_warp
from warpcount.cli.options import (
    INPUT,
    POSITIVE,
    Output,
    advice_option,
    all_option,
    arch_option,
    budget_option,
    compiler_options,
    gpu_option,
    kernel_option,
    memory_option,
    output_options,
    stack_option,
    threads_option,
    whole_launch_options,
)
from warpcount.cli.sweep import Sweep, planned
from warpcount.errors import InputError
from warpcount.report.formats import format_of
from warpcount.report.terminal import count as count_view
from warpcount.report.terminal import sweep as sweep_view
from warpcount.report.terminal.progress import progress_bar
from warpcount.results.launch import LaunchResult


@click.command()
@click.argument("file", type=INPUT)
@kernel_option
@arch_option
@whole_launch_options
@memory_option
@click.option("--execute", is_flag=True, help="Run every instruction, and so check every memory access.")
@click.option("--sample", type=POSITIVE, metavar="N", help="Estimate the count from N random blocks.")
@click.option("--sweep", multiple=True, metavar="n=A,B,...", help="Count at each value of n and show the growth.")
@click.option("--trace", metavar="BLOCK[:WARP]", help="List what one warp executed, with the values that it wrote.")
@budget_option
@stack_option
@threads_option
@gpu_option
@compiler_options
@advice_option
@all_option
@output_options
def command(
    file: str,
    kernel: str | None,
    arch: str | None,
    launch: LaunchOptions,
    cooperative: bool,
    memory: bool,
    execute: bool,
    sample: int | None,
    sweep: tuple[str, ...],
    trace: str | None,
    budget: int | None,
    stack: int | None,
    threads: int | None,
    gpu: str | None,
    flags: tuple[str, ...],
    advice: bool,
    everything: bool,
    output: Output,
) -> None:
    """Count the instructions that one launch executes, as the GPU's counter does.

    FILE is CUDA source, PTX, a cubin, a binary that holds one, or a SASS listing.
    Sizes and arguments may be arithmetic, over the variable of a sweep too.

    \b
    Examples:
      warpcount count increment.cu --arch sm_86 --grid 1 --block 1024 --arg 'i32[1024]' --arg 1024
      warpcount count increment.cu --grid 1 --block n --arg _ --arg n --sweep n=64,128,256,512
    """
    if sweep and "callgrind" in map(format_of, output.files):
        raise InputError("A sweep has no callgrind format. Count one size for that.")
    if sweep and trace is not None:
        raise InputError("A sweep cannot be traced. Count one size for that.")
    traced = None if trace is None else traced_warp(trace)
    plan = planned(launch, sweep)
    chosen = chosen_kernel(file, kernel, arch, gpu, flags)
    from warpcount.engine.planning.options import DEFAULT_STACK

    def count(one: Launch) -> LaunchResult:
        with progress_bar("Counting") as update:
            return chosen.count(
                one.grid,
                one.block,
                one.args,
                one.shared,
                cluster=one.cluster,
                cooperative=cooperative,
                memory=memory,
                execute=execute,
                sample=sample,
                threads=threads,
                budget=budget,
                stack=stack or DEFAULT_STACK,
                gpu=gpu,
                trace=traced,
                symbols=one.symbols,
                advice=advice and not sweep,
                progress=lambda done, blocks, executed: update(done, blocks, f"{executed:,} instructions"),
            )

    if isinstance(plan, Sweep):
        growth = summarise_sweep(plan.variable, plan.results(launch, count))
        output.deliver(growth, lambda screen: sweep_view.show(screen, growth))
    else:
        result = count(plan)
        output.deliver(result, lambda screen: count_view.show(screen, result, everything=everything))
