"""`warpcount run`."""

import contextlib
import itertools
import sys
import tempfile
from pathlib import Path

import click

from warpcount.cli.options import (
    INPUT,
    NOT_NEGATIVE,
    POSITIVE,
    Output,
    advice_option,
    all_option,
    arch_option,
    budget_option,
    check_writable,
    compiler_options,
    gpu_option,
    memory_option,
    output_options,
    threads_option,
)
from warpcount.errors import InputError, KernelFault
from warpcount.host.choice import Choice
from warpcount.host.counting import Counting
from warpcount.host.range_filters import range_filter
from warpcount.host.run import are_sources, program_and_arguments, run_program
from warpcount.host.spool import Spool
from warpcount.report.formats import format_of
from warpcount.report.terminal import run as view
from warpcount.report.terminal.status import status_line
from warpcount.report.timeline import write_timeline
from warpcount.results.progress import Progress
from warpcount.results.timing import CYCLES, DURATION
from warpcount.storage import saving


class ProgramCommand(click.Command):
    """What follows an executable is its own, as with ncu. Sources may have options among them, up to a `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours = list(itertools.takewhile(lambda argument: argument != "--", args))
        theirs = args[len(ours) + 1 :]
        program = self._from_first_word(ctx, args)
        if program and self.takes_arguments(program[0]) and not self._has_options_before_dashes(ctx, program[1:]):
            ours, theirs = args[: len(args) - len(program) + 1], program[1:]
        elif len(program) == len(theirs):  # the `--` came first
            ours, theirs = args, []
        ctx.meta["program arguments"] = theirs
        return super().parse_args(ctx, ours)

    def takes_arguments(self, word: str) -> bool:
        return not are_sources([word])

    def _from_first_word(self, ctx: click.Context, args: list[str]) -> list[str]:
        parser = self.make_parser(ctx)
        parser.allow_interspersed_args = False
        words = parser.parse_args(list(args))[0].get("words")
        return list(words) if isinstance(words, tuple) else []

    def _has_options_before_dashes(self, ctx: click.Context, args: list[str]) -> bool:
        """As in `./app --memory -- input.txt`, and with none at all."""
        if "--" not in args:
            return False
        with contextlib.suppress(click.UsageError):
            return not self._from_first_word(ctx, args[: args.index("--")])
        return False


def program_of(words: tuple[str, ...], context: click.Context) -> tuple[list[str], list[str]]:
    """Its files and its arguments. As with ncu, the `--` may be left out before those that do not look like options."""
    files, arguments = program_and_arguments(words)
    return files, [*arguments, *context.meta["program arguments"]]


@click.command(cls=ProgramCommand)
@click.argument("words", nargs=-1, required=True, type=INPUT, metavar="PROGRAM... [--] [ARGS...]")
@click.option(
    "-k", "--kernel", "--kernel-name", metavar="NAME", help="Report only this kernel: a name, a glob or regex:EXPR."
)
@click.option("-s", "--launch-skip", type=NOT_NEGATIVE, default=0, metavar="N", help="Leave out its first N launches.")
@click.option("-c", "--launch-count", type=POSITIVE, metavar="N", help="Report at most N launches.")
@click.option(
    "--nvtx-include",
    multiple=True,
    metavar="RANGE",
    help="Report only launches in this NVTX range: NAME/ for push/pop, NAME for start/end. May be repeated.",
)
@click.option("--nvtx-exclude", multiple=True, metavar="RANGE", help="Leave out the launches in this NVTX range.")
@click.option("--nvtx", is_flag=True, expose_value=False, help="Accepted as in ncu. NVTX is always on.")
@click.option("--metrics", multiple=True, metavar="NAME,...", help="The columns to show, by Nsight Compute's names.")
@memory_option
@click.option("--time", is_flag=True, help="Also predict each launch's time. CUDA events then give predicted times.")
@click.option("--counts-only", is_flag=True, help="Execute a large launch only if something needs its results.")
@budget_option
@threads_option
@arch_option
@gpu_option
@compiler_options
@advice_option
@all_option
@output_options
@click.option("--compact", is_flag=True, help="In JSON, write equal launches only once, as suits a baseline.")
@click.option(
    "--timeline",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Also save a timeline for Perfetto. Its axis is warp instructions, not time.",
)
def command(
    words: tuple[str, ...],
    kernel: str | None,
    launch_skip: int,
    launch_count: int | None,
    nvtx_include: tuple[str, ...],
    nvtx_exclude: tuple[str, ...],
    metrics: tuple[str, ...],
    memory: bool,
    time: bool,
    counts_only: bool,
    budget: int | None,
    threads: int | None,
    arch: str | None,
    gpu: str | None,
    flags: tuple[str, ...],
    advice: bool,
    everything: bool,
    output: Output,
    compact: bool,
    timeline: Path | None,
) -> None:
    """Run a CUDA program on the CPU, and count the instructions of every launch.

    PROGRAM is one or more source files, or any executable or script. The processes that it starts are followed.
    It keeps its input, output and exit status, but a fault in a kernel turns status 0 into 1.
    The report goes to standard error.

    \b
    Examples:
      warpcount run vec_add.cu -- 1 1024
      warpcount run --kernel 'relax*' --launch-count 3 -o counts.json ./jacobi
      warpcount run python train.py --steps 3
      warpcount run ctest
    """
    context = click.get_current_context()
    files, arguments = program_of(words, context)
    columns = []
    if metrics:
        from warpcount.host.metrics import metric_columns  # which would hold up the program's start

        columns = metric_columns(metrics)
    memory = memory or any(name.startswith("memory_") for name, _ in columns)
    time = time or any(name in (CYCLES, DURATION) for name, _ in columns)
    filters = (tuple(map(range_filter, texts)) for texts in (nvtx_include, nvtx_exclude))
    choice = Choice(kernel, launch_skip, launch_count, *filters)
    if timeline:
        check_writable(timeline, context)
        if timeline in output.files:
            raise InputError(f"--timeline and -o both name {timeline}. Give each its own file.")
    saved_as_json = tuple(path for path in output.files if format_of(path) == "json")
    with contextlib.ExitStack() as stack:
        spool = None
        if saved_as_json or output.as_json:
            spool = Spool(stack.enter_context(tempfile.TemporaryFile(buffering=1 << 20)), compact)
        with status_line(progress := Progress()):
            result = run_program(
                files,
                arguments,
                arch=arch,
                gpu=gpu,
                flags=flags,
                choice=choice,
                counting=Counting(memory, threads, budget, time, counts_only, advises=advice),
                on_launch=spool.add if spool else None,
                progress=progress,
            )
        if timeline:
            with saving(timeline) as file:
                write_timeline(result, file)
        if spool:
            for path in saved_as_json:
                with saving(path) as file:
                    spool.write(result, file)
        others = Output(as_json=False, files=tuple(path for path in output.files if path not in saved_as_json))
        if result.stopped and not result.launched and not result.faults and not output.as_json:
            others.deliver(result, lambda screen: screen.line(f"warpcount: {result.stopped}"), stderr=True)
        elif spool and output.as_json:
            others.deliver(result, lambda screen: None, stderr=True)
            spool.write(result, sys.stderr.buffer)
        else:
            others.deliver(
                result, lambda screen: view.show(screen, result, everything=everything, metrics=columns), stderr=True
            )
    context.exit(result.exit_status or (KernelFault.exit_status if result.faults else 0))
