"""The options that commands share, and the delivery of their results."""

import dataclasses
import functools
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from warpcount.cli.launch import LaunchOptions
from warpcount.code import arch as archs
from warpcount.engine.inputs.limits import MAX_STACK, MAX_THREADS
from warpcount.errors import InputError
from warpcount.report.formats import check_format, write
from warpcount.report.terminal.screen import Screen
from warpcount.results.common import Document
from warpcount.storage import output_target

Callback = Callable[..., Any]

INPUT = click.Path(allow_dash=True, readable=False)
POSITIVE = click.IntRange(min=1)
NOT_NEGATIVE = click.IntRange(min=0)


@dataclasses.dataclass(frozen=True)
class Output:
    """Where `--json` and `-o` send a result."""

    as_json: bool
    files: tuple[Path, ...]

    def deliver(self, result: Document, view: Callable[[Screen], None], *, stderr: bool = False) -> None:
        """Save the files, then print the JSON or draw the view."""
        for path in self.files:
            result.save(path)
        stream = sys.stderr if stderr else sys.stdout
        if self.as_json:
            stream.flush()
            write(result, "json", stream.buffer)
            stream.flush()
        else:
            from warpcount.report.terminal.console import Terminal  # Rich is slow to import

            view(Terminal(stream))


def output_options(callback: Callback) -> Callback:
    """`--json` and `-o`, passed as `output: Output`."""

    @click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
    @click.option(
        "-o",
        "--output",
        "output_files",
        multiple=True,
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help="Also save it as .json, .csv, .html or .md, or a launch as .callgrind. May be repeated.",
    )
    @functools.wraps(callback)
    def with_output(*, as_json: bool, output_files: tuple[Path, ...], **others: Any) -> Any:
        for path in output_files:
            _check_output(path, click.get_current_context())
        return callback(output=Output(as_json, output_files), **others)

    return with_output


def _check_output(path: Path, context: click.Context) -> None:
    check_format(path, context.info_name)
    check_writable(path, context)


def check_writable(path: Path, context: click.Context) -> None:
    target = output_target(path)
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only.")
    for parameter in context.command.params:
        if parameter.type is INPUT:
            given = context.params[parameter.name or ""] or ()
            inputs = given if isinstance(given, tuple) else (given,)
            if any(Path(os.path.realpath(name)) == target for name in inputs):
                raise InputError(f"Cannot write {path}: it is also an input. Choose another name.")


def compiler_options(callback: Callback) -> Callback:
    """`-I`, `-D` and `--nvcc`, passed as `flags: tuple[str, ...]`."""

    @click.option("-I", "includes", multiple=True, metavar="FOLDER", help="Search this folder for headers.")
    @click.option("-D", "macros", multiple=True, metavar="NAME[=VALUE]", help="Define a macro.")
    @click.option(
        "--nvcc",
        multiple=True,
        metavar="FLAGS",
        help="Any other compiler flags. Common ones, such as -O3 or --use_fast_math, need no --nvcc.",
    )
    @functools.wraps(callback)
    def with_flags(*, includes: tuple[str, ...], macros: tuple[str, ...], nvcc: tuple[str, ...], **others: Any) -> Any:
        flags = [f"-I{folder}" for folder in includes] + [f"-D{macro}" for macro in macros]
        for text in nvcc:
            try:
                flags += shlex.split(text)
            except ValueError as error:
                raise InputError(f"Cannot read --nvcc {text}: {str(error).lower()}.") from error
        return callback(flags=tuple(flags), **others)

    return with_flags


def launch_options(callback: Callback) -> Callback:
    """`--grid`, `--block`, `--shared` and `--arg`, passed as `launch: LaunchOptions`."""

    @click.option("--grid", metavar="SIZE", help="Blocks in the grid: 256, 16,16 or 16x16.")
    @click.option("--block", metavar="SIZE", help="Threads in a block, written likewise. A Triton kernel knows it.")
    @click.option("--shared", metavar="BYTES", help="Dynamic shared memory for each block.")
    @click.option(
        "--arg",
        "launch_arguments",
        multiple=True,
        metavar="VALUE",
        help="The next argument: 1024, f32:2.5, 'i32[1024]' (zeros), 'f32[1024]=normal', data.npy or _ (unknown).",
    )
    @functools.wraps(callback)
    def with_launch(
        *, grid: str | None, block: str | None, shared: str | None, launch_arguments: tuple[str, ...], **others: Any
    ) -> Any:
        return callback(launch=LaunchOptions(grid, block, shared, launch_arguments), **others)

    return with_launch


def whole_launch_options(callback: Callback) -> Callback:
    """Those of `launch_options`, with `--cluster`, `--cooperative` and `--symbol`."""

    @launch_options
    @click.option("--cluster", metavar="SIZE", help="Blocks in a cluster, unless the kernel has __cluster_dims__.")
    @click.option("--cooperative", is_flag=True, help="Launch cooperatively, as grid.sync() needs.")
    @click.option("--symbol", multiple=True, metavar="NAME=SPEC", help="Set a __device__ or __constant__ variable.")
    @functools.wraps(callback)
    def with_more(*, launch: LaunchOptions, cluster: str | None, symbol: tuple[str, ...], **others: Any) -> Any:
        return callback(launch=dataclasses.replace(launch, symbols=symbol, cluster=cluster), **others)

    return with_more


def _architecture(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    return None if text is None else archs.normalise(text)


arch_option = click.option(
    "--arch",
    metavar="sm_NN",
    callback=_architecture,
    help="The target for source and PTX (default sm_90), or the one to take from a file that holds several.",
)
kernel_option = click.option("-k", "--kernel", metavar="NAME", help="A mangled name, a plain name or a glob.")
gpu_option = click.option("--gpu", metavar="NAME", help="The GPU, such as H100 (default: one of the architecture).")
all_option = click.option("--all", "everything", is_flag=True, help="Show long tables and listings whole.")
advice_option = click.option(
    "--no-advice", "advice", flag_value=False, default=True, help="Do not look for what is worth mending."
)
memory_option = click.option("--memory", is_flag=True, help="Also count global sectors and shared wavefronts.")
budget_option = click.option(
    "--budget", type=POSITIVE, metavar="N", help="Call it an endless loop after N warp instructions of one block."
)
stack_option = click.option(
    "--stack", type=click.IntRange(1, MAX_STACK), metavar="BYTES", help="The stack that each thread has for recursion."
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    help="CPU threads to use (default: one for each core).",
)
