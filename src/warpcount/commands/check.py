"""`warpcount.check`."""

from collections.abc import Sequence

from warpcount.checking.suppressions import rules_from
from warpcount.commands.parameters import File, architecture_named, words_of
from warpcount.host.check import check_program
from warpcount.host.run import program_and_arguments
from warpcount.results.check import CheckResult


def check(
    program: File | Sequence[File],
    args: Sequence[object] = (),
    *,
    kernel: str | None = None,
    suppress: str | Sequence[str] = (),
    suppressions: File | Sequence[File] = (),
    budget: int | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
) -> CheckResult:
    """The bugs of a whole program, which is given as for `run`. `Kernel.check` takes one launch."""
    files, arguments = program_and_arguments(words_of(program))
    rules = rules_from(words_of(suppress), words_of(suppressions))
    arguments += words_of(args)
    return check_program(
        files, arguments, rules, kernel=kernel, budget=budget, arch=architecture_named(arch), gpu=gpu, flags=flags
    )
