"""Executes the versions on copies of their buffers, and holds each one's outputs against the first's."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from warpcount.api.tensor_maps import TensorMap
from warpcount.certainty.arrays import owner_of
from warpcount.comparison.agreement import Buffer, Left, have_same_bits, outputs_of
from warpcount.comparison.figures import with_failure
from warpcount.comparison.measuring import launch_keywords
from warpcount.comparison.request import Request
from warpcount.comparison.versions import Version
from warpcount.engine.inputs.limits import check_fits
from warpcount.errors import WarpcountError
from warpcount.results.comparison import Outputs, Variant
from warpcount.results.launch import TENSOR_FLOPS

MOST_UNASKED = 100_000_000
"""The warp instructions of all versions together that are executed without being asked for."""
MOST_UNASKED_BYTES = 256 << 20
_FLOPS_FOR_AN_INSTRUCTION = 256


def obstacle(pairs: Sequence[tuple[Version, Variant]], is_asked: bool) -> str:
    """Why these versions are not executed, if there is a reason."""
    cost = sum(
        (variant.executed or 0) + (variant.metrics.get(TENSOR_FLOPS) or 0) / _FLOPS_FOR_AN_INSTRUCTION
        for _, variant in pairs
    )
    for version, _ in pairs[:1] if cost > MOST_UNASKED else pairs:
        args = _arguments(version)
        if unknown := [index for index, arg in enumerate(args) if arg is None]:
            return f"argument {unknown[0]} is unknown. Give data, such as 'f32[1024]=normal'"
        size = sum(array.nbytes for array in _arrays(args).values())
        if not is_asked and (cost > MOST_UNASKED or size > MOST_UNASKED_BYTES):
            return "the launch is large. Add --execute to wait for it"
    return ""


def executed(pairs: Sequence[tuple[Version, Variant]], request: Request, tolerance: float | None) -> Iterator[Variant]:
    reference: Left | None = None
    for version, variant in pairs:
        try:
            left = _run(version, request)
        except WarpcountError as error:
            yield with_failure(variant, error)
            continue
        if reference is None:
            reference = left
            is_telling = any(buffer.is_changed for buffer in left.values())
            detail = "" if is_telling else "It changed no buffer. Give it data, such as 'f32[1024]=normal'."
            yield replace(variant, outputs=Outputs("reference", detail=detail))
        else:
            yield replace(variant, outputs=outputs_of(left, reference, tolerance))


def _arguments(version: Version) -> list[Any]:
    assert version.kernel and version.launch
    return version.kernel.lowered(version.launch().args)


def _run(version: Version, request: Request) -> Left:
    assert version.kernel and version.launch
    launch = version.launch()
    given = version.kernel.lowered(launch.args)
    copies = _copied(given)
    keywords = launch_keywords(launch._replace(args=copies), version, request)
    version.kernel.isolated().run(**keywords, threads=request.threads)
    before = _arrays(given)
    return {index: Buffer(now, not have_same_bits(now, before[index])) for index, now in _arrays(copies).items()}


def _arrays(args: Sequence[Any]) -> dict[int, NDArray[Any]]:
    held = (arg.array if isinstance(arg, TensorMap) else arg for arg in args)
    return {index: arg for index, arg in enumerate(held) if isinstance(arg, np.ndarray)}


def _copied(args: Sequence[Any]) -> list[Any]:
    """Views of one array stay views of one copy."""
    copies, owners = list(args), dict[int, NDArray[Any]]()
    for index, array in _arrays(args).items():
        owner = owner_of(array)
        check_fits(f"The copy of argument {index}", owner.nbytes)
        if owner.flags.forc and array.size and not array.dtype.hasobject:
            if id(owner) not in owners:
                owners[id(owner)] = owner.reshape(-1, order="A").copy()
            offset = array.ctypes.data - byte_bounds(owner)[0]
            view = np.ndarray(array.shape, array.dtype, owners[id(owner)], offset, array.strides)
        else:
            view = array.copy()
        copies[index] = dataclasses.replace(args[index], array=view) if isinstance(args[index], TensorMap) else view
    return copies
