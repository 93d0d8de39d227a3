"""`warpcount diff`."""

from typing import Any

import click

from warpcount.analysis.figures import FIGURES
from warpcount.cli.options import (
    INPUT,
    NOT_NEGATIVE,
    Output,
    all_option,
    arch_option,
    compiler_options,
    kernel_option,
    output_options,
)
from warpcount.commands.diff import diff
from warpcount.errors import InputError
from warpcount.report.markdown import diff_markdown
from warpcount.report.terminal.diff import show
from warpcount.report.terminal.progress import progress_bar


@click.command()
@click.argument("old", type=INPUT)
@click.argument("new", type=INPUT)
@kernel_option
@arch_option
@click.option(
    "--max-increase",
    multiple=True,
    metavar="NAME=AMOUNT",
    help=f"Fail if a figure grows by more, as in spills=0 or time=3%. May be repeated. Figures: {', '.join(FIGURES)}.",
)
@click.option("--budgets", type=INPUT, metavar="FILE", help="Read budgets from a TOML file.")
@click.option("--fail-on-change", is_flag=True, help="Fail if a kernel differs at all, or was added or removed.")
@click.option("--max-growth", metavar="2%|N", help="Fail if a kernel grows by more: a share, or N instructions.")
@click.option("--max-total-growth", metavar="2%|N", help="The same for all kernels together, new ones included.")
@click.option("--max-slowdown", metavar="3%|5us", help="Short for --max-increase time=AMOUNT.")
@click.option("--max-instructions", type=NOT_NEGATIVE, metavar="N", help="Fail if a kernel in NEW has more.")
@click.option("--max-registers", type=NOT_NEGATIVE, metavar="N", help="Fail if a kernel in NEW uses more.")
@click.option("--max-spills", type=NOT_NEGATIVE, metavar="BYTES", help="Fail if a kernel in NEW spills more.")
@compiler_options
@click.option("--markdown", is_flag=True, help="Print a summary for a pull request.")
@all_option
@output_options
def command(
    old: str,
    new: str,
    markdown: bool,
    everything: bool,
    output: Output,
    **options: Any,
) -> None:
    """Compare two builds or two saved results. The exit status is 1 if a budget is exceeded.

    OLD and NEW are anything that `static` reads, or JSON saved by `static`, `count`, `time` or `run`, or folders
    of such JSON. Runs of ctest or pytest are compared test by test.

    \b
    Examples:
      warpcount diff main/libmine.so branch/libmine.so --max-growth 2%
      warpcount diff baseline.json kernels.cubin --fail-on-change
      warpcount diff before/ after/ --max-increase spills=0 --max-increase time=3% --markdown
    """
    if markdown and output.as_json:
        raise InputError("Give --markdown or --json. With -o FILE.json you can have both.")
    with progress_bar("Counting") as update:
        result = diff(old, new, progress=update, **options)
    if markdown:
        output.deliver(result, lambda _: click.echo(diff_markdown(result), nl=False))
    else:
        output.deliver(result, lambda screen: show(screen, result, everything=everything))
    if result.violations:
        click.get_current_context().exit(1)
