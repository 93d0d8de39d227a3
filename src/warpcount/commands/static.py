"""`warpcount.static`."""

from collections.abc import Sequence

from warpcount.analysis.sizes import Survey
from warpcount.analysis.static import count_statically
from warpcount.commands.parameters import File, architecture_named, words_of
from warpcount.errors import InputError
from warpcount.results.static import BREAKDOWNS, StaticResult
from warpcount.results.words import listed


def static(
    files: File | Sequence[File],
    *,
    kernel: str | None = None,
    arch: str | None = None,
    by: str | Sequence[str] = (),
    flags: Sequence[str] = (),
    advice: bool = True,
    everything: bool = False,
) -> StaticResult:
    """The instructions in each kernel's code. With `everything`, `by` covers all kernels, not only the largest."""
    kinds, paths = words_of(by), words_of(files)
    if not paths:
        raise InputError("There is nothing to count. Give at least one file.")
    for kind in set(kinds) - set(BREAKDOWNS):
        raise InputError(f"There is no breakdown by {kind!r}. The breakdowns are {listed(BREAKDOWNS)}.")
    return count_statically(paths, Survey(architecture_named(arch), kernel, flags), kinds, everything, advice)
