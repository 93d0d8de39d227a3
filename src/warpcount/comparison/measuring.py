"""Counts one version's launch and predicts its time."""

import math
from typing import Any

from msgspec.structs import replace

from warpcount.api.kernels import Kernel
from warpcount.comparison import figures
from warpcount.comparison.request import Launch, Request
from warpcount.comparison.versions import Version
from warpcount.engine.inputs.launch import occupancy_of
from warpcount.engine.inputs.shapes import dimensions
from warpcount.errors import InputError, WarpcountError
from warpcount.results.comparison import Variant


def measure(name: str, version: Version, request: Request) -> Variant:
    """A version that fails keeps the figures that it had by then."""
    variant = Variant(name=name, file=version.file, settings=version.settings, notes=version.notes)
    if not version.kernel or not version.launch:
        return replace(variant, failure="build", error=version.error)
    variant, kernel = figures.with_code(variant, version.kernel.code), version.kernel.isolated()
    try:
        launch = version.launch()
        if launch.grid is None:
            return _with_occupancy(variant, kernel, launch, request.gpu_of(version.settings))
        options = launch_keywords(launch, version, request)
        variant = figures.with_count(variant, kernel.count(**options, memory=True, threads=request.threads))
    except WarpcountError as error:
        return figures.with_failure(variant, error)
    try:
        return figures.with_time(variant, kernel.time(**options, warm=request.warm, what_ifs=False))
    except WarpcountError as error:
        return replace(variant, notes=(*variant.notes, f"There is no predicted time. {error}"))


def launch_keywords(launch: Launch, version: Version, request: Request) -> dict[str, Any]:
    """Those that counting, timing and running share."""
    limits = {"budget": request.budget, "stack": request.stack}
    return {**launch._asdict(), **limits, "cooperative": request.cooperative, "gpu": request.gpu_of(version.settings)}


def _with_occupancy(variant: Variant, kernel: Kernel, launch: Launch, gpu: str | None) -> Variant:
    code, needs = kernel.code, kernel.code.needs
    given = launch.block or (needs.threads if needs else None)
    if given is None or code.registers is None:
        return variant
    block, shared = dimensions("block", given), launch.shared or (needs.dynamic_shared if needs else 0)
    fit = occupancy_of(code, block, shared, gpu)[1]
    if not fit.blocks_per_sm:
        raise InputError(f"No block of {math.prod(block):,} threads fits on {fit.gpu}. {fit.advice}".strip())
    return replace(variant, block=block, dynamic_shared=shared, occupancy=fit)
