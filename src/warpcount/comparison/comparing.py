"""The whole comparison, from inputs to a ranked table."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from warpcount.api.kernels import Symbols, Varying
from warpcount.comparison import execution, mistakes
from warpcount.comparison.inputs import Row, rows_of
from warpcount.comparison.measuring import measure
from warpcount.comparison.ranking import ranked, ranking_named
from warpcount.comparison.request import Request
from warpcount.comparison.versions import Version
from warpcount.engine.inputs.shapes import Shape
from warpcount.engine.planning.options import DEFAULT_STACK
from warpcount.errors import InputError
from warpcount.results.comparison import CompareResult, Setting, Variant
from warpcount.results.words import listed

Progress = Callable[[int, int, str], None]


def compare(
    versions: Any,
    grid: Varying[Shape | None] = None,
    block: Varying[Shape | None] = None,
    args: Varying[Sequence[Any]] = (),
    shared: Varying[int | None] = 0,
    *,
    kernel: str | Sequence[str] = (),
    vary: Mapping[str, Iterable[Setting]] | None = None,
    constants: Mapping[str, Any] | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    flags: Sequence[str] = (),
    cluster: Varying[Shape | None] = None,
    cooperative: bool = False,
    symbols: Varying[Symbols] | None = None,
    warm: bool = False,
    execute: bool | None = None,
    tolerance: float | None = None,
    sort: str | None = None,
    threads: int | None = None,
    budget: int | None = None,
    stack: int = DEFAULT_STACK,
    progress: Progress | None = None,
) -> CompareResult:
    """Measures each version with one launch, and puts the best first. No array is changed.

    `versions` is one input, a list of them, or a dictionary that names them. An input is a path, a result, a module,
    a kernel, or a Triton function or autotuner. Each part of the launch may be a function of a version's settings.
    """
    if isinstance(versions, str | os.PathLike) or not isinstance(versions, Mapping | Sequence):
        versions = [versions]
    if not versions:
        raise InputError("There is nothing to compare. Give at least one file, result or kernel.")
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError(f"A tolerance of {tolerance} means nothing. Give a relative error, such as 0.001.")
    kernels = [kernel] if isinstance(kernel, str) else kernel
    build = kernels, mistakes.checked_variations(vary or {}), constants or {}, arch, gpu, flags
    request = Request(*build, grid, block, args, shared, cluster, symbols, cooperative, warm, threads, budget, stack)
    mistakes.check_settings(request)
    wanted = ranking_named(sort) if sort else None
    rows = rows_of(versions, request)
    variants = _measured(rows, request, progress)
    mistakes.check_all_was_used(request, rows, variants)
    notes = [*_unlike_predictions(variants.values()), *(_one_grid_for_all(rows) if grid is not None else ())]
    if execute is not False and grid is not None:
        notes += _execute(rows, variants, request, bool(execute), tolerance, progress)
    elif execute:
        raise InputError("Only a launch can be executed. Give the code, with a grid and arguments.")
    ordered, ranking = ranked(list(variants.values()), wanted)
    return CompareResult(variants=ordered, ranked_by=ranking, outputs_agree=_agree(ordered), notes=tuple(notes))


def _measured(rows: Mapping[str, Row], request: Request, progress: Progress | None) -> dict[str, Variant]:
    variants = {}
    for done, (name, row) in enumerate(rows.items()):
        if progress:
            progress(done, len(rows), name)
        variants[name] = measure(name, row, request) if isinstance(row, Version) else replace(row, name=name)
    return variants


def _execute(
    rows: Mapping[str, Row],
    variants: dict[str, Variant],
    request: Request,
    is_asked: bool,
    tolerance: float | None,
    progress: Progress | None,
) -> list[str]:
    """Puts the outcomes among the `variants`, and gives notes."""
    pairs = [(row, variants[name]) for name, row in rows.items() if isinstance(row, Version)]
    pairs = [(version, variant) for version, variant in pairs if not variant.error]
    if reason := execution.obstacle(pairs, is_asked):
        if is_asked:
            raise InputError(f"The versions cannot be executed, because {reason}.")
        return [f"Outputs were not compared, because {reason}."]
    for done, variant in enumerate(execution.executed(pairs, request, tolerance), 1):
        variants[variant.name] = variant
        if progress:
            progress(done, len(pairs), "executing")
    return []


def _agree(variants: Sequence[Variant]) -> bool | None:
    agreements = [variant.outputs.agreement for variant in variants if variant.outputs]
    if "different" in agreements:
        return False
    return True if len(agreements) > 1 and "incomparable" not in agreements else None


def _unlike_predictions(variants: Iterable[Variant]) -> Iterator[str]:
    caches = sorted({variant.caches for variant in variants if variant.caches})
    if len(caches) > 1:
        yield f"The times are not alike: they were predicted with {listed(caches)} caches."


def _one_grid_for_all(rows: Mapping[str, Row]) -> Iterator[str]:
    cached = [row for row in rows.values() if isinstance(row, Version) and row.kernel and row.kernel.code.needs]
    if sum(not row.file.endswith(".py") and os.path.exists(row.file) for row in cached) > 1:
        yield (
            "Triton's cache does not record tile sizes, so these kernels have the same grid. "
            "If it should differ, compare the Python file that has the autotuner."
        )
