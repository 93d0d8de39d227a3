"""`warpcount static`."""

import click

from warpcount.analysis.sizes import Survey
from warpcount.analysis.static import count_statically
from warpcount.cli.options import (
    INPUT,
    Output,
    advice_option,
    all_option,
    arch_option,
    compiler_options,
    kernel_option,
    output_options,
)
from warpcount.report.formats import format_of
from warpcount.report.terminal.progress import progress_bar
from warpcount.report.terminal.static import show
from warpcount.results.static import BREAKDOWNS


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=INPUT)
@kernel_option
@arch_option
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(BREAKDOWNS),
    help="Show where the instructions come from. May be repeated.",
)
@compiler_options
@advice_option
@all_option
@output_options
def command(
    files: tuple[str, ...],
    kernel: str | None,
    arch: str | None,
    by: tuple[str, ...],
    flags: tuple[str, ...],
    advice: bool,
    everything: bool,
    output: Output,
) -> None:
    """Count the instructions in each kernel's code.

    FILE is CUDA source, PTX, a cubin, a fatbin, an object, a program, a library, an archive, a wheel, a folder,
    a SASS listing, a build log with `ptxas -v` or `cuobjdump -res-usage` in it, or - for standard input.

    \b
    Examples:
      warpcount static kernels.cu --by line
      warpcount static libmine.so --arch sm_90 -o sizes.json
    """
    kinds = by or (("line",) if "html" in map(format_of, output.files) else ())
    with progress_bar("Counting") as update:
        survey = Survey(arch, kernel, flags, update, has_digests=output.as_json or bool(output.files))
        result = count_statically(files, survey, kinds, everything and bool(by), advice)
    output.deliver(result, lambda screen: show(screen, result, by, everything=everything))
