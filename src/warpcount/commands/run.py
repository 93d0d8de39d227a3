"""`warpcount.run`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from warpcount.commands.parameters import File, architecture_named, words_of
from warpcount.errors import InputError
from warpcount.host.choice import Choice
from warpcount.host.counting import Counting
from warpcount.host.range_filters import range_filter
from warpcount.host.run import program_and_arguments, run_program
from warpcount.report.timeline import write_timeline
from warpcount.results.program import ProgramResult
from warpcount.storage import saving


def run(
    program: File | Sequence[File],
    args: Sequence[object] = (),
    *,
    kernel: str | None = None,
    launch_skip: int = 0,
    launch_count: int | None = None,
    nvtx_include: str | Sequence[str] = (),
    nvtx_exclude: str | Sequence[str] = (),
    memory: bool = False,
    time: bool = False,
    counts_only: bool = False,
    advice: bool = True,
    budget: int | None = None,
    threads: int | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
    stdout: IO[Any] | None = None,
    timeline: File | None = None,
) -> ProgramResult:
    """Runs a program on the CPU and counts its launches. How it ended is in `exit_status` and `faults`.

    `program` is source files, an executable, or a whole command as a list. Its output goes to the open file `stdout`.
    """
    files, arguments = program_and_arguments(words_of(program))
    least = {
        "launch_skip": (launch_skip, 0),
        "launch_count": (launch_count, 1),
        "budget": (budget, 1),
        "threads": (threads, 1),
    }
    for name, (number, limit) in least.items():
        if number is not None and number < limit:
            raise InputError(f"{name} is outside its limits. Give {limit} or more.")
    filters = (tuple(map(range_filter, words_of(texts))) for texts in (nvtx_include, nvtx_exclude))
    (stdout or sys.stdout).flush()
    result = run_program(
        files,
        [*arguments, *words_of(args)],
        arch=architecture_named(arch),
        gpu=gpu,
        flags=flags,
        choice=Choice(kernel, launch_skip, launch_count, *filters),
        counting=Counting(memory, threads, budget, time, counts_only, advises=advice),
        stdout=stdout.fileno() if stdout else None,
    )
    if timeline:
        with saving(Path(timeline)) as file:
            write_timeline(result, file)
    return result
