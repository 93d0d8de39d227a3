"""`warpcount check`."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

from warpcount.checking.suppressions import rules_from
from warpcount.cli.launch import LaunchOptions, chosen_kernel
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
    whole_launch_options,
)
from warpcount.cli.run import ProgramCommand, program_of
from warpcount.engine.planning.options import DEFAULT_STACK
from warpcount.errors import InputError, KernelFault
from warpcount.host.check import check_program
from warpcount.report.terminal import check as view
from warpcount.report.terminal.progress import progress_bar
from warpcount.report.terminal.status import status_line
from warpcount.results.check import CheckResult
from warpcount.results.progress import Progress

_CODE_SUFFIXES = (".cubin", ".fatbin", ".ptx", ".sass", ".so")


class CheckCommand(ProgramCommand):
    """A file that only holds kernels has no arguments of its own."""

    def takes_arguments(self, word: str) -> bool:
        is_data = os.path.isfile(word) and not shutil.which(os.path.abspath(word))
        return super().takes_arguments(word) and not is_data and Path(word).suffix not in _CODE_SUFFIXES


@click.command(cls=CheckCommand)
@click.argument("words", nargs=-1, required=True, type=INPUT, metavar="PROGRAM... [--] [ARGS...]")
@click.option("-k", "--kernel", metavar="NAME", help="Check only this kernel: a mangled name, a plain name or a glob.")
@click.option(
    "--suppress",
    multiple=True,
    metavar="KIND[:PLACE]",
    help="Accept known findings, as in leak, race:reduce.cu:14 or race:KERNEL. May be repeated.",
)
@click.option("--suppressions", multiple=True, type=INPUT, metavar="FILE", help="Read those from a file, one a line.")
@arch_option
@whole_launch_options
@budget_option
@stack_option
@gpu_option
@compiler_options
@all_option
@output_options
def command(
    words: tuple[str, ...],
    kernel: str | None,
    suppress: tuple[str, ...],
    suppressions: tuple[str, ...],
    arch: str | None,
    launch: LaunchOptions,
    cooperative: bool,
    budget: int | None,
    stack: int | None,
    gpu: str | None,
    flags: tuple[str, ...],
    everything: bool,
    output: Output,
) -> None:
    """Find races, accesses out of bounds, reads of unwritten memory, misused barriers and leaks.

    PROGRAM is given as for `run`, and the report goes to standard error. With --grid and --block, one launch of a
    kernel is checked instead, given as for `count`. The status is 1 if anything is found. -o also takes a .sarif file.

    \b
    Examples:
      warpcount check vec_add.cu -- 1 1024
      warpcount check -o found.sarif --suppress leak python train.py
      warpcount check transpose.cu -k tiled --grid 2,2 --block 32,8 --arg 'f32[4096]=normal' --arg 'f32[4096]' --arg 64
    """
    context = click.get_current_context()
    files, arguments = program_of(words, context)
    rules = rules_from(suppress, suppressions)
    is_one_launch = launch != LaunchOptions(None, None, None, ()) or Path(files[0]).suffix in _CODE_SUFFIXES
    if is_one_launch:
        one = launch.resolve()
        chosen = chosen_kernel(_only_file([*files, *arguments]), kernel, arch, gpu, flags)
        with progress_bar("Checking") as update:
            result = chosen.check(
                one.grid,
                one.block,
                one.args,
                one.shared,
                cluster=one.cluster,
                cooperative=cooperative,
                suppress=list(map(str, rules)),
                budget=budget,
                stack=stack or DEFAULT_STACK,
                gpu=gpu,
                symbols=one.symbols,
                progress=lambda done, blocks, executed: update(done, blocks, f"{executed:,} instructions"),
            )
    elif stack or cooperative:
        raise InputError("--stack and --cooperative are for one launch. Give --grid and --block, or leave them out.")
    else:
        with status_line(progress := Progress()):
            result = check_program(
                files,
                arguments,
                rules,
                kernel=kernel,
                budget=budget,
                arch=arch,
                gpu=gpu,
                flags=flags,
                progress=progress,
            )
    output.deliver(result, lambda screen: view.show(screen, result, everything), stderr=not is_one_launch)
    context.exit(_status(result))


def _only_file(words: Sequence[str]) -> str:
    if len(words) > 1:
        raise InputError(
            f"One launch takes one file, so {words[1]} cannot be used. Give a kernel's arguments with --arg."
        )
    return words[0]


def _status(result: CheckResult) -> int:
    return KernelFault.exit_status if result.findings or result.faults else result.exit_status
