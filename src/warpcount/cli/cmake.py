"""`warpcount cmake`."""

import os
from pathlib import Path

import click

from warpcount import integrations
from warpcount.native.library import built_file
from warpcount.toolchain.toolkit import lay_out_toolkit


@click.command()
@click.option(
    "--toolkit",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Instead, lay out the nvcc extra there as a CUDA toolkit, and print the path of its nvcc.",
)
def command(toolkit: Path | None) -> None:
    """Print the folder of warpcount's CMake helper, for find_package(warpcount).

    \b
    Examples:
      cmake -B build -Dwarpcount_DIR="$(warpcount cmake)"
      cmake -B build -DCMAKE_CUDA_COMPILER="$(warpcount cmake --toolkit build/cuda)"
    """
    if toolkit:
        click.echo(os.fsencode(lay_out_toolkit(toolkit, [built_file("libcuda.so")])))
    else:
        click.echo(os.fsencode(Path(integrations.__file__).with_name("cmake")))
