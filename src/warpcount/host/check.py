"""Check a whole program for bugs: `check_program(["vec_add.cu"], ["1", "1024"])`."""

from collections.abc import Sequence

from msgspec.structs import replace

from warpcount.checking.log import FindingLog
from warpcount.checking.suppressions import Suppression
from warpcount.host.choice import Choice
from warpcount.host.counting import Counting
from warpcount.host.run import are_sources, run_program
from warpcount.results.check import CheckResult
from warpcount.results.progress import Progress


def check_program(
    files: Sequence[str],
    arguments: Sequence[str] = (),
    suppressions: Sequence[Suppression] = (),
    *,
    kernel: str | None = None,
    budget: int | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
    progress: Progress | None = None,
) -> CheckResult:
    """As `run_program`. A program that was cut short has had no chance to free its memory, and so has no leaks."""
    log = FindingLog(suppressions)
    ran = run_program(
        files,
        arguments,
        arch=arch,
        gpu=gpu,
        flags=[*flags, *["-g"] * are_sources(files)],  # for the lines of leaks
        choice=Choice(kernel),
        counting=Counting(budget=budget, findings=log),
        progress=progress,
    )
    result = log.result(ran.program, ran.arch)
    return replace(
        result,
        arguments=ran.arguments,
        findings=tuple(finding for finding in result.findings if finding.kind != "leak" or not ran.stopped),
        faults=tuple(fault for fault in ran.faults if not log.explains(fault.message)),
        exit_status=ran.exit_status,
        stopped=ran.stopped.replace("nothing to count", "nothing to check"),
        notes=(*(note.replace("The total", "The check") for note in ran.notes), *result.notes),
    )
