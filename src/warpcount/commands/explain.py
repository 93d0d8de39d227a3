"""`warpcount.explain`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warpcount.commands.parameters import File, architecture_named, words_of
from warpcount.engine.inputs.shapes import Shape, dimensions
from warpcount.errors import InputError
from warpcount.profiles import explanation
from warpcount.profiles.choice import only_kernel
from warpcount.profiles.reading import Profile, read_profile
from warpcount.results.explain import Definition, ExplainResult
from warpcount.results.launch import LaunchResult
from warpcount.results.program import ProgramResult
from warpcount.results.timing import TimeResult

if TYPE_CHECKING:
    from warpcount.code.library import Library


def explain(
    profiles: File | Sequence[File],
    code: File | LaunchResult | TimeResult | ProgramResult | None = None,
    *,
    kernel: str | None = None,
    arch: str | None = None,
    flags: Sequence[str] = (),
    grid: Shape | None = None,
    block: Shape | None = None,
    args: Sequence[Any] = (),
    shared: int | None = None,
    decimal: str | None = None,
) -> ExplainResult:
    """A profiler's numbers, beside the code or a result if one is given. A counter's name gives its definition."""
    if decimal not in (None, ".", ","):
        raise InputError(f"{decimal!r} is no decimal mark. Give '.' or ','.")
    read, definitions = _read(words_of(profiles), decimal)
    has_launch = len(args) or any(part is not None for part in (grid, block, shared))
    if code and not read:
        raise InputError("--code needs a profile to set the code beside.")
    if has_launch and not code and not any(profile.cubins for profile in read):
        raise InputError("--grid, --block, --shared and --arg describe a launch of the code. Give --code too.")
    has_rows = any(one.instructions or profile.cubins for profile in read for one in profile.launches)
    read = only_kernel(read, kernel) if kernel else read
    result = explanation.explain(read, definitions)
    if not code and not has_rows:
        return result
    from warpcount.analysis.beside import Request, with_code  # reads code, which most profiles do not need

    sizes = (None if size is None else dimensions(what, size) for what, size in (("grid", grid), ("block", block)))
    beside = os.fspath(code) if isinstance(code, os.PathLike) else code
    request = Request(beside, architecture_named(arch), flags, next(sizes), next(sizes), shared, args)
    return with_code(result, {profile.file.path: profile.cubins for profile in read}, request, _count, _predict)


def _read(names: Sequence[str], decimal: str | None) -> tuple[list[Profile], list[Definition]]:
    read: list[Profile] = []
    definitions: list[Definition] = []
    for name in names:
        if name == "-" or os.path.lexists(name) or not re.fullmatch(r"[\w .#%()-]+", name):
            read.append(read_profile(Path("/dev/stdin" if name == "-" else name), decimal))
        else:
            definitions += _define(name)
    return read, definitions


def _count(library: "Library", name: str, grid: Shape, block: Shape, args: Sequence[Any], shared: int) -> LaunchResult:
    from warpcount.api.kernels import Module  # the engine is slow to import

    return Module(library).kernel(name).count(grid, block, args, shared)


def _predict(
    library: "Library", name: str, grid: Shape, block: Shape, args: Sequence[Any], shared: int, gpu: str | None
) -> TimeResult:
    from warpcount.api.kernels import Module

    return Module(library).kernel(name).time(grid, block, args, shared, gpu=gpu, what_ifs=False)


def _define(name: str) -> list[Definition]:
    if found := explanation.define(name):
        return found
    similar = explanation.similar_names(name)
    hint = f"Did you mean {' or '.join(similar)}?" if similar else "Give a profile, or a counter such as inst_issued."
    raise InputError(f"There is no file {name}, and no counter of that name is known. {hint}")
